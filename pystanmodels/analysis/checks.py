"""Statistics of the data, and of data sets simulated from a fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pystanmodels.analysis.blocks import block_generator, map_blocks
from pystanmodels.analysis.replicates import Replicator
from pystanmodels.analysis.summaries import describe
from pystanmodels.arrays import Floats, Ints
from pystanmodels.contracts import RowDistribution
from pystanmodels.errors import DataError, ModelError
from pystanmodels.progress import Progress

MAX_GROUP_CELLS = 2 * 10**7


type Statistic = str | Callable[[Floats], float]


@dataclass(frozen=True, kw_only=True)
class _Totals:
    """What every named statistic is made from, as (groups, draws). Sums are taken about `origin`."""

    count: Floats
    trials: Floats
    origin: Floats
    parts: dict[str, Floats]

    def sum(self) -> Floats:
        return self.parts["sum"] + self.count * self.origin

    def variance(self) -> Floats:
        return np.maximum(self.parts["squares"] - self.parts["sum"] ** 2 / self.count, 0) / (self.count - 1)


# A part of the totals -> how blocks combine, where that starts, and what an observation adds.
_PARTS: dict[str, tuple[np.ufunc, float, Callable[[Floats, Floats], Floats]]] = {
    "sum": (np.add, 0, lambda y, origin: y - origin),
    "squares": (np.add, 0, lambda y, origin: (y - origin) ** 2),
    "zeros": (np.add, 0, lambda y, _: y == 0),
    "min": (np.minimum, np.inf, lambda y, _: y),
    "max": (np.maximum, -np.inf, lambda y, _: y),
}
_ACCUMULATED: dict[str, tuple[tuple[str, ...], Callable[[_Totals], Floats]]] = {
    "mean": (("sum",), lambda t: t.sum() / t.count),
    "sum": (("sum",), _Totals.sum),
    "share": (("sum",), lambda t: t.sum() / t.trials),
    "sd": (("sum", "squares"), lambda t: np.sqrt(t.variance())),
    "variance": (("sum", "squares"), _Totals.variance),
    "zeros": (("zeros",), lambda t: t.parts["zeros"]),
    "min": (("min",), lambda t: t.parts["min"]),
    "max": (("max",), lambda t: t.parts["max"]),
    "range": (("min", "max"), lambda t: t.parts["max"] - t.parts["min"]),
}
# These need a whole replicate at once. Each takes (draws, observations), and sorts: NumPy's
# vectorised sort is faster than the partition inside `np.median`.
_OF_WHOLE: dict[str, Callable[[Floats], Floats]] = {
    "median": lambda y: np.sort(y)[:, [(y.shape[1] - 1) // 2, y.shape[1] // 2]].mean(axis=1),
    "iqr": lambda y: np.diff(describe(y, 0.5)[:, -2:])[:, 0],
}
STATISTICS = (*_ACCUMULATED, *_OF_WHOLE)


def replicate(replicator: Replicator, statistic: Statistic, codes: Ints, seed: int) -> tuple[Floats, Floats]:
    """Each group's statistic: observed, as (groups,), and replicated, as (groups, draws)."""
    if not (callable(statistic) or statistic in STATISTICS):
        raise ModelError(
            f"Unknown statistic {statistic!r}. Give a function, or one of {', '.join(STATISTICS)}."
        )
    if (groups := codes.max() + 1) * (draws := replicator.cases.draws) > MAX_GROUP_CELLS:
        raise DataError(
            f"{groups:,} groups x {draws:,} draws is above the limit of {MAX_GROUP_CELLS:,} values. Pass "
            "fewer `draws`, or group by a column with fewer values."
        )
    if callable(statistic):
        return _of_whole(replicator, lambda y: np.array([_number(statistic(one)) for one in y]), codes, seed)
    if statistic in _OF_WHOLE:
        return _of_whole(replicator, _OF_WHOLE[statistic], codes, seed)
    return accumulate(replicator, [statistic], codes, seed)[0]


