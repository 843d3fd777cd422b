from dataclasses import replace

import matplotlib
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from simulation import simulate

import pystanmodels as psm
from pystanmodels.results.plots import canvas, parameters

pytestmark = pytest.mark.stan
X, LEVEL = "$x^$ in $/kg", r"_$\b$"  # neither is valid mathtext
NEW = {X: [0, 1], "f": LEVEL + "a", "n": 5, "g": LEVEL + "g00"}


@pytest.fixture(scope="module")
def fit():
    data = simulate("binomial", rows=48, groups=6).data.rename(columns={"x": X, "y": "$y_$"})
    data = data.assign(f=LEVEL + data.f, g=LEVEL + data.g)
    return psm.fit(f"`$y_$` ~ `{X}` + f + (1 | g)", data, "binomial", trials="n", draws=500, seed=1)


@pytest.fixture(scope="module")
def coins():
    return psm.CoinHierarchy([3, 4], [15, 5]).fit(seed=1)


def texts(figure):
    return [own.get_text().replace(r"\$", "$").replace("\n", "") for own in figure.findobj(Text)]


PLOTS = {
    **{
        name: (lambda fit, name=name: getattr(fit.plot, name)([X, "Intercept"]), X)
        for name in ("trace", "rank", "autocorrelation", "ess", "pairs", "areas", "forest", "ecdf")
    },
    **{
        name: (lambda fit, name=name: getattr(fit.plot, name)(), shown)
        for shown, names in {
            LEVEL: ("prior_posterior", "caterpillar", "shrinkage"),
            "$y_$": ("density", "rootogram", "calibration", "intervals"),
        }.items()
        for name in names
    },
    "intervals by": (lambda fit: fit.plot.intervals("f"), LEVEL),
    "prediction": (lambda fit: fit.plot.prediction(NEW, "response"), X),
    "ecdf of predictions": (lambda fit: fit.plot.ecdf(new=NEW, labels=[LEVEL, "other"]), LEVEL),
    "check": (lambda fit: fit.ppc("share", by="f").plot(), LEVEL),
    "curve": (lambda fit: fit.effect(X).plot(), X),
    "levels": (lambda fit: fit.effect("f").plot(), LEVEL),
    "contrast": (lambda fit: fit.contrast({X: 1}, {X: 0}).plot(), X),
}


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_shows_names_as_typed_and_leaves_no_trace(name, fit):
    plot, shown = PLOTS[name]
    style, open_figures = matplotlib.rcParams.copy(), pyplot.get_fignums()
    figure = plot(fit)
    assert figure.png().startswith(b"\x89PNG")
    assert all(axes.has_data() for axes in figure.axes)
    assert any(shown.replace(" ", "") in text.replace(" ", "") for text in texts(figure))
    assert (matplotlib.rcParams, pyplot.get_fignums()) == (style, open_figures)


def test_jupyter_shows_a_figure_once_with_or_without_pyplot():
    start = "import pystanmodels as psm\nprior = psm.CoinHierarchy([3], [15]).sample_prior(draws=50)"
    inline = "%matplotlib inline"
    cells = [start, "prior.plot.pairs()", inline, "prior.plot.areas()", "_ = prior.plot.areas()"]
    cells.append("prior.plot.areas().show()")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(notebook).execute()
    images = [sum("image/png" in own.get("data", {}) for own in cell.outputs) for cell in notebook.cells]
    assert images == [0, 1, 0, 1, 0, 1]


def test_the_forest_keeps_every_interval_visible():
    rng = np.random.default_rng(1)
    draws = {f"b{k}": scale * rng.normal(2, 1, (2, 500)) for k, scale in enumerate(np.logspace(-3, 3, 30))}
    axes = parameters.forest(draws, 0.95, title="").axes[0]
    widths = [np.ptp(line.get_xdata()) for line in axes.lines if line.get_linewidth() == 1.2]
    assert len(widths) == 30
    assert min(widths) > 0.3 * np.ptp(axes.get_xlim())


def test_the_forest_draws_each_interval_beside_its_name(coins):
    axes, draws = coins.plot.forest(prob=0.9).axes[0], coins.draws()
    lines = {line.get_ydata()[0]: line.get_xdata() for line in axes.lines if line.get_linewidth() == 1.2}
    for height, label in zip(axes.get_yticks(), axes.get_yticklabels(), strict=True):
        np.testing.assert_allclose(lines[height], draws[label.get_text()].quantile([0.05, 0.95]))


