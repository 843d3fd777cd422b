"""Many fits in one call: a model for each group of a table, or a collection of models."""

import copy
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from pystanmodels.batch import Failure, run_jobs, sampler_options
from pystanmodels.errors import ModelError, warn
from pystanmodels.formula import columns
from pystanmodels.formula.factors import label_of
from pystanmodels.formula.parsing import parse
from pystanmodels.messages import listed
from pystanmodels.models.base import StanModel
from pystanmodels.models.regression import Regression
from pystanmodels.results.fit import Fit
from pystanmodels.seeds import choose_seed, named_generator
from pystanmodels.tables import as_frame

_MODEL_ARGUMENTS = tuple(inspect.signature(Regression).parameters)
_CHECKS = ("max_r_hat", "min_ess_bulk", "min_ess_tail", "divergences")
_SHOWN_FAILURES = 5


class Fits(Mapping[Any, Fit]):
    """The fits by name: `fits["north"]`. Print it for how they went.

    Attributes
    ----------
    failures
        By name, each model that gave no fit, with its `error` and `traceback`.
    seed
        From which each fit's own seed comes, with its name.
    """

    def __init__(self, results: Mapping[Any, Fit | Failure], by: Sequence[str], seed: int) -> None:
        self._names, self._by, self.seed = list(results), list(by), seed
        self._fits = {name: own for name, own in results.items() if isinstance(own, Fit)}
        self.failures = {name: own for name, own in results.items() if isinstance(own, Failure)}

    def __getitem__(self, name: Any) -> Fit:
        if name in self.failures:
            raise KeyError(f"{name!r} has no fit: {self.failures[name]}")
        return self._fits[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        passed = sum(fit.checks.ok for fit in self.values())
        counts = f"{passed:,} passed their checks, {len(self) - passed:,} failed them"
        heading = (
            f"{len(self._names):,} models, seed {self.seed}: {counts}, {len(self.failures):,} gave no fit."
        )
        return "\n".join([heading, *_failure_lines(self.failures)])

    def summary(self, prob: float = 0.95, *, effects: bool = False) -> pd.DataFrame:
        """`Fit.summary` of every fit, by name and `parameter`, with `ok` for whether it passed its checks."""
        tables = [fit.summary(prob, effects=effects).assign(ok=fit.checks.ok) for fit in self._fits.values()]
        return pd.concat(tables, keys=self._index(list(self)), names=[*self._by, "parameter"])

    def diagnose(self) -> pd.DataFrame:
        """A row for every model: `ok`, its worst diagnostics, its `notes`, and any `error`."""
        rows = []
        for name in self._names:
            if name in self.failures:
                rows.append({"ok": False, "notes": "", "error": str(self.failures[name])})
            else:
                checks = self[name].diagnose()
                figures = {figure: getattr(checks, figure) for figure in _CHECKS}
                notes = " ".join([*map(str, checks.problems), *checks.notes])
                rows.append({"ok": checks.ok, **figures, "notes": notes, "error": ""})
        return pd.DataFrame(rows, self._index(self._names), ["ok", *_CHECKS, "notes", "error"])

    def _index(self, names: list[Any]) -> pd.Index:
        if len(self._by) > 1:
            return pd.MultiIndex.from_tuples(names, names=self._by)
        return pd.Index(names, name=self._by[0], tupleize_cols=False)


def fit_many(
    models: str | Callable[[pd.DataFrame], StanModel] | Iterable[StanModel] | Mapping[Any, StanModel],
    data: Any = None,
    *,
    by: str | Sequence[str] | None = None,
    executor: Executor | None = None,
    seed: int | None = None,
    **options: Any,
) -> Fits:
    """Fit a model to each group of a table, or fit each of several models.

    A model that fails is reported in one warning and in `failures`, and loses none of the others. If
    all fail, the first error is raised.

    Parameters
    ----------
    models
        With `data` and `by`: a formula, or a function from a group's rows to a model. Otherwise a dict
        of models, or a list, whose names are 0, 1 and so on.
    by
        The column or columns whose values name the groups.
    executor
        Any `concurrent.futures.Executor`, such as Dask's `client.get_executor()`. By default, local
        workers that share the cores.
    seed
        A fit's draws depend on this and on its name, and not on the other fits or the executor.
    **options
        For each `fit`, such as `draws`; and, with a formula, for `Regression`, such as `family`.

    Examples
    --------
    >>> import pystanmodels as psm
    >>> wine = psm.datasets.wine()
    >>> list(psm.fit_many("pH ~ alcohol", wine, by="good", seed=1).summary().index.names)
    ['good', 'parameter']
    """
    seed = choose_seed(seed)
    uses_dot = isinstance(models, str) and parse(models, options.get("zi"), None).uses_dot
    if isinstance(models, str):
        arguments = {name: options.pop(name) for name in _MODEL_ARGUMENTS if name in options}
        models = functools.partial(Regression, models, **arguments)
    build = models if callable(models) else None
    keys = ["model"] if by is None else [by] if isinstance(by, str) else list(by)
    if {data is None, by is None or not keys} != {build is None}:
        raise ModelError('Give a formula or a function with both data and by="column"; or give models alone.')
    inputs = _groups(as_frame(data), keys, keep_keys=not uses_dot) if build else _named(models)
    options = sampler_options(executor, options.get("method", "nuts")) | options
    results = run_jobs(
        functools.partial(_fit_one, build, options),
        [(own, _seed_of(name, seed)) for name, own in inputs.items()],
        executor=executor,
        description="Fitting",
        names=list(inputs),
    )
    fits = Fits(dict(zip(inputs, results, strict=True)), keys, seed)
    _report_failures(fits)
    if build:
        _report_baselines(fits)
    return fits


def _fit_one(build: Callable[[Any], Any] | None, options: Mapping[str, Any], job: tuple[Any, int]) -> Fit:
    given, seed = job
    fit = _checked(build(given) if build else given).fit(seed=seed, **options)
    # Rebuilt without its working arrays, as if it had come from a worker.
    return Fit(copy.copy(fit.model), fit.posterior, fit.checks)


def _checked(model: Any) -> StanModel:
    if not isinstance(model, StanModel):
        raise ModelError(
            f"Expected a model, such as Regression(formula, data), not a {type(model).__name__}."
        )
    return model


def _groups(frame: pd.DataFrame, by: list[str], *, keep_keys: bool) -> dict[Hashable, pd.DataFrame]:
    selected = columns.select_complete(frame, by, "It names the group: fill it in, or remove the row.")
    # Within a group these columns are constant, so `y ~ .` must not take them.
    grouped = (frame if keep_keys else frame.drop(columns=by)).groupby(list(selected.values()))
    return {key if by[1:] else key[0]: rows for key, rows in grouped}


def _named(models: Any) -> dict[Hashable, StanModel]:
    if not isinstance(models, Iterable):
        raise ModelError(f"Expected a formula, or a list or dict of models, not a {type(models).__name__}.")
    pairs = models.items() if isinstance(models, Mapping) else enumerate(models)
    named = {name: _checked(model) for name, model in pairs}
    if not named:
        raise ModelError("There are no models to fit. Give at least one.")
    return named


def _seed_of(name: Hashable, seed: int) -> int:
    labels = [label_of(part) for part in (name if isinstance(name, tuple) else (name,))]
    return int(named_generator(seed, repr(labels)).integers(2**31))


def _report_failures(fits: Fits) -> None:
    if not fits.failures:
        return
    name, first = next(iter(fits.failures.items()))
    if not fits:
        raise type(first.error)(f"No model could be fitted. For {name}: {first}")
    heading = (
        f"{len(fits.failures):,} of {len(fits) + len(fits.failures):,} models gave no fit; see .failures."
    )
    warn("\n".join([heading, *_failure_lines(fits.failures)]))


def _report_baselines(fits: Fits) -> None:
    """A group that lacks a level may code the factor differently, under the same labels."""
    baselines: dict[str, dict[Any, list[Any]]] = {}
    for name, fit in fits.items():
        codings = fit.model.design.codings if isinstance(fit.model, Regression) else {}
        for factor, coding in codings.items():
            if coding.levels:
                is_plain = coding.contrast.name == "Treatment"
                baseline = (coding.contrast.reference or coding.levels[0]) if is_plain else coding.levels
                baselines.setdefault(factor, {}).setdefault(baseline, []).append(name)
    for factor, groups in baselines.items():
        if len(groups) > 1:
            found = "; ".join(f"{level!r} in {listed(names)}" for level, names in groups.items())
            warn(
                f"The groups measure {factor} from different levels, so its coefficients and the intercept "
                f"do not compare across them: {found}. Choose a reference level that every group has."
            )


def _failure_lines(failures: Mapping[Any, Failure]) -> list[str]:
    lines = [f"- {name}: {failure}" for name, failure in failures.items()]
    return lines[:_SHOWN_FAILURES] + ["- ..."] * (len(lines) > _SHOWN_FAILURES)
