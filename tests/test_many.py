import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit

import pystanmodels as psm
from pystanmodels import batch
from pystanmodels.engine.toolchain import ensure_toolchain

pytestmark = pytest.mark.stan

SLOPES = {"east": -1.5, "north": 0.0, "south": 0.5, "west": 1.5}
LOGISTIC = {"by": "region", "family": "bernoulli", "seed": 1}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"region": np.tile(list(SLOPES), 200), "x": rng.normal(size=800)})
    return table.assign(y=rng.random(800) < expit(table.region.map(SLOPES) * table.x))


@pytest.fixture(scope="module")
def fits(table):
    return psm.fit_many("y ~ x", table, **LOGISTIC)


def assert_same_draws(found, expected):
    assert len(found)
    for name in found:
        assert_frame_equal(found[name].draws(), expected[name].draws(), check_exact=True)


def test_each_group_gets_the_fit_that_it_would_get_alone(table, fits):
    summary = fits.summary()
    assert summary.index.names == ["region", "parameter"]
    assert summary["ok"].all()
    slopes = summary.xs("x", level="parameter")
    assert (abs(slopes["mean"] - pd.Series(SLOPES)) < 3.5 * slopes["sd"]).all()
    assert len({fit.posterior.seed for fit in fits.values()}) == 4
    alone = psm.fit("y ~ x", table[table.region == "west"], "bernoulli", seed=fits["west"].posterior.seed)
    assert_frame_equal(summary.loc["west"].drop(columns="ok").rename_axis(None), alone.summary())
    assert str(fits) == "4 models, seed 1: 4 passed their checks, 0 failed them, 0 gave no fit."
    assert_same_draws(pickle.loads(pickle.dumps(fits)), fits)


def test_draws_depend_on_the_name_and_not_on_the_others_or_the_executor(table, fits, monkeypatch):
    models = {name: fits[name].model for name in ("west", "east")}
    with ThreadPoolExecutor(2) as threads:
        assert_same_draws(psm.fit_many(models, executor=threads, seed=1), fits)
    monkeypatch.setattr(batch, "_WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr(batch, "usable_cores", lambda: 2)
    assert_same_draws(psm.fit_many("y ~ .", table, **LOGISTIC), fits)


def test_a_function_makes_each_model_and_several_columns_name_a_group(table):
    def coin(rows):
        return psm.CoinHierarchy([rows.y.sum()], [len(rows)])

    halves = table[table.region == "west"].assign(high=table.x > 0).set_axis([0] * 200)
    fits = psm.fit_many(coin, halves, by=["region", "high"], seed=1)
    assert list(fits) == [("west", False), ("west", True)]
    means = fits.summary().xs("theta[1]", level="parameter")["mean"]
    np.testing.assert_allclose(means, halves.groupby("high").y.mean(), atol=0.03)
    assert fits.diagnose().index.names == ["region", "high"]


def test_a_failed_group_is_reported_and_loses_no_other(table, fits):
    broken = table[table.region < "south"].assign(x=table.x.mask(table.index == 1))
    with pytest.warns(UserWarning, match=r"1 of 2 models gave no fit.*\n- north: Column 'x' has a missing"):
        found = psm.fit_many("y ~ x", broken, **LOGISTIC)
    assert list(found) == ["east"]
    assert_same_draws(found, fits)
    assert isinstance(found.failures["north"].error, psm.DataError)
    assert found.diagnose()["ok"].to_dict() == {"east": True, "north": False}
    assert "missing value in row 1" in found.diagnose().loc["north", "error"]
    with pytest.raises(KeyError, match="has no fit"):
        found["north"]


def test_fits_that_fail_their_checks_are_kept_and_marked_with_one_warning(fits):
    with pytest.warns(psm.ConvergenceWarning, match=r"2 of 2 failed their checks \(0, 1\)") as caught:
        short = psm.fit_many([fits["east"].model] * 2, draws=20, seed=1)
    assert len(caught) == 1
    assert not short.summary()["ok"].any()
    assert short.diagnose()["notes"].str.contains("too few effective draws").all()
    assert not short[0].draws().equals(short[1].draws())


def test_groups_with_different_reference_levels_are_pointed_out(table):
    two = table[table.region < "south"].assign(f=np.repeat(["a", "b", "c", "c"], 100))
    with pytest.warns(UserWarning, match="f from different levels.*'a' in 'east'; 'b' in 'north'"):
        psm.fit_many("y ~ f", two[(two.region == "east") | (two.f != "a")], **LOGISTIC)


def test_mistakes_are_errors(table):
    mistakes = {
        "both data and by": lambda: psm.fit_many("y ~ x", table),
        "or give models alone": lambda: psm.fit_many([], table, by="region"),
        "no models": lambda: psm.fit_many([]),
        "Expected a model": lambda: psm.fit_many(["y ~ x"]),
        "regoin": lambda: psm.fit_many("y ~ x", table, by="regoin"),
        "It names the group": lambda: psm.fit_many("y ~ x", table.replace({"east": None}), by="region"),
        "No model could be fitted. For east: .*'z'": lambda: psm.fit_many("y ~ z", table, **LOGISTIC),
        "Unknown sampler option 'drwas'": lambda: psm.fit_many("y ~ x", table, **LOGISTIC, drwas=5),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(psm.PyStanModelsError, match=message):
            mistake()


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_dask_gives_the_same_draws_though_a_worker_is_killed_mid_run(client, table, fits, tmp_path):
    def model(rows):
        if rows.region.iloc[0] == "north" and not (tmp_path / "busy").exists():
            (tmp_path / "pid").write_text(str(os.getpid()))
            (tmp_path / "busy").touch()
            time.sleep(120)
        return psm.Regression("y ~ x", rows, "bernoulli")

    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(psm.fit_many, model, table, by="region", seed=1, executor=client.get_executor())
        while not ((tmp_path / "busy").exists() or run.done()):
            time.sleep(0.05)
        pid = int((tmp_path / "pid").read_text())
        assert pid != os.getpid()
        psutil.Process(pid).kill()
        found = run.result()
    assert list(found) == list(SLOPES)
    assert_same_draws(found, fits)


def test_dask_brings_back_warnings_and_runs_equal_jobs_each(client, fits):
    with pytest.warns(psm.ConvergenceWarning, match="1 of 1 failed their checks"):
        psm.fit_many([fits["east"].model], draws=20, seed=1, executor=client.get_executor())
    assert len(set(batch.run_jobs(os.urandom, [16] * 4, executor=client.get_executor(), description=""))) == 4


def test_dask_workers_with_an_empty_cache_compile_a_program_they_have_no_file_of(client, tmp_path):
    source, cache = tmp_path / "mean.stan", tmp_path / "cache"
    source.write_text("data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }")
    models = {y: psm.StanProgram(source, {"y": y}) for y in (-5, 0, 5, 10)}
    source.unlink()
    client.wait_for_workers(2)
    empty = {"PYSTANMODELS_CACHE": str(cache), "CMDSTAN": str(ensure_toolchain().cmdstan)}
    client.run(lambda: os.environ.update(empty))
    try:
        found = psm.fit_many(models, seed=1, executor=client.get_executor())
    finally:
        client.run(lambda: [os.environ.pop(name) for name in empty])
    summary = found.summary().xs("mu", level="parameter")
    assert (abs(summary["mean"] - list(models)) < 4 * summary["mcse_mean"]).all()
    assert len(list(cache.glob("programs/mean-*.crc"))) == 1
