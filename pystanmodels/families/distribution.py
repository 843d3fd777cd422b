"""A family with its parameters: the distribution of some rows' responses."""

from dataclasses import dataclass

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.errors import DataError, ModelError
from pystanmodels.families.links import LOGIT
from pystanmodels.families.ordinal import cumulative_probabilities
from pystanmodels.families.record import Family, Parameters


@dataclass(frozen=True)
class Distribution:
    """The response's distribution on each row, under each draw. Results are (rows, draws)."""

    family: Family
    parameters: Parameters

    def linear(self) -> Floats:
        return self.parameters.linear

    def mean(self) -> Floats:
        """The expected response; for ordered categories, the expected position, from 0."""
        return self.family.mean(self._checked())

    def log_density(self, observed: Floats) -> Floats:
        return self.family.log_density(observed[:, None], self._checked())

    def sample(self, rng: np.random.Generator) -> Floats:
        return self.family.sample(rng, self._checked())

    def probability(self) -> Floats:
        """The chance of success in one trial, given that a zero is not structural."""
        if not (self.family.has_trials or self.family.support.kind == "binary"):
            raise ModelError(f"The {self.family.name} family has no chance of success. Ask for the mean.")
        return self.parameters.location

    def probabilities(self) -> Floats:
        """Each ordered category's probability, as (categories, rows, draws)."""
        return np.diff(cumulative_probabilities(self.parameters), axis=0, prepend=0, append=1)

    def zi(self) -> Floats:
        """P(structural zero)."""
        return LOGIT.inverse(self._with_zero_part().zi_linear)

    def count_mean(self) -> Floats:
        """The expected response, given that it is not a structural zero."""
        parameters = self._with_zero_part()
        assert self.family.count_mean is not None
        return self.family.count_mean(parameters)

    def structural(self, observed: Floats) -> Floats:
        """P(structural zero), given the observed response."""
        log_zi = LOGIT.log_inverse(self._with_zero_part().zi_linear)
        return np.exp(log_zi - self.log_density(np.zeros_like(observed))) * (observed == 0)[:, None]

    def _with_zero_part(self) -> Parameters:
        if self.family.zero_part is None:
            raise ModelError(
                f"The {self.family.name} family has no zero part. Fit a zero-inflated or hurdle family."
            )
        return self.parameters

    def _checked(self) -> Parameters:
        parameters = self.parameters
        if self.family.has_trials and parameters.trials is None:
            raise DataError(
                'The new rows lack the fitted column of trials. Add it, or use kind="probability".'
            )
        needs_positive_mean = "identity" in self.family.links[1:]
        if needs_positive_mean and parameters.link.name == "identity" and parameters.linear.min() < 0:
            raise ModelError(
                f"The identity link gives the {self.family.name} family a mean of "
                f"{parameters.linear.min():.3g} on these rows, but a mean must be positive. Use the log link."
            )
        return parameters
