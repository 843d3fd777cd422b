"""The models to calibrate. Priors are fixed, since a prior that depends on the data cannot be calibrated."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pystanmodels as psm
from pystanmodels.families import FAMILIES

CATEGORIES = ["a", "b", "c", "d"]
# Wide enough for hard shapes, and narrow enough that no simulated value rounds onto a boundary.
_AUXILIARY = {
    "sigma": psm.Gamma(2, 2),
    "nu": psm.Gamma(4, 0.4),
    "shape": psm.Gamma(4, 1.5),
    "phi": psm.Gamma(10, 0.4),
}


@dataclass(frozen=True, kw_only=True)
class RegressionScenario:
    """A regression whose simulations take each of `sizes` in turn."""

    family: str
    formula: str = "y ~ x + f"
    sizes: tuple[int, ...] = (10, 40, 160, 800)
    link: str | None = None
    priors: dict[str, Any] = field(default_factory=dict)
    kind: type[psm.Regression] = psm.Regression

    def __call__(self, number: int, rng: np.random.Generator) -> Callable[[Any], psm.Regression]:
        """A function from a response, or None for a placeholder, to the model."""
        rows = np.arange(self.sizes[number % len(self.sizes)])
        table = pd.DataFrame(
            {
                "x": rng.uniform(-1, 1.5, len(rows)).round(1 + number % 3),
                "f": np.array(["u", "v"])[rows % 2],
                "n": rng.integers(1, 10, len(rows)),
                "g": rng.permutation(rows % 5),
                "h": rng.permutation(rows % 8),
                "k": rows % 40,
            }
        )
        return partial(self._model, table)

    def _model(self, table: pd.DataFrame, y: Any) -> psm.Regression:
        family = FAMILIES[self.family]
        if y is None:
            y = 0.2 + np.arange(len(table)) ** 2 % 7 / 10 if family.support.kind == "continuous" else 0
        if family.has_thresholds:
            y = pd.Categorical(
                [CATEGORIES[y]] * len(table) if np.isscalar(y) else y, CATEGORIES, ordered=True
            )
        priors = {own.name: _AUXILIARY[own.name] for own in family.auxiliary}
        priors["*"] = psm.Normal(0, 0.5 if self.family == "beta" else 1)
        priors |= {"zi:*": psm.Normal(-0.5, 1)} if family.zero_part else {}
        priors |= {"threshold": psm.Normal(0, 1.5)} if family.has_thresholds else {}
        priors |= {"sd(*)": psm.HalfNormal(1)} if "|" in self.formula else {}
        return self.kind(
            self.formula,
            table.assign(y=y),
            self.family,
            link=self.link,
            priors=priors | self.priors,
            trials="n" if family.has_trials else None,
            zi="~ x" if family.zero_part else None,
        )


def coins(number: int, rng: np.random.Generator) -> Callable[[Any], psm.CoinHierarchy]:
    flips = rng.integers(1, 30, (2, 6, 20)[number % 3])
    return lambda y: psm.CoinHierarchy(0 * flips if y is None else y, flips, concentration=psm.Gamma(2, 0.2))


class WithoutJacobians(psm.Regression):
    """A planted fault. Under a Gamma prior, dropping the Jacobian of the log takes 1 from the shape."""

    def stan_data(self) -> dict[str, Any]:
        data = super().stan_data()
        priors = data["priors"].copy()
        priors[priors[:, 4] == 1, 3] -= 1
        return data | {"priors": priors}


_GROUPED_SIZES = (16, 48, 160)
SCENARIOS: dict[str, Callable[[int, np.random.Generator], Callable[[Any], Any]]] = {
    **{family: RegressionScenario(family=family) for family in FAMILIES},
    "coins": coins,
    "correlated": RegressionScenario(
        family="gaussian", formula="y ~ x + (x | h)", sizes=_GROUPED_SIZES, priors={"cor(*)": psm.LKJ(2)}
    ),
    "crossed": RegressionScenario(
        family="bernoulli", formula="y ~ x + (1 | g) + (1 | h)", sizes=_GROUPED_SIZES
    ),
    "nested": RegressionScenario(family="poisson", formula="y ~ x + (1 | g/f)", sizes=_GROUPED_SIZES),
    "sparse": RegressionScenario(family="bernoulli", formula="y ~ x + (1 | k)", sizes=(48, 160)),
}
PLANTED = RegressionScenario(
    family="gaussian", formula="y ~ x", sizes=(3,), priors={"sigma": psm.Gamma(2, 2)}, kind=WithoutJacobians
)
