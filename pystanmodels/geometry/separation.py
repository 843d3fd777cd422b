"""Whether a direction in the coefficients splits successes from failures, so that no MLE exists."""

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.families.links import LOGIT, softplus
from pystanmodels.geometry.calculus import covariance_root, step_length

_ITERATIONS = 25


def separating_direction(design: Floats, successes: Floats, failures: Floats) -> Floats | None:
    """Such a direction, or None. The columns should be close to orthogonal.

    Newton's method for the logistic MLE decides it. A step that moves no linear predictor by 1 turns
    the residuals into positive weights under which the signed rows sum to zero, which rules out
    separation (Stiemke's lemma). Under separation the steps never get that small.
    """
    totals = successes + failures
    linear, direction = np.zeros(len(design)), np.zeros(design.shape[1])

    def log_likelihood(eta: Floats) -> float:
        return float(successes @ eta - totals @ softplus(eta))

    for _ in range(_ITERATIONS):
        chance, rest = LOGIT.inverse(linear), LOGIT.inverse(-linear)
        root = covariance_root(design.T @ (design * (totals * chance * rest)[:, None]))
        step = root @ (root.T @ ((successes * rest - failures * chance) @ design))
        change = design @ step
        if np.abs(change).max() < 0.9:
            return None
        direction = step
        length = step_length(lambda length: log_likelihood(linear + length * change), log_likelihood(linear))  # noqa: B023
        linear = linear + length * change
    return direction