def test_the_mle_is_drawn_beside_the_posterior(fit_family):
    fit = fit_family("bernoulli")
    (points,) = [line for line in fit.plot.mle().axes[0].lines if line.get_marker() == "D"]
    np.testing.assert_allclose(points.get_xdata(), fit.compare_mle()["mle"])


def test_shrinkage_runs_from_the_raw_share_to_the_posterior(coins):
    raw, pooled, _ = coins.plot.shrinkage().axes[0].lines
    np.testing.assert_allclose(raw.get_xdata(), [0.8, 0.2])
    np.testing.assert_allclose(
        pooled.get_xdata(), coins.draws()[["theta[2]", "theta[1]"]].median(), atol=0.02
    )


def test_calibration_shows_a_reversed_model(fit_family):
    fit = fit_family("bernoulli")
    reversed_fit = psm.Fit(fit.model, replace(fit.posterior, values=-fit.posterior.values))
    slopes = [
        np.polyfit(*own.plot.calibration().axes[0].lines[-1].get_data(), 1)[0] for own in (fit, reversed_fit)
    ]
    assert slopes == pytest.approx([1, -1], abs=0.15)


@pytest.mark.parametrize("scale", [1, 100])
def test_the_rootogram_counts_every_observation(scale):
    data = pd.DataFrame({"y": np.array([0, 1, 1, 4]) * scale, "x": [1, 2, 3, 5], "w": [5, 1, 2, 3]})
    prior = psm.Regression("y ~ x", data, "poisson", weights="w").sample_prior(draws=20, seed=1)
    heights = [bar.get_height() for bar in prior.plot.rootogram().axes[0].patches]
    assert [height for height in heights if height] == [5, 3, 3]


def test_a_density_says_what_it_leaves_out():
    data = pd.DataFrame({"y": [*np.sin(np.arange(299)), 40], "x": np.arange(300)})
    assert "leaves out 1 far out" in psm.fit("y ~ x", data, seed=1).plot.density().axes[0].get_xlabel()


def test_divergences_are_marked(coins):
    diverging = np.zeros((4, 1000), dtype=bool)
    diverging[2, 7] = True
    fit = psm.Fit(coins.model, replace(coins.posterior, stats={"diverging": diverging}))
    figure = fit.plot.pairs(["omega", "theta[1]"])
    marked = np.ma.masked_invalid(figure.axes[1].collections[-1].get_offsets()).compressed()
    np.testing.assert_allclose(marked, fit.posterior.values[2, 7, :2])
    assert "divergences" in fit.plot.trace("omega").get_suptitle()


@pytest.mark.parametrize(
    ("names", "count"),
    [(None, 5), ("f", 2), ("Intercept|g", 6), ("*|g*", 7), (["Intercept", "Intercept"], 1)],
)
def test_parameters_are_chosen_by_label_name_or_pattern(fit, names, count):
    assert len(fit.plot.ess(names).axes[0].get_yticks()) == count


def test_a_title_says_when_parameters_are_left_out():
    prior = psm.CoinHierarchy([3] * 9, [15] * 9).sample_prior(draws=10, seed=1)
    assert "the first 6 of 10" in prior.plot.pairs().get_suptitle()


@pytest.mark.parametrize("values", [[3.0] * 5, [0, 1, 1, 4], np.arange(16) / 15, 1e9 + np.arange(500) / 7])
def test_a_histogram_holds_all_its_values_off_its_edges(values):
    stairs = canvas.histogram(canvas.panels()[1][0], np.array(values)).get_data()
    assert np.histogram(values, stairs.edges)[0].sum() == len(values)
    assert np.abs(np.subtract.outer(values, stairs.edges)).min() > 0.03


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda plot: plot.trace("omgea"), "No parameter matches 'omgea'"),
        (lambda plot: plot.trace([]), "no parameter to plot"),
        (lambda plot: plot.pairs("omega"), "takes 2 to 6"),
        (lambda plot: plot.forest(prob=95), "prob must be"),
        (lambda plot: plot.autocorrelation(lags=0), "lags must be"),
        (lambda plot: plot.caterpillar("mint"), "no effects by 'mint'"),
        (lambda plot: plot.mle(), "only a regression"),
        (lambda plot: plot.prediction({"coin": [1] * 9, "flips": 3}), "at most 8 rows"),
        (lambda plot: plot.prediction({"coin": [1, 2], "flips": 3}, labels=["a"]), "labels needs"),
    ],
)
def test_bad_arguments_are_named(coins, call, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        call(coins.plot)
