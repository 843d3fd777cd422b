"""Several coins from one mint, or any other set of rates that share a source."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import betaln, expit, logit

from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, ColumnRoles, Response
from pystanmodels.errors import ModelError
from pystanmodels.families import Distribution, Parameters
from pystanmodels.families.binomial import BINOMIAL
from pystanmodels.families.links import LOGIT
from pystanmodels.formula import columns
from pystanmodels.formula.factors import label_of
from pystanmodels.geometry.calculus import climb
from pystanmodels.geometry.observations import distinct_rows
from pystanmodels.messages import listed
from pystanmodels.models.base import StanModel
from pystanmodels.models.escalation import Plan
from pystanmodels.posterior import Posterior, Variable
from pystanmodels.priors import Beta, Flat, ScalePrior, prior_from_dict
from pystanmodels.resources import STAN_FOLDER
from pystanmodels.seeds import named_generator
from pystanmodels.tables import as_frame

_SHOWN_COINS = 20  # with more, `summary` treats the coins as it does single groups' effects


class CoinHierarchy(StanModel):
    """Coins from one mint (Kruschke, Doing Bayesian Data Analysis, section 9.2).

        theta[s] ~ Beta(omega (K - 2) + 1, (1 - omega) (K - 2) + 1)
        heads[s] ~ Binomial(flips[s], theta[s])

    Parameters
    ----------
    heads, flips
        Each coin's successes and trials.
    omega
        The prior of the mint's mode.
    concentration
        K, which says how alike the coins are: a number from 2 up, or a prior on K - 2.
    names
        The coins' labels; 1, 2 and so on by default. New rows have the columns `coin` and `flips`.
    """

    def __init__(
        self,
        heads: Sequence[int] | Any,
        flips: Sequence[int] | Any,
        *,
        omega: Beta = Beta(2, 2),  # noqa: B008 (frozen)
        concentration: float | ScalePrior = 5,
        names: Sequence[Any] | None = None,
    ) -> None:
        if not isinstance(omega, Beta):
            raise ModelError(f"omega needs a Beta prior, such as Beta(2, 2), not {omega!r}.")
        is_number = isinstance(concentration, Real) and 2 <= float(concentration) < math.inf
        if not (is_number or isinstance(concentration, ScalePrior)):
            raise ModelError(
                f"concentration must be a number from 2 up, or a prior on its excess over 2 such as "
                f"Gamma(2, 0.1), not {concentration!r}."
            )
        self.omega, self.concentration = omega, concentration
        given = {
            "coin": np.arange(np.size(heads)) + 1 if names is None else names,
            "heads": heads,
            "flips": flips,
        }
        self._table = _checked(as_frame({name: np.atleast_1d(values) for name, values in given.items()}))
        columns.refuse_rows(
            self._table["coin"].duplicated().to_numpy(), self._table["coin"], "Give each coin one row."
        )
        self._weights = np.ones(len(self._table))

    @property
    def source(self) -> Path:
        return STAN_FOLDER / "coin_hierarchy.stan"

    @property
    def data(self) -> pd.DataFrame:
        return self._table.copy(deep=False)

    @property
    def response(self) -> Response:
        return Response(name="heads", kind="count")

    @property
    def column_roles(self) -> ColumnRoles:
        return ColumnRoles(predictors=("coin",), trials="flips")

    @property
    def title(self) -> str:
        return f"Coin hierarchy  ({len(self._table):,} coins, {self._table['flips'].sum():,} flips)"

    @property
    def notes(self) -> tuple[str, ...]:
        return ()

    def __str__(self) -> str:
        concentration = f"K - 2 ~ {self._excess}" if self._excess else f"K = {self.concentration:g}"
        lines = (
            "heads ~ Binomial(flips, theta)",
            "theta ~ Beta(omega (K - 2) + 1, (1 - omega) (K - 2) + 1)",
            f"omega ~ {self.omega}",
            concentration,
        )
        return "\n  ".join([self.title, *lines])

    def stan_data(self) -> dict[str, Any]:
        heads, tails = self._counts
        examples, kinds = distinct_rows([heads, tails])
        heads, tails, coins = heads[examples], tails[examples], np.bincount(kinds)

        def log_density(points: Floats) -> Floats:
            omega = expit(points[:, :1])
            excess = np.exp(points[:, 1:]) if self._excess else self._fixed - 2
            a, b = _shapes(omega, excess + 2)
            total = (betaln(a + heads, b + tails) - betaln(a, b)) @ coins
            total += (self.omega.log_density(omega) + np.log(omega * (1 - omega)))[:, 0]
            return total + (
                self._excess.log_density(np.exp(points[:, 1])) + points[:, 1] if self._excess else 0
            )

        with np.errstate(all="ignore"):
            mode, root = climb(log_density, np.array([0.0, 1.0][: 1 + bool(self._excess)]), iterations=100)
        return {
            "N": len(coins),
            "heads": heads,
            "tails": tails,
            "coins": coins,
            "omega_a": self.omega.a,
            "omega_b": self.omega.b,
            "learns_concentration": bool(self._excess),
            "fixed_concentration": self._fixed,
            "excess_prior": np.array((self._excess or Flat()).stan_row()),
            "mode": mode,
            "root": root,
        }

    def cases(
        self,
        posterior: Posterior,
        new: Any = None,
        *,
        response: bool = False,
        groups: bool = True,
        seed: int = 0,
    ) -> Cases:
        table = self._table if new is None else _checked(as_frame(new), response=response)
        positions = pd.Index(self._table["coin"]).get_indexer(pd.Index(table["coin"]))
        names, flips = table["coin"].tolist(), table["flips"].to_numpy(float)
        theta = posterior.array(self._variables[-1]).reshape(len(posterior.flat), -1)
        a, b = _shapes(*self._mint(posterior))

        def distribution(rows: slice) -> Distribution:
            chances = theta[:, positions[rows]].T if groups else np.tile(a / (a + b), (len(flips[rows]), 1))
            for row in np.flatnonzero((positions[rows] < 0) & groups):
                chances[row] = named_generator(seed, names[rows][row]).beta(a, b)
            return Distribution(
                BINOMIAL, Parameters(link=LOGIT, linear=logit(chances), trials=flips[rows, None])
            )

        unseen = list(dict.fromkeys(table["coin"][positions < 0])) if groups else []
        return Cases(
            index=table.index,
            complete=np.ones(len(table), dtype=bool),
            distribution=distribution,
            draws=len(theta),
            weights=self._weights if new is None else np.ones(len(table)),
            observed=table["heads"].to_numpy(float) if "heads" in table else None,
            trials=flips,
            notes=(f"The fit has not seen coin {listed(unseen)}. Each is drawn from the mint.",)
            * bool(unseen),
        )

    def log_prior(self, posterior: Posterior) -> Floats:
        omega, concentration = self._mint(posterior)
        return self.omega.log_density(omega) + (
            self._excess.log_density(concentration - 2) if self._excess else 0
        )

    def with_priors(self, priors: Mapping[str, Any]) -> Self:
        if unknown := set(priors) - {"omega", "concentration"}:
            raise ModelError(
                f"The prior key {unknown.pop()!r} matches no parameter. Use 'omega' or 'concentration'."
            )
        settings = {"omega": self.omega, "concentration": self.concentration, **priors}
        table = self._table
        return type(self)(table["heads"], table["flips"], names=table["coin"], **settings).with_weights(
            self._weights
        )

    def with_weights(self, weights: Floats) -> Self:
        model = copy.copy(self)
        model._weights = np.array(weights, dtype=float)
        return model

    def state(self) -> dict[str, Any]:
        concentration = self._excess.to_dict() if self._excess else self._fixed
        return {
            "omega": self.omega.to_dict(),
            "concentration": concentration,
            "weights": self._weights.tolist(),
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], data: pd.DataFrame) -> Self:
        concentration = state["concentration"]
        model = cls(
            data["heads"],
            data["flips"],
            names=data["coin"].tolist(),
            omega=prior_from_dict(state["omega"]),
            concentration=prior_from_dict(concentration)
            if isinstance(concentration, dict)
            else concentration,
        )
        return model.with_weights(state["weights"])

    def _plan(self) -> Plan:
        size = 1 + bool(self._excess)
        return Plan(
            is_whitened=True,
            dimensions=size,
            centre={"z": np.zeros(size)},
            keep=("omega", "concentration"),
            digits=12,
        )

    def _label(self, variables: Mapping[str, Floats], rng: np.random.Generator) -> Posterior:
        return self._with_coins(variables["omega"], variables["concentration"], *self._counts, rng)

    def _draw_prior(self, shape: tuple[int, int], rng: np.random.Generator) -> Posterior:
        concentration = 2 + self._excess.sample(rng, shape) if self._excess else np.full(shape, self._fixed)
        nothing = np.zeros(len(self._table))
        return self._with_coins(self.omega.sample(rng, shape), concentration, nothing, nothing, rng)

    def _with_coins(
        self, omega: Floats, concentration: Floats, heads: Floats, tails: Floats, rng: np.random.Generator
    ) -> Posterior:
        a, b = _shapes(omega[..., None], concentration[..., None])
        shared = np.stack([omega, concentration] if self._excess else [omega], axis=-1)
        values = np.concatenate([shared, rng.beta(a + heads, b + tails)], axis=-1)
        return Posterior(variables=self._variables, values=values)

    def _mint(self, posterior: Posterior) -> tuple[Floats, Floats]:
        omega = posterior.flat[:, 0]
        return omega, posterior.flat[:, 1] if self._excess else np.full_like(omega, self._fixed)

    @property
    def _excess(self) -> ScalePrior | None:
        return self.concentration if isinstance(self.concentration, ScalePrior) else None

    @property
    def _fixed(self) -> float:
        return 2.0 if isinstance(self.concentration, ScalePrior) else float(self.concentration)

    @property
    def _counts(self) -> tuple[Floats, Floats]:
        heads, flips = (self._table[name].to_numpy(float) * self._weights for name in ("heads", "flips"))
        return heads, flips - heads

    @cached_property
    def _variables(self) -> tuple[Variable, ...]:
        names = tuple(self._table["coin"])
        theta = Variable("theta", {"coin": names}, "effect" if len(names) > _SHOWN_COINS else "other")
        return (Variable("omega"), *([Variable("concentration")] if self._excess else []), theta)


def _shapes(omega: Any, concentration: Any) -> tuple[Floats, Floats]:
    return omega * (concentration - 2) + 1, (1 - omega) * (concentration - 2) + 1


def _checked(frame: pd.DataFrame, *, response: bool = True) -> pd.DataFrame:
    counts = ["heads", "flips"] if response else ["flips"]
    selected = columns.select_complete(frame, ["coin", *counts])
    table = pd.DataFrame({"coin": selected["coin"].map(label_of).astype(str)})
    for name in counts:
        table[name] = columns.as_counts(selected[name], "Counts").astype(np.int64)
    if response:
        advice = "That is more successes than trials: correct `heads` or `flips`."
        columns.refuse_rows((table["heads"] > table["flips"]).to_numpy(), table["heads"], advice)
    return table
