"""Checks, effects, contrasts and the predictive plot, on tables simulated from each family."""

import numpy as np
import pytest

import pystanmodels as psm


def test_the_true_model_passes_its_checks(family_fit):
    for check in (family_fit.ppc("mean", draws=500), family_fit.ppc(np.std, by="f", draws=200)):
        assert np.all(check.p_greater + check.p_equal > 0.002)
        assert np.all(check.p_greater < 0.998)


def test_the_effect_rises_with_x(family_fit):
    table = family_fit.effect("x").table
    if family_fit.model.response.kind == "ordinal":
        np.testing.assert_allclose(table["mean"].groupby(level="x").sum(), 1)
        table = table.loc["top"]
    assert table["lower"].iloc[-1] > table["upper"].iloc[0]
    if "mle" in table:
        assert table["mle"].between(table["lower"], table["upper"]).all()


def test_the_contrast_is_the_difference_of_predictions(family_fit):
    data = family_fit.model.data.head(20)
    first, second = (family_fit.predict_draws(data.assign(f=level)).mean(axis=1) for level in "cb")
    draws = family_fit.contrast({"f": "c"}, {"f": "b"}, new=data).draws()
    np.testing.assert_allclose(draws, (first - second).reshape(draws.shape), atol=1e-10)
    assert (draws.iloc[:, -1] > 0).mean() > 0.9


def test_the_predictive_plot_suits_the_response(family_fit):
    subject = {"continuous": "the distribution of y", "binary": "calibration of y"}
    figure = family_fit.plot.predictive()
    assert subject.get(family_fit.model.response.kind, "how often y") in figure.get_suptitle()
    assert figure.png().startswith(b"\x89PNG")


@pytest.mark.stan
def test_the_wrong_model_fails_its_check(fit_family):
    check = psm.fit("y ~ x + f", fit_family("zero_inflated_poisson").model.data, "poisson", seed=1).ppc(
        "zeros"
    )
    assert check.p_greater + check.p_equal == 0
