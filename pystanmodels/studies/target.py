"""A regression's posterior density in NumPy, for samplers other than Stan's."""

from collections import defaultdict

import numpy as np

from pystanmodels.arrays import Floats, Ints
from pystanmodels.errors import ModelError
from pystanmodels.families import Parameters
from pystanmodels.models.regression import Regression


class Target:
    """The log posterior of a regression's coefficients. Points are (coefficients, chains)."""

    def __init__(self, model: Regression) -> None:
        self.labels = model.layout.reported_coefficients
        has_other_parameters = model.layout.size > len(self.labels) or model.layout.thresholds
        if has_other_parameters or model.priors.remarks or model.priors.horseshoe or model.family.to_gaussian:
            raise ModelError(
                "The studies' samplers take a model whose only parameters are coefficients, with priors "
                "that you give, such as priors={'*': Normal(0, 10)}. For other models use model.fit()."
            )
        self._family, self._link, self._rows = model.family, model.link, model.observations
        self._parts = list(zip(self._rows.predictors, model.layout.coefficient_positions, strict=True))
        sharing = defaultdict(list)
        for position, label in enumerate(self.labels):
            sharing[model.priors.by_label[label]].append(position)
        self._priors = {prior: np.array(positions) for prior, positions in sharing.items()}
        # (coefficients, merged rows): whether a row's likelihood depends on a coefficient
        self.reach = np.hstack([arrays.design != 0 for arrays in self._rows.predictors]).T

    def log_likelihoods(self, points: Floats) -> Floats:
        """As (merged rows, chains)."""
        rows = self._rows
        # With the rows along the last axis, NumPy's inner loops are long.
        linear = [points[own].T @ arrays.design.T + arrays.offset for arrays, own in self._parts]
        parameters = Parameters(
            link=self._link,
            linear=linear[0],
            zi_linear=linear[1] if len(linear) > 1 else None,
            trials=rows.trials,
        )
        return (rows.weights * self._family.log_density(rows.y, parameters)).T

    def log_priors(self, points: Floats) -> Floats:
        """As (coefficients, chains)."""
        densities = np.empty_like(points)
        for prior, positions in self._priors.items():
            densities[positions] = prior.log_density(points[positions])
        return densities

    def log_density(self, points: Floats) -> Floats:
        return self.log_likelihoods(points).sum(axis=0) + self.log_priors(points).sum(axis=0)

    def independent_sets(self) -> list[Ints]:
        """Sets of coefficients that share no row, and so are independent given all the others."""
        sets: list[list[int]] = []
        for position, rows in enumerate(self.reach):
            disjoint = next((members for members in sets if not self.reach[members][:, rows].any()), None)
            if disjoint is None:
                sets.append([position])
            else:
                disjoint.append(position)
        return [np.array(members) for members in sets]
