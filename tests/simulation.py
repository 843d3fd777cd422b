"""Tables with known parameters, and each family's distribution, from SciPy alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

FAMILIES = [
    *("gaussian", "student_t", "lognormal", "gamma", "beta", "bernoulli", "binomial", "beta_binomial"),
    *("poisson", "negative_binomial", "zero_inflated_binomial", "zero_inflated_poisson"),
    *("zero_inflated_negative_binomial", "hurdle_poisson", "hurdle_negative_binomial", "ordinal"),
]
CATEGORIES = ["low", "mid", "high", "top"]
LATENT = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
INVERSE_LINKS = {"identity": lambda eta: eta, "log": np.exp} | {name: own.cdf for name, own in LATENT.items()}


def base_of(family):
    return family.removeprefix("zero_inflated_").removeprefix("hurdle_")


def default_link(family):
    if base_of(family) in ("gaussian", "student_t", "lognormal"):
        return "identity"
    return "log" if base_of(family) in ("gamma", "poisson", "negative_binomial") else "logit"


def has_trials(family):
    return base_of(family) in ("binomial", "beta_binomial")


def _frozen(family, mu, trials, p):
    return {
        "gaussian": lambda: stats.norm(mu, p["sigma"]),
        "student_t": lambda: stats.t(p["nu"], mu, p["sigma"]),
        "lognormal": lambda: stats.lognorm(p["sigma"], scale=np.exp(mu)),
        "gamma": lambda: stats.gamma(p["shape"], scale=mu / p["shape"]),
        "beta": lambda: stats.beta(mu * p["phi"], (1 - mu) * p["phi"]),
        "bernoulli": lambda: stats.bernoulli(mu),
        "binomial": lambda: stats.binom(trials, mu),
        "beta_binomial": lambda: stats.betabinom(trials, mu * p["phi"], (1 - mu) * p["phi"]),
        "poisson": lambda: stats.poisson(mu),
        "negative_binomial": lambda: stats.nbinom(p["shape"], p["shape"] / (p["shape"] + mu)),
    }[base_of(family)]()


def _edges(parameters):
    return np.array(
        [-np.inf, *(value for name, value in parameters.items() if name.startswith("threshold")), np.inf]
    )


def log_density(family, link, y, eta, zi_eta, trials, parameters):
    """Of each row, at one value of the parameters. Ordered categories are 0, 1, 2 and so on."""
    if family == "ordinal":
        edges, cdf = _edges(parameters), LATENT[link].cdf
        return np.log(cdf(edges[y.astype(int) + 1] - eta) - cdf(edges[y.astype(int)] - eta))
    frozen = _frozen(family, INVERSE_LINKS[link](eta), trials, parameters)
    if family == base_of(family):
        return frozen.logpdf(y) if hasattr(frozen.dist, "pdf") else frozen.logpmf(y)
    zi = stats.logistic.cdf(zi_eta)
    if family.startswith("hurdle"):
        return np.log(np.where(y == 0, zi, (1 - zi) * frozen.pmf(y) / frozen.sf(0)))
    return np.log(zi * (y == 0) + (1 - zi) * frozen.pmf(y))


def draw(family, link, eta, zi_eta, trials, parameters, rng):
    if family == "ordinal":
        return (
            np.searchsorted(_edges(parameters), eta + LATENT[link].rvs(size=len(eta), random_state=rng)) - 1
        )
    frozen = _frozen(family, INVERSE_LINKS[link](eta), trials, parameters)
    if family.startswith("hurdle"):
        y = frozen.isf(rng.random(len(eta)) * frozen.sf(0)).astype(int)
    else:
        y = frozen.rvs(size=len(eta), random_state=rng)
    return y if family == base_of(family) else y * (rng.random(len(eta)) > stats.logistic.cdf(zi_eta))


@dataclass
class Simulated:
    data: pd.DataFrame  # y, x, f (a, b, c), n (trials) and g (groups)
    formula: str
    arguments: dict  # for psm.fit, after the formula and the data
    truth: dict  # by label


def simulate(family, *, rows=300, seed=0, link=None, groups=0):
    """`y ~ x + f`, with `zi ~ x` where there is a zero part, and `(1 | g)` if there are groups."""
    rng, link = np.random.default_rng(seed), link or default_link(family)
    data = pd.DataFrame(
        {
            "x": rng.uniform(-2, 2, rows).round(2),
            "f": rng.choice(["a", "b", "c"], rows),
            "n": rng.integers(4, 13, rows),
            "g": [f"g{row % (groups or 6):02}" for row in range(rows)],
        }
    )
    intercept = {"identity": 4.0, "log": 1.2}.get(link, -0.3) * (family != "ordinal")
    truth = {"Intercept": intercept, "x": 0.4, "f[T.b]": -0.5, "f[T.c]": 0.3}
    eta = (intercept + 0.4 * data.x - 0.5 * (data.f == "b") + 0.3 * (data.f == "c")).to_numpy()
    arguments = {"family": family, "link": link}
    truth |= {
        "gaussian": {"sigma": 0.7},
        "lognormal": {"sigma": 0.7},
        "student_t": {"sigma": 0.7, "nu": 4.0},
        "gamma": {"shape": 3.0},
        "negative_binomial": {"shape": 3.0},
        "beta": {"phi": 8.0},
        "beta_binomial": {"phi": 8.0},
        "ordinal": {"threshold[low|mid]": -1.0, "threshold[mid|high]": 0.0, "threshold[high|top]": 0.9},
    }.get(base_of(family), {})
    if has_trials(family):
        arguments["trials"] = "n"
    if family != base_of(family):
        arguments["zi"] = "~ x"
        truth |= {"zi:Intercept": -0.7, "zi:x": -0.5}
    if groups:
        truth["sd(Intercept|g)"] = 0.4
        eta = eta + rng.normal(0, 0.4, groups)[np.arange(rows) % groups]
    data["y"] = draw(family, link, eta, -0.7 - 0.5 * data.x.to_numpy(), data.n.to_numpy(), truth, rng)
    if family == "ordinal":
        data["y"] = pd.Categorical.from_codes(data.y, CATEGORIES, ordered=True)
        del truth["Intercept"]
    return Simulated(data, "y ~ x + f" + " + (1 | g)" * bool(groups), arguments, truth)
