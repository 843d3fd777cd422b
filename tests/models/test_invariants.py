"""Changes to a table that must not change the answer.

Two models have the same posterior if their log densities differ by a constant. These tests compare them
at draws from the prior, so they need no sampler; test_log_density.py ties that density to Stan's.
"""

import contextlib
import warnings

import numpy as np
import pandas as pd
import pytest
from checking import assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from simulation import FAMILIES, simulate

import pystanmodels as psm

families, seeds = st.sampled_from(FAMILIES), st.integers(0, 1000)
formulas = st.sampled_from(
    ["y ~ x * f", "y ~ x + I(x^2) + n", "y ~ 0 + f + x", "y ~ x * n", "y ~ x + (x | g)"]
)
quick = settings(max_examples=25)


def model_of(family, formula, table, **changes):
    formula = formula.replace("0 + ", "") if family == "ordinal" else formula
    return psm.Regression(formula, table, **simulate(family, rows=3).arguments | changes)


def prior_predictions(model):
    fit = model.sample_prior(chains=1, draws=8, seed=1)
    return fit.predict_draws(kind="mean" if model.response.kind == "ordinal" else "linear")


def assert_same_for_stan(first, second):
    one, other = first.stan_data(), second.stan_data()
    np.testing.assert_allclose(one["priors"], other["priors"], rtol=1e-8, atol=1e-10)
    np.testing.assert_allclose(one["basis"], other["basis"], atol=1e-8)
    assert (np.abs(one["mode"] - other["mode"]) < 0.05 * np.linalg.norm(one["root"], axis=1)).all()


@quick
@given(families, formulas, seeds)
def test_the_order_of_rows_and_columns(family, formula, seed):
    table = simulate(family, rows=80, seed=seed).data
    shuffled = table.sample(frac=1, random_state=seed).iloc[:, ::-1]
    untouched = shuffled.copy(deep=True)
    first, second = model_of(family, formula, table), model_of(family, formula, shuffled)
    assert_same_for_stan(first, second)
    np.testing.assert_allclose(
        prior_predictions(first)[:, shuffled.index], prior_predictions(second), atol=1e-8
    )
    pd.testing.assert_frame_equal(shuffled, untouched)


@quick
@given(families, formulas, seeds, st.sampled_from([1e-9, 0.1, 1e6]), st.sampled_from([0, -7, 300]))
def test_a_columns_units_and_origin(family, formula, seed, unit, origin):
    table = simulate(family, rows=80, seed=seed).data
    moved = model_of(family, formula, table.assign(x=(table.x + origin) * unit))
    np.testing.assert_allclose(
        prior_predictions(moved), prior_predictions(model_of(family, formula, table)), atol=1e-6
    )


@quick
@given(families, formulas, seeds, st.text(min_size=1, max_size=4).filter(lambda text: text.isalpha()))
def test_the_names_of_levels(family, formula, seed, prefix):
    table = simulate(family, rows=80, seed=seed).data
    renamed = table.assign(f=prefix + table.f, g=prefix + table.g)
    assert_same_for_stan(model_of(family, formula, table), model_of(family, formula, renamed))


@quick
@given(families, formulas, seeds)
def test_weights_against_repeated_rows(family, formula, seed):
    table = simulate(family, rows=80, seed=seed).data.assign(w=np.random.default_rng(seed).integers(0, 4, 80))
    repeated = table.loc[table.index.repeat(table.w)]
    assert_same_for_stan(model_of(family, formula, table, weights="w"), model_of(family, formula, repeated))


@quick
@given(formulas, seeds)
def test_single_trials_against_totals(formula, seed):
    totals = simulate("binomial", rows=40, seed=seed).data
    trials = totals.loc[totals.index.repeat(totals.n)]
    trials = trials.assign(y=trials.groupby(level=0).cumcount() < trials.y)
    assert_same_for_stan(model_of("binomial", formula, totals), model_of("bernoulli", formula, trials))


@settings(max_examples=6)
@given(families, formulas, seeds)
def test_saving_then_loading(tmp_path_factory, family, formula, seed):
    fit = model_of(family, formula, simulate(family, rows=40, seed=seed).data).sample_prior(draws=20, seed=1)
    loaded = psm.load(fit.save(tmp_path_factory.mktemp("saved") / "fit.nc"))
    np.testing.assert_equal(loaded.model.stan_data(), fit.model.stan_data())
    pd.testing.assert_frame_equal(loaded.predict(), fit.predict())


@pytest.mark.stan
@pytest.mark.parametrize(("unit", "origin"), [(1, 1e9), (1e-9, 0)])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_extreme_columns_lose_no_precision(family, unit, origin, fit_family):
    table = simulate(family).data
    fit = model_of(family, "y ~ x + f", table.assign(x=table.x * unit + origin)).fit(seed=2)
    assert_same(*(own.predict_draws()[:, :4].reshape(4, -1, 4) for own in (fit, fit_family(family))))


cells = st.sampled_from([0, 0, 1, 1, 2, 5, 0.25, 0.5, -1.5, 1e6])
columns = st.one_of(
    st.lists(cells, min_size=9, max_size=9), st.lists(st.integers(0, 1), min_size=9, max_size=9)
)
terms = st.sampled_from(
    ["x", "f", "x:f", "0", "log(x)", "poly(x, 2)", "offset(x)", "(1 | f)", "(x | f)", "(0 + x | y)"]
)


@pytest.mark.stan
@settings(max_examples=120)
@given(families, st.lists(terms, min_size=1, max_size=3), columns, columns, st.integers(1, 9))
def test_any_small_table_gives_a_fit_or_our_error(family, chosen, x, y, rows):
    table = pd.DataFrame({"x": x, "y": y, "n": 5, "f": list("abcabcabc")})[:rows]
    with warnings.catch_warnings(action="error"), contextlib.suppress(psm.PyStanModelsError):
        warnings.simplefilter("ignore", psm.ConvergenceWarning)
        model = model_of(family, "y ~ " + " + ".join(chosen), table)
        fit = model.fit(chains=1, draws=10, seed=1, iter_warmup=20, max_treedepth=4)
        assert np.isfinite(fit.posterior.values).all()
        assert model.title in str(fit)
