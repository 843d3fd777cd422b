import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pystanmodels import progress
from pystanmodels.engine import laplace, log_density, sample
from pystanmodels.errors import StanError

pytestmark = pytest.mark.stan


@pytest.fixture
def run(program, data):
    def run(changes=(), **options):
        defaults = {"chains": 2, "iter_sampling": 20, "iter_warmup": 100, "seed": 1}
        return sample(program, data | dict(changes), **defaults | options)

    return run


def test_draws_follow_the_known_posterior(run):
    chains = run(chains=4, iter_sampling=1000)
    mu = chains.variables["mu"]
    # Four standard errors, were only a quarter of the draws effective.
    assert mu.mean() == pytest.approx(3, abs=4 / np.sqrt(1000))
    assert mu.std() == pytest.approx(1, abs=4 / np.sqrt(2000))
    assert {name: (array.shape, array.dtype.kind) for name, array in chains.stats.items()} == {
        name: ((4, 1000), kind)
        for kind, names in [
            ("f", ["lp", "acceptance_rate", "step_size", "energy"]),
            ("i", ["tree_depth", "n_steps"]),
            ("b", ["diverging", "reached_max_treedepth"]),
        ]
        for name in names
    }


def test_the_seed_alone_decides_the_draws(run):
    mu = run(chains=3, parallel_chains=1).variables["mu"]
    np.testing.assert_array_equal(run(chains=3, parallel_chains=3).variables["mu"], mu)
    assert len({*mu[:, 0], *run(seed=2**32 - 1).variables["mu"][:, 0]}) == 5


def test_threads_can_fit_at_once(run):
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda seed: run(seed=seed).variables["mu"], range(8)))
    np.testing.assert_array_equal(together, [run(seed=seed).variables["mu"] for seed in range(8)])


def test_a_chain_can_have_threads(run, monkeypatch):
    monkeypatch.setenv("STAN_NUM_THREADS", "7")
    np.testing.assert_allclose(run(threads_per_chain=2).variables["mu"], run().variables["mu"])


def test_data_makes_the_round_trip(run):
    table = np.array([[1e9 + 0.1, np.nan], [np.inf, -np.inf], [1e-300, 1 / 3]]).T
    variables = run({"rows": 2, "columns": 3, "table": table}, sig_figs=17).variables
    np.testing.assert_array_equal(variables["table_copy"][1, -1], table)
    np.testing.assert_array_equal(variables["pair_copy:2"][0, 0], [2, 3])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_and_unwanted_variables_are_absent(run, shape):
    changes = {"rows": shape[0], "columns": shape[1], "table": np.empty(shape)}
    assert list(run(changes, keep={"mu", "table_copy"}).variables) == ["mu"]


@pytest.mark.parametrize(
    ("inits", "expected"), [([{"mu": 5}, {"mu": 6}], [5, 6]), ({"mu": 7}, [7, 7]), (0, [0, 0])], ids=str
)
def test_chains_start_where_they_are_told(run, inits, expected):
    np.testing.assert_array_equal(run(inits=inits, fixed_param=True).variables["mu"][:, -1], expected)


def test_options_reach_the_sampler(run):
    stats = run(thin=3, adapt_engaged=False, iter_warmup=0, step_size=0.001, max_treedepth=2).stats
    np.testing.assert_array_equal(stats["step_size"], np.full((2, 7), 0.001))
    assert stats["tree_depth"].max() == 2
    assert stats["reached_max_treedepth"].any()
    assert run(adapt_engaged=False, step_size=1000, metric="unit_e").stats["diverging"].any()
    steps = [run(adapt_delta=delta, metric="dense_e").stats["step_size"].mean() for delta in (0.99, 0.5)]
    assert steps[0] < steps[1]


def test_a_fit_is_quiet_and_leaves_the_process_alone(run, capfd):
    run()
    capfd.readouterr()
    before = dict(os.environ), os.getcwd()  # noqa: PTH109
    run()
    assert (dict(os.environ), os.getcwd()) == before  # noqa: PTH109
    assert capfd.readouterr() == ("", "")


def test_progress_can_be_asked_for(run, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    run(show_progress=True)
    assert "Sampling: " in capsys.readouterr().err


def test_a_missing_variable_is_named(program, data):
    del data["y"]
    with pytest.raises(StanError, match=r"normal_mean\.stan needs the variable 'y'"):
        sample(program, data, chains=2, iter_sampling=10, seed=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"N": -1}, "N is -1, but must be greater than or equal to 0"),
        ({"N": 3}, "mismatch in dimension.*name=y"),
        ({"y": [1, 2, 3, np.nan]}, "Random variable.* is -?nan"),
        ({"pick": 5}, "index 5 out of range"),
    ],
    ids=str,
)
def test_failures_carry_stans_message(run, changes, message):
    with pytest.raises(StanError, match=f"(?s)Chain . of normal_mean.stan failed.*{message}"):
        run(changes)


def test_a_timeout_stops_the_chains(run):
    with pytest.raises(StanError, match="timeout"):
        run(iter_warmup=2_000_000_000, timeout=0.1)


def test_log_density_matches_the_closed_form(program, data):
    points = np.random.default_rng(1).normal(size=(5, 2))
    mu, log_rate = points.T
    lp, gradient = log_density(program, data, points)
    expected = -((data["y"] - mu[:, None]) ** 2).sum(1) / 8 + 30 * log_rate - 10 * np.exp(log_rate)
    np.testing.assert_allclose(lp, expected, rtol=1e-13)
    np.testing.assert_allclose(gradient, np.c_[3 - mu, 30 - 10 * np.exp(log_rate)], rtol=1e-13)


@pytest.mark.parametrize("init", [{"mu": 0, "rate": 1}, {"mu": 3 + 1e-9, "rate": 3}], ids=["far", "at mode"])
def test_laplace_is_the_normal_at_the_mode(program, data, init):
    chains = laplace(program, data, init=init, draws=4001, seed=1, keep=["mu", "rate"], sig_figs=15)
    points = np.c_[chains.variables["mu"][0], np.log(chains.variables["rate"][0])]
    z = (points - [3, np.log(3)]) * [1, np.sqrt(30)]
    assert len(np.unique(z[:, 0])) == 4001
    np.testing.assert_allclose(z.mean(0), 0, atol=4 / np.sqrt(4001))
    np.testing.assert_allclose(z.std(0), 1, atol=4 / np.sqrt(8002))
    np.testing.assert_allclose(chains.stats["log_q"][0], -(z**2).sum(1) / 2, atol=0.01)
    np.testing.assert_allclose(chains.stats["log_p"][0], log_density(program, data, points)[0])


def test_laplace_does_not_depend_on_the_cores(program, data, monkeypatch):
    draws = []
    for cores in "12":
        monkeypatch.setenv("PYSTANMODELS_CORES", cores)
        draws.append(laplace(program, data, init={"mu": 0}, draws=3, seed=1).variables["mu"])
    np.testing.assert_array_equal(*draws)
