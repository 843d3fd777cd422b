import json
import pickle
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats
from simulation import simulate

import pystanmodels as psm
from pystanmodels import engine
from pystanmodels.engine.toolchain import ensure_toolchain

pytestmark = pytest.mark.stan

SOURCE = Path(__file__).parent / "fixtures" / "eight_schools.stan"
Y, SIGMA = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
DATA = {"J": 8, "y": Y, "sigma": SIGMA}
NAMED = {"observed": "y", "log_likelihood": "log_lik", "replicates": "y_rep", "log_prior": "lprior"}


@pytest.fixture(scope="module")
def schools():
    return psm.StanProgram(SOURCE, DATA, **NAMED, labels={"theta": "ABCDEFGH"}).fit(seed=1, adapt_delta=0.95)


@pytest.fixture(scope="module")
def grid():
    """mu, tau, their prior mass, and each school's density with its own effect integrated out."""
    mu, share = np.meshgrid(np.linspace(-25, 30, 221), (np.arange(1000) + 0.5) / 1000)
    tau = stats.halfcauchy(scale=5).ppf(share)
    return (
        mu,
        tau,
        stats.norm.pdf(mu, 0, 5),
        stats.norm.pdf(Y, mu[..., None], np.hypot(SIGMA, tau[..., None])),
    )


def test_eight_schools_match_quadrature(schools, grid):
    mu, tau, prior, density = grid
    weights = prior * density.prod(axis=-1)
    exact = {"mu": mu, "tau": tau}
    for school, y, sigma in zip("ABCDEFGH", Y, SIGMA, strict=True):
        exact[f"theta[{school}]"] = mu + (y - mu) * tau**2 / (tau**2 + sigma**2)
    means = pd.Series({name: np.average(value, weights=weights) for name, value in exact.items()})
    summary = schools.summary().loc[means.index]
    assert (abs(summary["mean"] - means) < 4 * summary["mcse_mean"]).all()
    for name in ("mu", "tau"):
        squares = (schools.draws()[name] - means[name]) ** 2
        variance = np.average((exact[name] - means[name]) ** 2, weights=weights)
        assert abs(squares.mean() - variance) < 4 * squares.std() / np.sqrt(summary["ess_tail"][name])
    assert schools.diagnose().ok
    assert [variable.name for variable in schools.posterior.variables] == ["mu", "tau", "z", "theta"]


def test_loo_matches_exact_leave_one_out(schools, grid):
    _, _, prior, density = grid
    joint = (prior * density.prod(axis=-1))[..., None]
    without = joint / np.maximum(density, 1e-300)
    assert schools.loo().elpd == pytest.approx(np.log(joint.sum() / without.sum(axis=(0, 1))).sum(), abs=0.25)


def test_named_variables_stay_with_their_draws(schools):
    draws = schools.draws()
    theta = draws.filter(like="theta").to_numpy()
    np.testing.assert_allclose(schools.log_likelihood(), stats.norm.logpdf(Y, theta, SIGMA))
    log_prior = stats.norm.logpdf(draws.mu, 0, 5) + stats.cauchy.logpdf(draws.tau, 0, 5)
    np.testing.assert_allclose(schools.idata["log_prior"]["log_prior"].values.ravel(), log_prior)
    replicates = schools.predict_draws(kind="response")
    assert stats.kstest(((replicates - theta) / SIGMA).ravel(), "norm").pvalue > 0.001
    assert schools.ppc("max").p_greater == np.mean(replicates.max(axis=1) > 28)
    assert schools.predict_draws(kind="response", draws=10).shape == (10, 8)


def test_plots_and_the_report_work(schools, tmp_path):
    assert schools.plot.trace(["mu", "tau"]).axes
    page = schools.report(tmp_path / "schools.html").read_text(encoding="utf-8")
    assert "theta[A]" in page
    assert "cauchy_lpdf" in page


def test_a_saved_fit_needs_neither_stan_nor_the_file(schools, tmp_path, monkeypatch):
    path = schools.save(tmp_path / "schools.nc")
    with monkeypatch.context() as bare:
        bare.setenv("PYSTANMODELS_CACHE", str(tmp_path / "cache"))
        bare.setenv("CMDSTAN", str(tmp_path / "none"))
        for restored in (psm.load(path), pickle.loads(pickle.dumps(schools))):
            assert str(restored) == str(schools)
            assert str(restored.model) == str(schools.model)
            assert restored.loo().elpd == schools.loo().elpd
        assert not (tmp_path / "cache").exists()
    assert_frame_equal(psm.load(path).model.fit(seed=1, adapt_delta=0.95).draws(), schools.draws())


def test_the_model_is_not_changed_by_later_edits_and_keeps_only_its_own_data(tmp_path):
    source, y = Path(shutil.copy(SOURCE, tmp_path)), Y.copy()
    model = psm.StanProgram(source, {"J": 8.0, "y": y, "sigma": tuple(SIGMA), "names": ["private"]})
    source.write_text("broken")
    y[:] = 0
    program, data = model.export(tmp_path / "out")
    assert program.read_text() == SOURCE.read_text()
    assert json.loads(data.read_text()) == {"J": 8, "y": Y.tolist(), "sigma": SIGMA.tolist()}
    assert isinstance(json.loads(data.read_text())["J"], int)
    assert psm.StanProgram(program, data).state() == model.state()


