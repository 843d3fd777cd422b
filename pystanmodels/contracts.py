"""What analyses may ask of a model. Models import analyses, so analyses know them only by this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior


class RowDistribution(Protocol):
    """The response's distribution on some rows, under each draw. Results are (rows, draws)."""

    def linear(self) -> Floats: ...
    def mean(self) -> Floats: ...
    def log_density(self, observed: Floats) -> Floats: ...
    def sample(self, rng: np.random.Generator) -> Floats: ...
    def probability(self) -> Floats: ...
    def probabilities(self) -> Floats: ...
    def zi(self) -> Floats: ...
    def count_mean(self) -> Floats: ...
    def structural(self, observed: Floats) -> Floats: ...


@dataclass(frozen=True, kw_only=True)
class Cases:
    """Rows for which a fit gives a distribution: the user's original rows, or new ones."""

    index: pd.Index
    complete: Bools  # the other rows lack a value, and their results mean nothing
    distribution: Callable[[slice], RowDistribution]  # thread-safe; its cost is that of the slice
    draws: int
    weights: Floats  # frequencies
    observed: Floats | None = None  # categories are coded 0, 1, ...
    trials: Floats | None = None
    notes: tuple[str, ...] = ()  # what the user should know, such as which groups are new

    def require_observed(self) -> Floats:
        if self.observed is None:
            raise ModelError("This needs the observed response, which these rows lack.")
        return self.observed


@dataclass(frozen=True, kw_only=True)
class Response:
    """What is modelled."""

    name: str
    kind: str  # "continuous", "count", "binary" or "ordinal"
    labels: tuple[str, ...] = ()  # of the categories 0, 1, ..., where they have names

    @property
    def numbers(self) -> Floats:
        """The labels as numbers; NaN for those that are words."""
        return pd.to_numeric(pd.Series(self.labels), errors="coerce").to_numpy(float)

    def scores(self, codes: Floats) -> Floats:
        """Ordered categories that are numbers, such as marks from 3 to 8, count as those numbers."""
        if self.kind != "ordinal" or np.isnan(numbers := self.numbers).any():
            return codes
        return numbers[codes.astype(int)]

    @property
    def scored_name(self) -> str:
        """The name, with the `scores` of ordered categories that are words."""
        if self.kind != "ordinal" or not np.isnan(self.numbers).any():
            return self.name
        return f"{self.name} ({self.labels[0]} = 0 to {self.labels[-1]} = {len(self.labels) - 1})"

    def is_by_category(self, kind: str) -> bool:
        """Whether this kind of prediction is summarised by each category's probability."""
        return self.kind == "ordinal" and kind in ("mean", "response")


@dataclass(frozen=True, kw_only=True)
class ColumnRoles:
    """What the columns of new rows are for."""

    predictors: tuple[str, ...]  # needed even without group effects
    groups: tuple[str, ...] = ()  # needed by group effects alone
    trials: str | None = None
    weights: str | None = None


class Model(Protocol):
    """A model with its data. `str(model)` shows it with its priors."""

    @property
    def title(self) -> str:
        """One line."""

    @property
    def response(self) -> Response: ...

    @property
    def data(self) -> pd.DataFrame:
        """The rows and columns that the model uses."""

    @property
    def column_roles(self) -> ColumnRoles:
        """Raises a ModelError if the model cannot predict new rows."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the estimates should know, such as dropped rows or separation."""

    def notes_on(self, posterior: Posterior) -> tuple[str, ...]:
        """`notes`, and what only the draws can show."""
        return self.notes

    def cases(
        self,
        posterior: Posterior,
        new: Any = None,
        *,
        response: bool = False,
        groups: bool = True,
        seed: int = 0,
    ) -> Cases:
        """The fitted rows, or `new` ones, with their response if asked.

        `groups=False` sets the group effects to zero. `seed` fixes the effects of new groups.
        """

    def log_prior(self, posterior: Posterior) -> Floats:
        """The log density of the top-level priors at each draw, up to a constant."""

    def with_priors(self, priors: Mapping[str, Any]) -> Self:
        """The same model, with these priors on top of those already given."""

    def with_weights(self, weights: Floats) -> Self:
        """The same design and priors, with new frequencies for the rows. Zero leaves a row out."""

    def state(self) -> dict[str, Any]:
        """With `data`, all that the class's `restore` needs, as plain JSON values."""

    def fit(self, chains: int = ..., draws: int = ..., seed: int | None = ..., **options: Any) -> Any: ...

    def sample_prior(self, chains: int = ..., draws: int = ..., seed: int | None = ...) -> Any: ...
