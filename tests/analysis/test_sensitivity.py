from dataclasses import replace

import arviz as az
import numpy as np
import pytest

import pystanmodels as psm

pytestmark = pytest.mark.stan

ROWS = 25
DATA = {"y": 3 + np.linspace(-1.7, 1.7, ROWS), "w": np.arange(ROWS) % 3}


def normal_mean(prior, **options):
    """With sigma held at 1, so that the mean's posterior is conjugate."""
    return psm.fit(
        "y ~ 1", DATA, priors={"Intercept": prior, "sigma": psm.Gamma(1e4, 1e4)}, seed=1, **options
    )


@pytest.fixture(scope="module")
def vague():
    return normal_mean(psm.Normal(0, 10))


def assert_equals_arviz(fit):
    values = fit.posterior.values
    groups = {
        "posterior": {"theta": values},
        "log_prior": {"all": fit.model.log_prior(fit.posterior).reshape(values.shape[:2])},
        "log_likelihood": {"all": fit.log_likelihood().sum(axis=1).reshape(values.shape[:2])},
    }
    ours = fit.prior_sensitivity()
    for part in ("prior", "likelihood"):
        # The tails that the two smooth differ in length.
        np.testing.assert_allclose(ours[part], az.psense(az.from_dict(groups), group=part).theta, rtol=0.05)
    return ours


def test_power_scaling_equals_arviz_for_every_family(family_fit):
    table = assert_equals_arviz(family_fit)
    assert table.loc["x", "diagnosis"] == ""


def test_power_scaling_counts_weights():
    assert_equals_arviz(normal_mean(psm.Normal(0, 1), weights="w"))


@pytest.mark.parametrize(
    ("prior", "diagnosis"),
    [
        (psm.Normal(0, 10), ""),
        (psm.Flat(), ""),
        (psm.Normal(0, 0.2), "prior-data conflict"),
        (psm.Normal(3, 0.02), "strong prior or weak likelihood"),
    ],
)
def test_diagnoses(prior, diagnosis):
    assert normal_mean(prior).prior_sensitivity().loc["Intercept", "diagnosis"] == diagnosis


def test_weights_that_cannot_be_trusted_are_reported(vague):
    values = vague.posterior.values.copy()
    values[..., 0] += 30 * np.random.default_rng(1).standard_cauchy(values.shape[:2])
    table = psm.Fit(vague.model, replace(vague.posterior, values=values)).prior_sensitivity()
    assert set(table.diagnosis) == {"unreliable"}
    assert "prior_sweep()" in table.attrs["notes"][0]


def test_sweep_equals_the_conjugate_posteriors(vague):
    sweep = vague.prior_sweep({sd: {"Intercept": psm.Normal(0, sd)} for sd in (0.2, 1)})
    found = sweep.summary().query("parameter == 'Intercept'")
    from_data = ROWS / sweep.summary().query("parameter == 'sigma'")["mean"].to_numpy() ** 2
    precisions = from_data + 1 / np.array([0.2, 1]) ** 2
    assert list(found.prior) == list(sweep.fits) == [0.2, 1]
    assert (abs(found["mean"] - 3 * from_data / precisions) < 4 * found.mcse_mean).all()
    np.testing.assert_allclose(found.sd, precisions**-0.5, rtol=0.06)
    assert found.ok.all()
    assert "Intercept" in str(sweep)


def test_sweep_for_every_family(family_fit):
    sweep = family_fit.prior_sweep({"pinned": {"x": psm.Normal(0.2, 0.001)}})
    assert sweep.fits["pinned"].summary().loc["x", "mean"] == pytest.approx(0.2, abs=0.001)


def test_one_failed_fit_loses_no_other(vague, monkeypatch):
    fit = psm.Regression.fit

    def fail_when_tight(model, *arguments, **options):
        if model.priors.by_label["Intercept"] == psm.Normal(0, 0.1):
            raise psm.StanError("A chain failed.")
        return fit(model, *arguments, **options)

    monkeypatch.setattr(psm.Regression, "fit", fail_when_tight)
    tight = {"tight": {"*": psm.Normal(0, 0.1)}}
    sweep = vague.prior_sweep({**tight, "same": {}})
    assert (list(sweep.fits), list(sweep.failures)) == (["same"], ["tight"])
    assert "tight: no fit. A chain failed." in str(sweep)
    with pytest.raises(psm.StanError):
        vague.prior_sweep(tight)


@pytest.mark.parametrize(
    ("priors", "message"),
    [({}, "by name"), ({"*": psm.Normal(0, 1)}, "by name"), ({"a": {"slope": psm.Normal(0, 1)}}, "slope")],
)
def test_bad_sweeps(vague, priors, message):
    with pytest.raises(psm.ModelError, match=message):
        vague.prior_sweep(priors)
