"""Prior distributions.

Each class checks its numbers, gives its log density and draws from itself. `stan_row` is what
`stan/include/priors.stanfunctions` reads.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, xlog1py, xlogy

from pystanmodels.arrays import Floats
from pystanmodels.errors import ModelError

type Shape = int | tuple[int, ...]

# The kernels of stan/include/priors.stanfunctions. Half distributions share the whole one's.
FLAT, NORMAL, STUDENT_T, LAPLACE, GAMMA = range(5)


@dataclass(frozen=True, repr=False)
class Prior:
    """A prior. Every number but a `location` must be positive."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            needs = "finite" if name == "location" else "positive, finite"
            is_number = isinstance(value, Real) and math.isfinite(value)
            if not is_number or (name != "location" and value <= 0):
                raise ModelError(f"{type(self).__name__}'s {name} must be a {needs} number, not {value!r}.")
            object.__setattr__(self, name, float(value))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{value:.4g}' for value in asdict(self).values())})"

    def to_dict(self) -> dict[str, Any]:
        return {"class": type(self).__name__, **asdict(self)}


class ScalarPrior(Prior, ABC):
    """A prior on one number."""

    @abstractmethod
    def log_density(self, value: Floats) -> Floats: ...

    @abstractmethod
    def sample(self, rng: np.random.Generator, size: Shape) -> Floats: ...


class RegressionPrior(ScalarPrior):
    """A prior that the regression programs know."""

    @abstractmethod
    def stan_row(self) -> tuple[float, float, float, float]:
        """Kernel, location, scale and shape."""


class CoefficientPrior(RegressionPrior):
    """A prior on any real number."""


class ScalePrior(RegressionPrior):
    """A prior on a positive number."""


@dataclass(frozen=True, repr=False)
class Normal(CoefficientPrior):
    """Normal with mean `location` and standard deviation `scale`."""

    location: float = 0.0
    scale: float = 1.0

    def log_density(self, value: Floats) -> Floats:
        standard = (value - self.location) / self.scale
        return -0.5 * standard**2 - math.log(self.scale * math.sqrt(2 * math.pi))

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return rng.normal(self.location, self.scale, size)

    def stan_row(self) -> tuple[float, float, float, float]:
        return NORMAL, self.location, self.scale, 0


def student_t_log_density(value: Any, df: Any, location: Any, scale: Any) -> Floats:
    standard = (value - location) / scale
    constant = -betaln(df / 2, 0.5) - np.log(np.sqrt(df) * scale)
    return constant - (df + 1) / 2 * np.log1p(standard**2 / df)


@dataclass(frozen=True, repr=False)
class StudentT(CoefficientPrior):
    """Student's t with `df` degrees of freedom, in Stan's order of arguments."""

    df: float
    location: float = 0.0
    scale: float = 1.0

    def log_density(self, value: Floats) -> Floats:
        return student_t_log_density(value, self.df, self.location, self.scale)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return self.location + self.scale * rng.standard_t(self.df, size)

    def stan_row(self) -> tuple[float, float, float, float]:
        return STUDENT_T, self.location, self.scale, self.df


@dataclass(frozen=True, repr=False)
class Cauchy(CoefficientPrior):
    """Student's t with one degree of freedom."""

    location: float = 0.0
    scale: float = 1.0

    def log_density(self, value: Floats) -> Floats:
        return student_t_log_density(value, 1, self.location, self.scale)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return self.location + self.scale * rng.standard_cauchy(size)

    def stan_row(self) -> tuple[float, float, float, float]:
        return STUDENT_T, self.location, self.scale, 1


@dataclass(frozen=True, repr=False)
class Laplace(CoefficientPrior):
    """The double exponential, with density proportional to exp(-|x - location| / scale)."""

    location: float = 0.0
    scale: float = 1.0

    def log_density(self, value: Floats) -> Floats:
        return -np.abs(value - self.location) / self.scale - math.log(2 * self.scale)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return rng.laplace(self.location, self.scale, size)

    def stan_row(self) -> tuple[float, float, float, float]:
        return LAPLACE, self.location, self.scale, 0


@dataclass(frozen=True, repr=False)
class Flat(CoefficientPrior):
    """Uniform on the whole line. It is improper, so the data alone must bound the coefficient."""

    def log_density(self, value: Floats) -> Floats:
        return np.zeros_like(value, dtype=float)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        raise ModelError("A Flat prior has no draws. Give a proper prior, such as Normal, to sample it.")

    def stan_row(self) -> tuple[float, float, float, float]:
        return FLAT, 0, 1, 0