def accumulate(
    replicator: Replicator, names: Sequence[str], codes: Ints, seed: int
) -> list[tuple[Floats, Floats]]:
    """`replicate` for several named statistics, in one pass over blocks of rows."""
    cases, response = replicator.cases, replicator.model.response
    if "share" in names and cases.trials is None and response.kind != "binary":
        raise ModelError('"share" is successes over trials, and this model has no trials. Use "mean".')
    observed, count = response.scores(replicator.observed), np.bincount(codes)[:, None]
    trials = count if cases.trials is None else np.bincount(codes, cases.trials)[:, None]
    # Squares about the data's mean keep their digits, and a whole origin keeps the sums of counts exact.
    origin = np.bincount(codes, observed)[:, None] / count
    origin = origin if response.kind == "continuous" else origin.round()
    needed = {part: _PARTS[part] for name in names for part in _ACCUMULATED[name][0]}

    def reduce(rows: slice, y: Floats) -> tuple[Ints, dict[str, Floats]]:
        order = np.argsort(codes[rows], kind="stable")
        present, starts = np.unique(codes[rows][order], return_index=True)
        with np.errstate(all="ignore"):
            terms = {part: term(y, origin[codes[rows]]) for part, (_, _, term) in needed.items()}
            if len(present) == 1:  # several times faster than `reduceat`
                return present, {part: needed[part][0].reduce(terms[part], dtype=float) for part in needed}
            return present, {
                part: needed[part][0].reduceat(terms[part][order], starts, dtype=float) for part in needed
            }

    def work(rows: slice, own: RowDistribution) -> tuple[int, tuple[Ints, dict[str, Floats]]]:
        return rows.stop, reduce(rows, response.scores(own.sample(block_generator(seed, rows))))

    def finish(parts: dict[str, Floats]) -> list[Floats]:
        totals = _Totals(count=count, trials=trials, origin=origin, parts=parts)
        with np.errstate(all="ignore"):
            return [_ACCUMULATED[name][1](totals) for name in names]

    parts = {part: np.full((len(count), cases.draws), float(start)) for part, (_, start, _) in needed.items()}
    with Progress("Simulating", total=len(codes)) as progress:
        for done, (present, found) in map_blocks(cases, work):
            for part, (combine, _, _) in needed.items():
                parts[part][present] = combine(parts[part][present], found[part])
            progress.update(done)
    seen = finish(reduce(slice(None), observed[:, None])[1])
    return [(one[:, 0] if one.ndim > 1 else one, many) for one, many in zip(seen, finish(parts), strict=True)]


def _of_whole(
    replicator: Replicator, statistic: Callable[[Floats], Floats], codes: Ints, seed: int
) -> tuple[Floats, Floats]:
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])

    def by_group(y: Floats) -> Floats:
        y = replicator.model.response.scores(y)
        return np.array([statistic(y if len(members) == 1 else y[:, own]) for own in members])

    # A copy, because the user's function may sort its argument in place.
    observed, found = by_group(np.array(replicator.observed[None], dtype=float))[:, 0], []
    with Progress("Simulating", total=replicator.cases.draws) as progress:
        for chunk in replicator.chunks(seed):
            found.append(by_group(chunk))
            progress.advance(len(chunk))
    return observed, np.concatenate(found, axis=1)


def _number(value: Any) -> float:
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
        raise ModelError(f"The statistic must return one number, but it returned {value!r:.60}.")
    return float(value)


def tail_shares(observed: Floats, replicated: Floats, *, discrete: bool) -> tuple[Floats, Floats]:
    """By group, the shares of replicates above the observed value and equal to it, among those not NaN."""
    # The same counts in another order can give a statistic that differs in its last digits.
    equal = np.isclose(replicated, observed[:, None], rtol=1e-12 * discrete, atol=0)
    greater = (replicated > observed[:, None]) & ~equal
    defined = (~np.isnan(replicated - observed[:, None])).sum(axis=1)
    defined = np.where(defined > 0, defined, np.nan)
    return greater.sum(axis=1) / defined, equal.sum(axis=1) / defined