def test_includes_tuples_and_matrices_survive_a_file(tmp_path):
    source, table = Path(__file__).parent / "engine/programs/normal_mean.stan", [[1, 2, np.inf], [4, 5, 6]]
    data = {"N": 2, "y": [1, 5], "rows": 2, "columns": 3, "table": table, "pair": (1, [2, 3]), "pick": 1}
    fit = psm.StanProgram(source, data, keep=["pair_copy"]).fit(seed=1)
    loaded = psm.load(fit.save(tmp_path / "fit.nc"))
    assert list(loaded.draws()) == ["mu", "rate", "pair_copy:1", "pair_copy:2[1]", "pair_copy:2[2]"]
    assert loaded.model.state() == fit.model.state()
    assert loaded.model.stan_data()["table"].tolist() == table
    assert "#include" not in str(loaded.model)


def test_analyses_that_need_more_say_what(schools):
    plain = psm.Fit(psm.StanProgram(SOURCE, DATA), schools.posterior)
    observed = psm.Fit(psm.StanProgram(SOURCE, DATA, observed="y"), schools.posterior)
    needs = {
        'observed="y"': plain.loo,
        'log_likelihood="': observed.loo,
        'replicates="': observed.ppc,
        'log_prior="': observed.prior_sensitivity,
        'kind="response"': schools.predict,
        "cannot predict new rows": lambda: schools.predict({"sigma": [1]}, "response"),
        "no separate prior": schools.model.sample_prior,
    }
    for message, analysis in needs.items():
        with pytest.raises(psm.ModelError, match=message):
            analysis()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"J": 8}, {}, "eight_schools.stan needs y, sigma, which the data lacks. It has J"),
        (DATA | {"J": 8.5}, {}, "J is declared int, but holds 8.5"),
        (DATA | {"J": np.nan}, {}, "J is declared int, but holds nan"),
        (DATA | {"y": Y[:, None]}, {}, r"y is declared with 1 dimension, .* shape \(8, 1\)"),
        (DATA | {"y": ["a"] * 8}, {}, "'y' holds 'a'"),
        (DATA | {"J": 9}, {}, "variable name=y"),
        (DATA | {"sigma": -SIGMA}, {}, r"sigma\[1\] is -15"),
        ("absent.json", {}, "Cannot read absent.json"),
        ([8], {}, "must be a dict"),
        (DATA, {"log_likelihood": "loglik"}, "cannot be 'loglik'. The choices are .*'log_lik'"),
        (DATA, {"replicates": "y_rep"}, "needs the response too"),
        (DATA, {"observed": "y", "replicates": "lprior"}, "must have 8 values, but lprior has 1"),
        (DATA, {"labels": {"theta": "AB"}}, "a distinct label to each"),
    ],
)
def test_mistakes_in_data_and_names_are_explained(data, options, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        psm.StanProgram(SOURCE, data, **options).fit(chains=1, seed=1)


def test_a_mistake_in_the_program_is_shown_at_once_with_its_line(tmp_path):
    source = tmp_path / "my model.stan"
    with pytest.raises(psm.StanError, match="Cannot read the Stan file"):
        psm.StanProgram(source)
    source.write_text("parameters {\n  real mu;\n}\nmodel {\n  nu ~ normal(0, 1);\n}\n")
    with pytest.raises(psm.StanError, match=r"(?s)my model\.stan.*line 5.*nu"):
        psm.StanProgram(source)
    with pytest.raises(psm.ModelError, match=r"must name a \.stan file"):
        psm.StanProgram(source.read_text())


def test_an_exported_model_gives_the_same_posterior_under_plain_cmdstan(tmp_path):
    made, toolchain = simulate("bernoulli"), ensure_toolchain()
    # With priors of the user's own, Stan's theta is the coefficients as reported.
    fit = psm.fit(made.formula, made.data, "bernoulli", priors={"*": psm.Normal(0, 2)}, seed=1)
    program, data = fit.model.export(tmp_path)

    def as_read(source):
        command = [
            toolchain.stanc,
            "--include-paths=.",
            "--auto-format",
            "--canonicalize=includes",
            source.name,
        ]
        return subprocess.check_output(command, cwd=source.parent, text=True).split()

    # Stan reads it as the very program that the cache has compiled, so that executable stands for it.
    assert as_read(program) == as_read(fit.model.source)
    subprocess.run(
        [
            engine.compile_program(fit.model.source),
            *f"sample num_samples=4000 random seed=2 data file={data.name}".split(),
        ],
        cwd=tmp_path,
        env=toolchain.run_environment(),
        check=True,
        stdout=subprocess.DEVNULL,
    )
    plain, ours = pd.read_csv(tmp_path / "output.csv", comment="#").filter(like="theta."), fit.summary()
    assert (abs(plain.mean().to_numpy() - ours["mean"]) < 4 * np.sqrt(2 / 3000) * ours["sd"]).all()
    np.testing.assert_allclose(plain.std(), ours["sd"], rtol=0.08)
