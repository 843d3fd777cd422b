"""No shortcut changes the posterior.

Stan's log density, in its whitened coordinates and on its merged or rotated rows, must equal a plain one
from SciPy on the original rows, times a Jacobian that is taken by differences.
"""

import numpy as np
import pandas as pd
import pytest
import simulation
from scipy import stats

import pystanmodels as psm
from pystanmodels import engine
from pystanmodels.families import FAMILIES

pytestmark = pytest.mark.stan

PRIORS = {
    "*": (psm.Normal(0.5, 3), stats.norm(0.5, 3)),
    "x": (psm.StudentT(4, 0.2, 0.5), stats.t(4, 0.2, 0.5)),
    "f[T.b]": (psm.Laplace(0.1, 0.4), stats.laplace(0.1, 0.4)),
    "zi:*": (psm.Cauchy(0, 2), stats.cauchy(0, 2)),
    "threshold": (psm.Normal(0.3, 2), stats.norm(0.3, 2)),
    "sigma": (psm.HalfCauchy(2), stats.halfcauchy(0, 2)),
    "nu": (psm.Gamma(2, 0.1), stats.gamma(2, 0, 10)),
    "shape": (psm.Exponential(0.2), stats.expon(0, 5)),
    "phi": (psm.HalfStudentT(3, 10), stats.t(3, 0, 10)),
    "sd(*)": (psm.HalfNormal(0.8), stats.halfnorm(0, 0.8)),
}
ETA = 2.5  # of the LKJ prior
STEP = 1e-6


def key_of(label):
    starts = {"zi:": "zi:*", "sd(": "sd(*)", "threshold": "threshold"}
    return next(
        (key for start, key in starts.items() if label.startswith(start)), label if label in PRIORS else "*"
    )


def model_of(made, data, formula, **changes):
    keys = {"*", *map(key_of, made.truth), *["sd(*)"] * ("|" in formula + changes.get("zi", ""))}
    priors = {key: PRIORS[key][0] for key in keys} | changes.pop("priors", {})
    return psm.Regression(formula, data, **made.arguments | changes, priors=priors, weights="w")


