"""A user's own Stan program."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from pystanmodels import engine
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, ColumnRoles, Response
from pystanmodels.engine import programs
from pystanmodels.errors import ModelError
from pystanmodels.messages import listed
from pystanmodels.models.base import StanModel
from pystanmodels.models.escalation import Plan
from pystanmodels.models.program_data import as_plain, declared_values
from pystanmodels.posterior import Posterior, Variable, side_by_side

# Nothing is known of the parameters' scales, so Stan's eight digits might lose their spread.
_DIGITS = 15
_NO_NEW_ROWS = "A Stan program cannot predict new rows. Compute them in generated quantities."


@dataclass(frozen=True, kw_only=True)
class _Roles:
    """The variables that analyses need, under the names of the arguments that give them."""

    observed: str | None
    log_likelihood: str | None
    replicates: str | None
    log_prior: str | None

    @property
    def recorded(self) -> dict[str, str]:
        """Those that Stan computes for each draw."""
        return {role: name for role, name in asdict(self).items() if name and role != "observed"}


class StanProgram(StanModel):
    """Any Stan program, with the library's toolchain, cache, checks, plots and saving.

    The program is read and checked at once, and compiled at its first fit on a machine.

    Parameters
    ----------
    path
        The `.stan` file. Its `#include`s are looked for from its folder.
    data
        The values of its data block, as a dict or the path of a JSON file. Other entries are ignored.
    observed
        The data variable with the response. `log_likelihood` and `replicates` need it.
    log_likelihood, replicates
        The variables with each observation's log likelihood, for `loo`, and with a simulated
        response, for `ppc`. They are left out of the summary and the convergence checks.
    log_prior
        The variable with the log density of the priors, for `prior_sensitivity`.
    keep
        The transformed parameters and generated quantities to report; all of them by default.
    labels
        Names for the elements of vectors, such as `{"theta": schools}`; 1, 2 and so on by default.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        data: Mapping[str, Any] | str | PathLike[str] | None = None,
        *,
        observed: str | None = None,
        log_likelihood: str | None = None,
        replicates: str | None = None,
        log_prior: str | None = None,
        keep: Collection[str] | None = None,
        labels: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        if isinstance(path, str) and "{" in path and ";" in path:
            raise ModelError("path must name a .stan file. Write the program to one first.")
        file = Path(path).expanduser().absolute()
        self._name, self._text = file.stem, engine.standalone_source(file)
        declared = programs.declarations(file)
        self._inputs = declared["inputs"]
        self._values = declared_values(data, self._inputs, file.name)
        self._roles = _Roles(
            observed=observed, log_likelihood=log_likelihood, replicates=replicates, log_prior=log_prior
        )
        derived = [*declared["transformed parameters"], *declared["generated quantities"]]
        keep = derived if keep is None else [keep] if isinstance(keep, str) else list(keep)
        numeric = [name for name, own in self._inputs.items() if own["type"] in ("int", "real")]
        _require("observed", [observed] if observed else [], numeric)
        _require("keep", keep, [*declared["parameters"], *derived])
        for role, name in self._roles.recorded.items():
            _require(role, [name], derived)
            if role != "log_prior" and not observed:
                raise ModelError(
                    f'{role} needs the response too. Name its data variable, as in observed="y".'
                )
        reported = [name for name in keep if name not in self._roles.recorded.values()]
        self._reported = list(dict.fromkeys([*declared["parameters"], *reported]))
        if not self._reported:
            raise ModelError(f"{file.name} has no parameter or generated quantity to report. Declare one.")
        self._labels = {name: [str(one) for one in own] for name, own in (labels or {}).items()}
        _require("labels", self._labels, self._reported)

    @property
    def source(self) -> Path:
        """A copy of the program as it was read, so that neither an edit nor another machine changes it."""
        return programs.stored_source(self._name, self._text)

    @property
    def column_roles(self) -> ColumnRoles:
        raise ModelError(_NO_NEW_ROWS)

    @property
    def title(self) -> str:
        count = f"  ({len(self.data):,} observations)" if self._roles.observed else ""
        return f"{self._name}.stan{count}"

    @property
    def notes(self) -> tuple[str, ...]:
        return ()

    @property
    def response(self) -> Response:
        name = self._roles.observed
        is_whole = name and self._inputs[name]["type"] == "int"
        return Response(name=name or "y", kind="count" if is_whole else "continuous")

    @cached_property
    def data(self) -> pd.DataFrame:
        """The response and the other data of its shape, a row for each observation."""
        if not self._roles.observed:
            return pd.DataFrame()
        shape = self._values[self._roles.observed].shape
        arrays = {name: value for name, value in self._values.items() if isinstance(value, np.ndarray)}
        return pd.DataFrame({name: value.ravel() for name, value in arrays.items() if value.shape == shape})

    def __str__(self) -> str:
        return f"{self.title}\n\n{self._text.strip()}"

    def stan_data(self) -> dict[str, Any]:
        return dict(self._values)

    def cases(
        self,
        posterior: Posterior,
        new: Any = None,
        *,
        response: bool = False,
        groups: bool = True,
        seed: int = 0,
    ) -> Cases:
        if new is not None:
            raise ModelError(_NO_NEW_ROWS)
        if not self._roles.observed:
            raise ModelError(
                "This needs the program's response, and its log likelihood or replicates. Name them in "
                'StanProgram, as in observed="y", log_likelihood="log_lik", replicates="y_rep".'
            )
        recorded, count = self._recorded(posterior), len(self.data)
        return Cases(
            index=self.data.index,
            complete=np.ones(count, dtype=bool),
            distribution=lambda rows: _Recorded(recorded, rows),
            draws=len(posterior.flat),
            weights=np.ones(count),
            observed=self._values[self._roles.observed].astype(float).ravel(),
        )

    def log_prior(self, posterior: Posterior) -> Floats:
        return _Recorded(self._recorded(posterior), slice(None)).of("log_prior")[0]

    def with_priors(self, priors: Mapping[str, Any]) -> Self:
        raise ModelError("A Stan program's priors are in its text. Make them data, and use fit_many.")

    def with_weights(self, weights: Floats) -> Self:
        raise ModelError("Rows cannot be left out of a Stan program. Use loo(), or fit_many over your folds.")

    def state(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "text": self._text,
            "inputs": self._inputs,
            "data": {name: as_plain(value) for name, value in self._values.items()},
            "roles": asdict(self._roles),
            "reported": self._reported,
            "labels": self._labels,
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], data: pd.DataFrame) -> Self:
        model = cls.__new__(cls)
        model._name, model._text, model._roles = state["name"], state["text"], _Roles(**state["roles"])
        model._inputs = state["inputs"]
        model._values = declared_values(state["data"], model._inputs, model._name)
        model._reported, model._labels = state["reported"], state["labels"]
        return model

    def _plan(self) -> Plan:
        return Plan(keep=[*self._reported, *self._roles.recorded.values()], digits=_DIGITS)

    def _label(self, variables: Mapping[str, Floats], rng: np.random.Generator) -> Posterior:
        # A tuple's slots and a complex number's parts are variables of their own.
        shown = {name: own for name, own in variables.items() if re.split("[:.]", name)[0] in self._reported}
        if not shown:
            raise ModelError(
                f"With this data, every variable of {self._name}.stan is empty. Check its sizes."
            )
        recorded = []
        for role, name in self._roles.recorded.items():
            found = math.prod(variables[name].shape[2:]) if name in variables else 0
            if found != self._size(role):
                raise ModelError(f"{role} must have {self._size(role):,} values, but {name} has {found:,}.")
            recorded.append(variables[name])
        return Posterior(
            variables=tuple(self._variable(name, own.shape[2:]) for name, own in shown.items()),
            values=side_by_side(shown.values()),
            # Kept here, they follow the draws into subsets and files, and stay out of summaries.
            unconstrained=side_by_side(recorded) if recorded else None,
        )

    def _draw_prior(self, shape: tuple[int, int], rng: np.random.Generator) -> Posterior:
        raise ModelError(
            "A Stan program has no separate prior. Fit it with data that turns its likelihood off."
        )

    def _variable(self, name: str, shape: tuple[int, ...]) -> Variable:
        axes = [tuple(map(str, range(1, size + 1))) for size in shape]
        if name in self._labels:
            given = tuple(self._labels[name])
            if not shape or not len(given) == len(set(given)) == shape[0]:
                raise ModelError(f"{name} has the shape {shape}. Give a distinct label to each of its rows.")
            axes[0] = given
        return Variable(name, {f"{name}_dim_{axis}": labels for axis, labels in enumerate(axes)})

    def _size(self, role: str) -> int:
        return 1 if role == "log_prior" else len(self.data)

    def _recorded(self, posterior: Posterior) -> dict[str, Floats]:
        """By role, as (values, draws)."""
        found, start = {}, 0
        for role in self._roles.recorded:
            found[role] = posterior.flat_unconstrained[:, start : start + self._size(role)].T
            start += self._size(role)
        return found


@dataclass(frozen=True)
class _Recorded:
    """What the program computed for some rows, in the place of a distribution."""

    by_role: Mapping[str, Floats]
    rows: slice

    def of(self, role: str) -> Floats:
        if role not in self.by_role:
            raise ModelError(f'This needs a variable of the program. Name it in StanProgram: {role}="...".')
        return self.by_role[role][self.rows].copy()

    def log_density(self, observed: Floats) -> Floats:
        return self.of("log_likelihood")

    def sample(self, rng: np.random.Generator) -> Floats:
        return self.of("replicates")

    def _unknown(self, *_: Any) -> NoReturn:
        raise ModelError('A Stan program can only predict its replicates. Pass kind="response".')

    linear = mean = probability = probabilities = zi = count_mean = structural = _unknown


def _require(argument: str, names: Collection[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise ModelError(f"{argument} cannot be {unknown[0]!r}. The choices are {listed(list(known))}.")
