"""What a fit expects of each row and of each group, for comparing with the data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pystanmodels.analysis.blocks import map_blocks
from pystanmodels.analysis.grouping import group_codes
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, Model, RowDistribution
from pystanmodels.posterior import Posterior


def predicted_shares(cases: Cases) -> Floats:
    """Each row's posterior mean, as a share of its trials if it has any."""
    means = np.concatenate(list(map_blocks(cases, lambda _, own: own.mean().mean(axis=1))))
    return means if cases.trials is None else means / np.maximum(cases.trials, 1)


@dataclass(frozen=True, kw_only=True)
class GroupMeans:
    """Each group's mean response, or its share of successes, three ways."""

    groups: pd.Index
    statistic: str  # "mean" or "share"
    sizes: Floats  # observations, or trials
    raw: Floats
    pooled: Floats  # (groups, draws): what the fit expects on the group's rows
    population: Floats  # the median of the same, with no group effects


def group_means(model: Model, posterior: Posterior, by: str | Sequence[str]) -> GroupMeans:
    cases, response = model.cases(posterior, response=True), model.response
    codes, groups = group_codes(model.data, by, np.arange(len(cases.index)))
    sizes = np.bincount(codes, cases.weights * (1 if cases.trials is None else cases.trials))
    shares = cases.weights / np.where(sizes > 0, sizes, np.nan)[codes]
    scores = response.scores(np.arange(len(response.labels)))

    def work(rows: slice, own: RowDistribution) -> tuple[slice, Floats]:
        means = np.tensordot(scores, own.probabilities(), 1) if response.kind == "ordinal" else own.mean()
        return rows, shares[rows, None] * means

    def expected(own: Cases) -> Floats:
        total = np.zeros((len(groups), own.draws))
        for rows, values in map_blocks(own, work):
            np.add.at(total, codes[rows], values)
        return total

    return GroupMeans(
        groups=groups,
        statistic="mean" if cases.trials is None else "share",
        sizes=sizes,
        raw=np.bincount(codes, shares * response.scores(cases.require_observed())),
        pooled=expected(cases),
        population=np.median(expected(model.cases(posterior, groups=False)), axis=1),
    )