def table_of(made):
    """Coarse enough that rows merge, with weights, an offset and a nested factor."""
    rows = np.arange(len(made.data))
    return made.data.assign(x=made.data.x.round(), w=rows % 3, o=0.1 * (rows % 2), h=rows // 3 % 2, n=12)


def plain_log_posterior(made, data, values, terms):
    """`terms` has, for each group term, its factor's name and labels, and its columns."""
    columns = {"Intercept": 1.0, "x": data.x, "f[T.b]": data.f == "b", "f[T.c]": data.f == "c", "o": data.o}
    linear = {"": data.o + 0.0, "zi:": 0 * data.o}
    total = 0.0
    for label, value in values.items():
        if label.startswith(("sd(", "threshold")) or "|" not in label:
            total += PRIORS[key_of(label)][1].logpdf(value)
        if label.removeprefix("zi:") in columns:
            linear["zi:" * label.startswith("zi:")] += value * columns[label.removeprefix("zi:")]
    for factor, levels, names in terms:
        sds = np.array([values[f"sd({name}|{factor})"] for name in names])
        correlation = np.eye(len(names))
        for a, b in zip(*np.triu_indices(len(names), 1), strict=True):
            correlation[a, b] = correlation[b, a] = values[f"cor({names[a]},{names[b]}|{factor})"]
        total += (ETA - 1) * np.linalg.slogdet(correlation)[1]
        effects = pd.DataFrame(
            {name: {own: values[f"{name}|{factor}[{own}]"] for own in set(levels)} for name in names}
        )
        total += stats.multivariate_normal(cov=correlation * np.outer(sds, sds)).logpdf(effects).sum()
        for name in names:
            linear["zi:" * name.startswith("zi:")] += (
                levels.map(effects[name]) * columns[name.removeprefix("zi:")]
            )
    y = (data.y.cat.codes if made.arguments["family"] == "ordinal" else data.y).to_numpy()
    family, link = made.arguments["family"], made.arguments["link"]
    etas = (own.to_numpy() for own in linear.values())
    return total + data.w @ simulation.log_density(family, link, y, *etas, data.n.to_numpy(), values)


def assert_same_posterior(model, plain, report=None):
    data, centre = model.stan_data(), model._plan().centre
    ends = np.cumsum([len(values) for values in centre.values()])
    points = np.random.default_rng(1).normal(0, 0.7, (3, ends[-1]))
    moved = (points[:, None] + STEP * np.eye(ends[-1] + 1, ends[-1], k=-1)).reshape(-1, ends[-1])
    inits = [dict(zip(centre, np.split(point, ends[:-1]), strict=True)) for point in moved]
    run = engine.sample(
        model.source,
        data,
        chains=len(inits),
        iter_sampling=1,
        seed=1,
        inits=inits,
        fixed_param=True,
        sig_figs=17,
    )
    posterior = model._label(run.variables, np.random.default_rng(1))
    draws = (
        report(run.variables, posterior) if report else pd.DataFrame(posterior.flat, columns=posterior.labels)
    )
    values = draws.to_numpy().reshape(3, ends[-1] + 1, -1)
    jacobians = np.linalg.slogdet(values[:, 1:] - values[:, :1])[1]
    expected = [plain(dict(zip(draws, own, strict=True))) for own in values[:, 0]] + jacobians
    found, _ = engine.log_density(model.source, data, points)
    assert np.ptp(found) > 0.01
    assert np.ptp(found - expected) < 1e-4


@pytest.mark.parametrize(
    ("family", "link"), [(name, link) for name, own in FAMILIES.items() for link in own.links]
)
def test_single_level(family, link):
    made = simulation.simulate(family, rows=90, link=link)
    data = table_of(made)
    model = model_of(made, data, "y ~ x + f + offset(o)")
    assert_same_posterior(model, lambda values: plain_log_posterior(made, data, values, []))


SHAPES = {
    "(1 | g)": [("g", ["Intercept"])],
    "(x + o | g)": [("g", ["Intercept", "x", "o"])],
    "(x || g)": [("g", ["Intercept"]), ("g", ["x"])],
    "(1 | g) + (0 + x | h)": [("g", ["Intercept"]), ("h", ["x"])],
    "(1 | g/h)": [("g", ["Intercept"]), ("g:h", ["Intercept"])],
}
ONE_OF_EACH_PROGRAM = ["lognormal", "binomial", "zero_inflated_binomial", "hurdle_poisson", "beta", "ordinal"]


@pytest.mark.parametrize(
    ("family", "shape"),
    [(family, "(1 | g)") for family in ONE_OF_EACH_PROGRAM]
    + [(family, shape) for family in ("gaussian", "poisson") for shape in list(SHAPES)[1:]],
)
def test_multilevel(family, shape):
    made = simulation.simulate(family, rows=120, groups=3)
    data = table_of(made).assign(w=lambda table: 1 + table.index % 2)
    levels = {"g": data.g, "h": data.h.astype(str), "g:h": data.g + ":" + data.h.astype(str)}
    terms = [(factor, levels[factor], names) for factor, names in SHAPES[shape]]
    changes = {"priors": {"cor(*)": psm.LKJ(ETA)}} if "o |" in shape else {}
    if "zi" in made.arguments:
        changes["zi"] = "~ x + (1 | h)"
        terms.append(("h", levels["h"], ["zi:Intercept"]))
    model = model_of(made, data, f"y ~ x + f + offset(o) + {shape}", **changes)
    assert_same_posterior(model, lambda values: plain_log_posterior(made, data, values, terms))


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_horseshoe(family):
    made = simulation.simulate(family, rows=90)
    data = table_of(made)
    model = model_of(made, data, "y ~ x + f + offset(o)", priors={"x": psm.Horseshoe(0.2, 1.5, 5)})
    repeated = data.loc[data.index.repeat(data.w)]
    unit = ((repeated.y - repeated.o).std() if family == "gaussian" else 1) / repeated.x.std()
    shared = 0.25 * (1 if family == "gaussian" else 2) / np.sqrt(len(repeated))

    def report(variables, posterior):
        draws = pd.DataFrame(posterior.flat, columns=posterior.labels)
        return draws.assign(local=np.exp(variables["shrinkage"][:, 0, 0]))

    def plain(values):
        local, tau, slab = (values.pop(name) for name in ("local", "horseshoe_global", "horseshoe_slab"))
        sd = unit * tau * local * slab / np.hypot(slab, tau * local)
        scales = stats.halfcauchy.logpdf([local, tau], 0, [1, shared]).sum()
        scales += stats.invgamma.logpdf(slab**2, 2.5, scale=2.5 * 1.5**2) + np.log(slab)
        slope = stats.norm.logpdf(values["x"], 0, sd) - PRIORS["x"][1].logpdf(values["x"])
        return plain_log_posterior(made, data, values, []) + scales + slope

    assert_same_posterior(model, plain, report)


def test_threads_share_the_same_density():
    data = simulation.simulate("bernoulli").data.assign(x=np.linspace(-2, 2, 300))
    model = psm.Regression("y ~ x + f", data, "bernoulli")
    points = np.random.default_rng(1).normal(size=(3, 4))
    plain, shared = (
        engine.log_density(model.source, model.stan_data() | {"grain": grain}, points) for grain in (0, 64)
    )
    np.testing.assert_allclose(shared[0], plain[0])
    np.testing.assert_allclose(shared[1], plain[1], atol=1e-9)


@pytest.mark.parametrize(("family", "name"), [("negative_binomial", "shape"), ("student_t", "nu")])
def test_rounding_makes_no_false_mode_at_a_familys_limit(family, name):
    """Far out the likelihood is the Poisson's or the normal's, so only the prior changes the density."""
    model = psm.Regression(
        "y ~ x", simulation.simulate(family).data, family, priors={name: psm.HalfCauchy(5)}
    )
    data, logs = model.stan_data(), np.array([20, 30, 40, 60])
    thetas = np.tile(data["mode"], (len(logs), 1))
    thetas[:, -1] = logs
    found, _ = engine.log_density(
        model.source, data, np.linalg.solve(data["root"], (thetas - data["mode"]).T).T
    )
    assert np.ptp(found - stats.halfcauchy(0, 5).logpdf(np.exp(logs)) - logs) < 0.01
