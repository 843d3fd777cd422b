"""What a regression refuses before any sampling, and how its priors are resolved."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulation import simulate

import pystanmodels as psm

TABLE = pd.DataFrame(
    {
        "x": [0.5, 1.0, 2.5, 3.0, 4.5, 6.0],
        "y": [0, 1, 0, 2, 1, 3],
        "n": [2, 2, 2, 2, 2, 2],
        "f": list("ababab"),
        "g": list("uuvvww"),
    },
    index=list("pqrstu"),
)


@pytest.mark.parametrize(
    ("formula", "changes", "arguments", "message"),
    [
        ("y ~ z", {}, {}, "no column 'z'"),
        ("y ~ x", {}, {"family": "bernoulli"}, "'y' is 2 in row 's'.*0 or 1"),
        ("y ~ x", {}, {"family": "gamma"}, "'y' is 0 in row 'p'.*above 0"),
        ("x ~ y", {}, {"family": "poisson"}, "'x' is 0.5 in row 'p'.*whole number"),
        ("y ~ x", {}, {"family": "binomial", "trials": "n"}, "is 3 in row 'u'.*more successes than trials"),
        ("y ~ x", {}, {"family": "binomial"}, "needs the column of trials"),
        ("y ~ x", {}, {"trials": "n"}, "has no trials"),
        ("y ~ x", {}, {"zi": "~ x"}, "has no zi formula"),
        ("y ~ x", {}, {"family": "poison"}, "Did you mean 'poisson'"),
        ("y ~ x", {}, {"link": "logit"}, "has no link 'logit'"),
        ("y ~ 0 + x", {}, {"family": "ordinal"}, "thresholds stand for its intercept"),
        ("f ~ x", {}, {"family": "ordinal"}, "in no stated order"),
        ("y ~ x", {"x": [1, 2, np.nan, 4, 5, 6]}, {}, "'x' has a missing value in row 'r'"),
        ("y ~ x", {"x": [1, 2, np.inf, 4, 5, 6]}, {}, "'x' has inf in row 'r'"),
        ("y ~ x + n", {}, {}, "'n' is constant: it is 2 in every row"),
        ("y ~ x + f + z", {"z": TABLE.x * 0.1 - (TABLE.f == "b")}, {}, r"'z' is collinear.*'x', 'f\[T.b\]'"),
        ("y ~ z", {"z": TABLE.y / 3}, {}, "give the response exactly"),
        ("y ~ x + (1 | g)", {"y": [1, 1, 2, 2, 5, 5]}, {}, "same in all the rows of each g"),
        ("y ~ sigma", {"sigma": TABLE.x}, {}, r"already use the name 'sigma'.*I\(sigma\)"),
        (
            "y ~ x",
            {},
            {"priors": {"xx": psm.Normal()}},
            "'xx' matches no parameter. Did you mean 'x'.*'sigma'",
        ),
        ("y ~ x", {}, {"priors": {"sd(*)": psm.HalfNormal()}}, "matches no parameter"),
        ("y ~ x", {}, {"priors": {"sigma": psm.Normal()}}, "cannot be the prior of sigma.*HalfNormal"),
        ("y ~ x", {}, {"priors": {"x": 2}}, "Give one such as"),
        ("y ~ x", {"y": TABLE.x > 2}, {"family": "bernoulli", "priors": {"*": psm.Flat()}}, "improper"),
        ("y ~ x", {}, {"family": "zero_inflated_poisson", "priors": {"zi:*": psm.Flat()}}, "improper"),
        ("y ~ f", {"y": [1, 0, 2, 0, 1, 0]}, {"family": "poisson", "priors": {"*": psm.Flat()}}, "improper"),
        ("y ~ x + n", {}, {"priors": {"*": psm.Flat()}}, "do not determine 'n'"),
    ],
)
def test_bad_input_is_named(formula, changes, arguments, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        psm.Regression(formula, TABLE.assign(**changes), **arguments)


def test_an_empty_table_is_refused():
    with pytest.raises(psm.DataError, match="no rows"):
        psm.Regression("y ~ x", TABLE[:0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"heads": [6], "flips": [5]}, "more successes than trials"),
        ({"heads": [1.5], "flips": [5]}, "whole numbers"),
        ({"heads": [np.nan], "flips": [5]}, "missing value"),
        ({"heads": [1, 2], "flips": [5]}, "length"),
        ({"heads": [], "flips": []}, "no rows"),
        ({"heads": [1], "flips": [5], "concentration": 1}, "from 2 up"),
        ({"heads": [1], "flips": [5], "omega": psm.Normal()}, "Beta prior"),
    ],
)
def test_bad_coins_are_named(arguments, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        psm.CoinHierarchy(**arguments)


def test_a_constant_column_is_allowed_under_a_prior_of_its_own():
    assert "Only the priors decide" in str(psm.Regression("y ~ x + n", TABLE, priors={"n": psm.Normal()}))


def test_default_priors_are_as_documented():
    priors = psm.Regression("y ~ x", TABLE).priors.by_label
    assert priors["x"].scale == pytest.approx(2.5 * TABLE.y.std() / TABLE.x.std())
    assert 1 / priors["sigma"].rate == pytest.approx(TABLE.y.std())
    at_mean = psm.Regression("y ~ x", TABLE).sample_prior(seed=1).predict_draws({"x": [TABLE.x.mean()]})
    assert stats.kstest(at_mean[:, 0], stats.norm(TABLE.y.mean(), 2.5 * TABLE.y.std()).cdf).pvalue > 1e-3


def test_the_most_specific_key_wins_and_is_printed():
    priors = {"*": psm.Normal(0, 1), "g": psm.Normal(0, 2), "g[T.w]": psm.Normal(0, 3)}
    printed = " ".join(str(psm.Regression("y ~ x + g", TABLE, priors=priors)).split())
    for line in (
        "Intercept ~ Normal(0, 1)",
        "g[T.v] ~ Normal(0, 2)",
        "g[T.w] ~ Normal(0, 3)",
        "sigma ~ Exponential",
    ):
        assert line in printed


@pytest.mark.parametrize("formula", ["y ~ f*g", "y ~ g*f"])
def test_a_prior_pins_the_same_coefficient_in_either_order(formula):
    priors = {"f[T.b]": psm.Normal(5, 1e-3), "f:g": psm.Normal(-2, 1e-3)}
    means = (
        psm.Regression(formula, simulate("gaussian").data, priors=priors).sample_prior(seed=1).draws().mean()
    )
    assert means["f[T.b]"] == pytest.approx(5, abs=1e-3)
    assert means.filter(like=":").to_numpy() == pytest.approx(-2, abs=1e-3)


def test_prior_draws_of_correlations_follow_lkj():
    priors = {"cor(*)": psm.LKJ(2), "sd(*)": psm.HalfNormal(3)}
    draws = (
        psm.Regression("y ~ (x + n | g)", simulate("gaussian").data, priors=priors)
        .sample_prior(seed=1)
        .draws()
    )
    for label in draws.filter(like="cor("):
        assert stats.kstest(draws[label], stats.beta(2.5, 2.5, -1, 2).cdf).pvalue > 1e-3
    assert stats.kstest(draws["x|g[g01]"] / draws["sd(x|g)"], "norm").pvalue > 1e-3


def test_one_missing_response_leaves_every_array():
    table = TABLE.assign(
        y=TABLE.y.where(TABLE.index != "r"), unused=[np.nan, *range(5)], w=[1, 2, 3, 1, 2, 3]
    )
    dropped = psm.Regression("y ~ x + (1 | g)", table, weights="w", missing="drop")
    clean = psm.Regression("y ~ x + (1 | g)", table.drop("r"), weights="w")
    np.testing.assert_equal(dropped.stan_data(), clean.stan_data())
    assert "Rows left out for missing values: 1" in str(dropped)


@pytest.mark.parametrize(
    ("coding", "success"), [((False, True), "'True'"), ((0, 1), None), (("no", "yes"), "'yes'")]
)
def test_every_coding_of_a_binary_response_gives_the_same_model(coding, success):
    table = simulate("bernoulli").data
    model = psm.Regression("y ~ x", table.assign(y=np.take(coding, table.y)), "bernoulli")
    assert model.stan_data()["mode"][1] == pytest.approx(0.4, abs=0.25)
    assert success is None or f"The success is y = {success}" in str(model.sample_prior(draws=10))


@pytest.mark.parametrize(
    ("formula", "changes", "family", "note"),
    [
        (
            "y ~ x",
            {"y": pd.Categorical(TABLE.y, range(-1, 4), ordered=True)},
            "ordinal",
            "No row has the response '-1'",
        ),
        ("y ~ (1 | x)", {}, "gaussian", "cannot tell sd(Intercept|x) from sigma"),
        ("y ~ g + (1 | g)", {}, "gaussian", "say nothing about sd(Intercept|g)"),
        ("y ~ offset(100 * x)", {}, "poisson", "write offset(log(t))"),
    ],
)
def test_what_the_rows_cannot_decide_is_noted(formula, changes, family, note):
    assert note in str(psm.Regression(formula, TABLE.assign(**changes), family))
    assert not psm.Regression("y ~ x + (1 | g)", TABLE, family).notes


def test_an_export_keeps_another_models_data(tmp_path):
    _, data = psm.Regression("y ~ x", TABLE).export(tmp_path)
    written = data.read_bytes()
    psm.Regression("y ~ x", TABLE).export(tmp_path)
    with pytest.raises(psm.StorageError, match="json exists and differs"):
        psm.Regression("y ~ f", TABLE).export(tmp_path)
    assert data.read_bytes() == written
    assert len(list(tmp_path.iterdir())) == 2
