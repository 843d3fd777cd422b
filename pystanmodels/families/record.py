"""What a family is: a record of support, links, default priors, density and draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.arrays import Floats
from pystanmodels.families.links import Link
from pystanmodels.priors import ScalePrior


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """What a family's distribution depends on. The arrays broadcast, usually to (rows, draws)."""

    link: Link
    linear: Floats
    zi_linear: Any = None  # the logit of P(structural zero)
    trials: Any = None
    auxiliary: Mapping[str, Floats] = field(default_factory=dict)
    thresholds: Any = None  # (thresholds, ...), for ordered categories

    @property
    def location(self) -> Floats:
        return self.link.inverse(self.linear)


@dataclass(frozen=True, kw_only=True)
class Auxiliary:
    """A positive parameter beside the linear predictor, such as `sigma`."""

    name: str
    default_prior: Callable[[float], ScalePrior]  # given the response's spread
    start: float = 1.0  # where the search for the mode begins
    has_response_units: bool = False


@dataclass(frozen=True, kw_only=True)
class Support:
    """The responses that a family allows."""

    kind: str  # "continuous", "count", "binary" or "ordinal"
    description: str
    allows: Callable[[Floats], Any]
    remedy: str = "Correct the data or choose another family"
    # The names of a categorical response's values, learned from the training rows.
    find_labels: Callable[[pd.Series], tuple[str, ...]] = lambda response: ()


@dataclass(frozen=True, kw_only=True)
class Family:
    """Everything that the library knows about one likelihood."""

    name: str
    support: Support
    links: tuple[str, ...]  # the default comes first
    program: str  # the file in stan/
    stan_data: Callable[[Floats, Any, Floats], dict[str, Any]]  # from response, trials and weights
    log_density: Callable[[Floats, Parameters], Floats]
    sample: Callable[[np.random.Generator, Parameters], Floats]
    mean: Callable[[Parameters], Floats]
    auxiliary: tuple[Auxiliary, ...] = ()
    has_trials: bool = False
    has_thresholds: bool = False
    zero_part: str | None = None  # "inflated" or "hurdle"
    count_mean: Callable[[Parameters], Floats] | None = None  # given that a zero is not structural
    can_separate: bool = False  # whether predictors can split successes from failures
    # Set where a function of the response is Gaussian, so that least squares is sufficient.
    to_gaussian: Callable[[Floats], Floats] | None = None
