"""Maximum likelihood by statsmodels, on a regression's own design, beside the posterior."""

from pystanmodels.analysis.mle.table import compare_mle, mle_posterior

__all__ = ["compare_mle", "mle_posterior"]
