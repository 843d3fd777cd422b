"""Write api.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pystanmodels as psm
from pystanmodels.analysis.diagnostics import Diagnosis
from pystanmodels.analysis.elpd import Elpd
from pystanmodels.analysis.sensitivity import PriorSweep
from pystanmodels.many import Fits
from pystanmodels.results.checks import PredictiveCheck
from pystanmodels.results.effects import Contrast, Effect
from pystanmodels.results.plots import Plots

PAGE = Path(__file__).with_name("api.md")
_MODEL_METHODS = ("fit", "sample_prior", "stan_data", "export")
_RESULTS = (Diagnosis, PredictiveCheck, Effect, Contrast, Elpd, PriorSweep, Fits)


def _signature(thing: Any) -> str:
    signature = inspect.signature(thing)
    parameters = [
        own.replace(annotation=own.empty) for own in signature.parameters.values() if own.name != "self"
    ]
    return str(signature.replace(parameters=parameters, return_annotation=signature.empty))


def _entry(name: str, thing: Any, *, is_called: bool = True) -> str:
    text = inspect.getdoc(thing) or ""
    prose, *sections = re.split(r"\n\n(?=\w+\n-{4,}\n)", text, maxsplit=1)
    blocks = "".join(f"\n```text\n{section}\n```\n" for section in sections)
    return f"### `{name}{_signature(thing) if is_called else ''}`\n\n{prose}\n{blocks}"


def _members(prefix: str, kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        if not name.startswith("_") and inspect.isfunction(member) and member.__doc__:
            yield _entry(f"{prefix}.{name}", member)
        elif not name.startswith("_") and isinstance(member, property | cached_property) and member.__doc__:
            yield _entry(f"{prefix}.{name}", member, is_called=False)


def _named(*names: str) -> Iterator[str]:
    return (_entry(f"psm.{name}", getattr(psm, name)) for name in names)


def page() -> str:
    classes = {name: own for name in psm.__all__ if inspect.isclass(own := getattr(psm, name))}
    loaders = ("wine", "coins", "home_runs", "simulated_home_runs")
    sections = {
        "Functions": _named(*(name for name in psm.__all__ if inspect.isfunction(getattr(psm, name)))),
        "Models": [
            *_named("Regression", "CoinHierarchy", "StanProgram"),
            *(_entry(f"model.{name}", getattr(psm.Regression, name)) for name in _MODEL_METHODS),
        ],
        "A fit": [_entry("psm.Fit", psm.Fit, is_called=False), *_members("fit", psm.Fit)],
        "Plots": _members("fit.plot", Plots),
        "Other results": [
            entry
            for kind in _RESULTS
            for entry in (_entry(kind.__name__, kind, is_called=False), *_members(kind.__name__, kind))
        ],
        "Priors": _named(*(name for name, own in classes.items() if own.__module__.endswith("priors"))),
        "Tables": (_entry(f"psm.datasets.{name}", getattr(psm.datasets, name)) for name in loaders),
        "Errors": (
            _entry(f"psm.{name}", own, is_called=False)
            for name, own in classes.items()
            if issubclass(own, Exception)
        ),
    }
    parts = [part for title, entries in sections.items() for part in (f"## {title}\n", *entries)]
    return "\n".join(["# API reference\n\n`make api` writes this page from the docstrings.\n", *parts])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
