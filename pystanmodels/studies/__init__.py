"""Three worked studies. `run` writes a report; `wine`, `coins` and `home_runs` hold the steps."""

from pystanmodels.studies import coins, home_runs, metropolis, samplers, wine
from pystanmodels.studies.running import NAMES, StudyResult, run

__all__ = ["NAMES", "StudyResult", "coins", "home_runs", "metropolis", "run", "samplers", "wine"]