class _Half(ScalePrior):
    """The positive half of a distribution that is symmetric about zero."""

    @property
    @abstractmethod
    def whole(self) -> CoefficientPrior: ...

    def log_density(self, value: Floats) -> Floats:
        return self.whole.log_density(value) + math.log(2)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return np.abs(self.whole.sample(rng, size))

    def stan_row(self) -> tuple[float, float, float, float]:
        return self.whole.stan_row()


@dataclass(frozen=True, repr=False)
class HalfNormal(_Half):
    """The positive half of Normal(0, scale)."""

    scale: float = 1.0

    @property
    def whole(self) -> CoefficientPrior:
        return Normal(0, self.scale)


@dataclass(frozen=True, repr=False)
class HalfStudentT(_Half):
    """The positive half of StudentT(df, 0, scale)."""

    df: float
    scale: float = 1.0

    @property
    def whole(self) -> CoefficientPrior:
        return StudentT(self.df, 0, self.scale)


@dataclass(frozen=True, repr=False)
class HalfCauchy(_Half):
    """The positive half of Cauchy(0, scale)."""

    scale: float = 1.0

    @property
    def whole(self) -> CoefficientPrior:
        return Cauchy(0, self.scale)


@dataclass(frozen=True, repr=False)
class Exponential(_Half):
    """Exponential with mean 1 / `rate`."""

    rate: float = 1.0

    @property
    def whole(self) -> CoefficientPrior:
        return Laplace(0, 1 / self.rate)


def gamma_log_density(value: Any, shape: Any, rate: Any) -> Floats:
    return shape * np.log(rate) - gammaln(shape) + xlogy(shape - 1, value) - rate * value


@dataclass(frozen=True, repr=False)
class Gamma(ScalePrior):
    """Gamma with mean `shape` / `rate`."""

    shape: float
    rate: float = 1.0

    def log_density(self, value: Floats) -> Floats:
        return gamma_log_density(value, self.shape, self.rate)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return rng.gamma(self.shape, 1 / self.rate, size)

    def stan_row(self) -> tuple[float, float, float, float]:
        return GAMMA, 0, 1 / self.rate, self.shape


def beta_log_density(value: Any, a: Any, b: Any) -> Floats:
    return xlogy(a - 1, value) + xlog1py(b - 1, -value) - betaln(a, b)


@dataclass(frozen=True, repr=False)
class Beta(ScalarPrior):
    """Beta with mean a / (a + b), for a probability."""

    a: float
    b: float

    def log_density(self, value: Floats) -> Floats:
        return beta_log_density(value, self.a, self.b)

    def sample(self, rng: np.random.Generator, size: Shape) -> Floats:
        return rng.beta(self.a, self.b, size)


@dataclass(frozen=True, repr=False)
class LKJ(Prior):
    """A prior on a correlation matrix R, with density proportional to det(R) ** (eta - 1).

    `eta` = 1 is uniform, and larger values favour weak correlations (Lewandowski, Kurowicka and
    Joe, 2009).
    """

    eta: float = 1.0


@dataclass(frozen=True, repr=False)
class Horseshoe(Prior):
    """The regularised horseshoe, for many predictors of which few matter (Piironen and Vehtari, 2017).

    It applies to standardised slopes, in sd(y) per sd(x), so it does not depend on units. It
    never applies to the intercept.

    Parameters
    ----------
    share_nonzero
        Your guess at the share of slopes that are far from zero. It sets the global scale.
    slab_scale, slab_df
        Slopes that escape shrinkage have a StudentT(slab_df, 0, slab_scale) prior.
    """

    share_nonzero: float = 0.1
    slab_scale: float = 2.0
    slab_df: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.share_nonzero >= 1:
            raise ModelError(f"Horseshoe's share_nonzero must be below 1, not {self.share_nonzero:g}.")


_CLASSES: dict[str, type[Prior]] = {
    kind.__name__: kind
    for kind in (
        *(Normal, StudentT, Cauchy, Laplace, Flat),
        *(HalfNormal, HalfStudentT, HalfCauchy, Exponential, Gamma),
        *(Beta, LKJ, Horseshoe),
    )
}


def prior_from_dict(state: dict[str, Any]) -> Any:
    """The inverse of `Prior.to_dict`."""
    kind = _CLASSES[state["class"]]
    return kind(**{field.name: state[field.name] for field in fields(kind)})
