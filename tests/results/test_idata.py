import arviz as az
import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats
from simulation import simulate

import pystanmodels as psm
from pystanmodels.results import idata

pytestmark = pytest.mark.stan
LIGHT = {"posterior", "sample_stats", "log_prior", "observed_data"}


@pytest.fixture(scope="module")
def fit():
    data = simulate("poisson", rows=40).data.rename(columns={"x": "km/h"})
    data["w"] = np.resize([1, 3, 0, 2], 40)
    return psm.fit("y ~ `km/h` + (1 | f)", data, "poisson", weights="w", seed=1)


def test_arviz_agrees_with_the_summary(fit):
    theirs, ours = az.summary(fit.idata, round_to="none"), fit.summary(effects=True)
    assert theirs.index.tolist() == [idata.tree_name(label) for label in ours.index]
    np.testing.assert_allclose(theirs[["mean", "ess_bulk"]], ours[["mean", "ess_bulk"]], rtol=1e-6)


def test_a_weighted_row_is_repeated(fit):
    data, tree = fit.model.data, fit.idata
    rows = np.repeat(np.arange(40), data.w)
    np.testing.assert_array_equal(tree["constant_data"]["data_row"], rows)
    np.testing.assert_array_equal(tree["observed_data"]["y"], data.y.iloc[rows])
    expected = stats.poisson.logpmf(data.y.to_numpy()[rows], fit.predict_draws()[:, rows])
    np.testing.assert_allclose(tree["log_likelihood"]["y"].values.reshape(4000, -1), expected)


@pytest.mark.filterwarnings("ignore::UserWarning:arviz", "ignore::FutureWarning:arviz")
def test_arviz_takes_the_tree(fit):
    assert az.loo(fit.idata).elpd == pytest.approx(fit.loo().elpd, abs=0.1)
    assert "Intercept" in az.psense_summary(fit.idata).index
    figure = az.plot_ppc_rootogram(fit.idata).get_viz("figure")
    pyplot.close(figure)
    assert figure.axes[0].has_data()


def test_large_groups_are_left_out_on_request_and_above_the_limit(fit, monkeypatch):
    light = idata.as_datatree(fit.model, fit.posterior, pointwise=False)
    monkeypatch.setattr(idata, "MAX_POINTWISE_CELLS", 1000)
    assert light.identical(idata.as_datatree(fit.model, fit.posterior))
    assert set(light.children) == LIGHT | {"constant_data"}
    np.testing.assert_array_equal(light["constant_data"]["weights"], fit.model.data.w)


def test_editing_the_tree_leaves_the_fit_alone(fit):
    before, tree = fit.posterior.stats["energy"].copy(), idata.as_datatree(fit.model, fit.posterior)
    tree["posterior"]["Intercept"].values[:] = 0
    tree["sample_stats"]["energy"].values[:] = 0
    assert fit.draws()["Intercept"].std() > 0
    np.testing.assert_array_equal(fit.posterior.stats["energy"], before)


def test_draws_of_the_prior_have_the_priors_groups():
    tree = psm.CoinHierarchy([3, 4], [15, 5], names=["a/b", "c"]).sample_prior(draws=10, seed=1).idata
    assert set(tree.children) == {"prior", "prior_predictive", "observed_data", "constant_data"}
    assert tree["prior"]["theta"].coords["coin"].values.tolist() == ["a/b", "c"]
