import datetime
import decimal
import json
import os
import pickle
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulation import simulate

import pystanmodels as psm
from pystanmodels.results import storage
from pystanmodels.tables.packing import pack, unpack

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def multilevel():
    data = simulate("gaussian", groups=6).data.rename(columns={"x": "mg/dl"})
    data = data.assign(g=data.g + "/東京", secret="do not keep").set_axis(data.index[::-1] * 10)
    return psm.fit("y ~ scale(`mg/dl`) + f + (1 | g)", data, seed=3, adapt_delta=np.float32(0.9))


@pytest.fixture
def prior():
    """A fit that needs no Stan."""
    return psm.Regression("y ~ x + f", simulate("gaussian", rows=30).data).sample_prior(2, 50, seed=1)


def assert_same(restored, original):
    assert str(restored) == str(original)
    assert str(restored.model) == str(original.model)
    assert_frame_equal(restored.model.data, original.model.data, check_exact=True)
    assert_frame_equal(restored.draws(), original.draws(), check_exact=True)
    for name in ("variables", "method", "seed", "attempts"):
        assert getattr(restored.posterior, name) == getattr(original.posterior, name)
    np.testing.assert_array_equal(restored.posterior.unconstrained, original.posterior.unconstrained)
    assert list(restored.posterior.stats) == list(original.posterior.stats)
    for name, values in original.posterior.stats.items():
        np.testing.assert_array_equal(restored.posterior.stats[name], values, strict=True)
    new = original.model.data.iloc[:5]
    assert_frame_equal(restored.predict(new, "response"), original.predict(new, "response"), check_exact=True)
    np.testing.assert_array_equal(restored.log_likelihood(new), original.log_likelihood(new))


def test_every_family_survives_a_file_and_a_pickle(family_fit, tmp_path):
    assert_same(psm.load(family_fit.save(tmp_path / "fit.nc")), family_fit)
    assert_same(pickle.loads(pickle.dumps(family_fit)), family_fit)


@pytest.mark.stan
@pytest.mark.parametrize("method", ["nuts", "laplace", "prior"])
def test_coins_survive_whatever_made_their_draws(method, tmp_path):
    model = psm.CoinHierarchy(
        [30, 40, 9], [150, 50, 20], names=["a/b", "é", 3], concentration=psm.Gamma(20, 2)
    )
    fit = model.sample_prior(seed=1) if method == "prior" else model.fit(seed=1, method=method)
    assert_same(psm.load(fit.save(tmp_path / "coins.nc")), fit)


@pytest.mark.stan
def test_a_loaded_model_refits_to_the_same_draws_and_saves_again(multilevel, tmp_path):
    loaded = psm.load(multilevel.save(tmp_path / "fit.nc"))
    assert_same(psm.load(loaded.save(tmp_path / "fit.nc")), multilevel)
    refit = loaded.model.fit(seed=3, adapt_delta=np.float32(0.9))
    assert_frame_equal(refit.draws(), multilevel.draws(), check_exact=True)


@pytest.mark.stan
def test_a_new_process_with_no_stan_predicts_and_checks_alike(multilevel, tmp_path):
    multilevel.save(tmp_path / "fit.nc")
    (tmp_path / "fit.pickle").write_bytes(pickle.dumps(multilevel))
    new = {"mg/dl": [0.5, 9.0], "f": ["c", "a"], "g": ["g01/東京", "new"]}
    code = f"""
        import json, pickle, pystanmodels as psm
        for fit in psm.load("fit.nc"), pickle.load(open("fit.pickle", "rb")):
            print(json.dumps([fit.predict({new!a}).values.tolist(), fit.ppc("sd").p_greater, str(fit)]))
            fit.save("again.nc")
    """
    bare = os.environ | {"PYSTANMODELS_CACHE": str(tmp_path / "cache"), "CMDSTAN": str(tmp_path / "none")}
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], cwd=tmp_path, env=bare)
    expected = [multilevel.predict(new).values.tolist(), multilevel.ppc("sd").p_greater, str(multilevel)]
    assert [json.loads(line) for line in printed.splitlines()] == [expected] * 2
    assert not (tmp_path / "cache").exists()


@pytest.mark.stan
def test_arviz_opens_the_file_which_holds_only_the_columns_used(multilevel, tmp_path):
    import arviz as az

    path = multilevel.save(tmp_path / "fit.nc")
    with az.from_netcdf(path) as tree:
        for group in ("posterior", "sample_stats", "observed_data"):
            assert tree[group].to_dataset().equals(multilevel.idata[group].to_dataset())
        assert tree["sample_stats"]["diverging"].dtype == bool
        r_hat = tree["diagnostics"]["r_hat"].sel(parameter="sigma")
        assert float(r_hat) == pytest.approx(float(az.rhat(tree, var_names="sigma")["sigma"]))
        assert tree.attrs["pystanmodels_version"] == psm.__version__
        assert not {"log_likelihood", "posterior_predictive"} & set(tree.children)
    assert set(psm.load(path).model.data) == {"y", "mg/dl", "f", "g"}
    assert b"secret" not in path.read_bytes()


def test_a_file_of_format_1_still_predicts_what_it_did():
    fit, expected = psm.load(FIXTURES / "format_1.nc"), pd.read_csv(FIXTURES / "format_1_predictions.csv")
    predicted = fit.predict(expected)
    assert_frame_equal(predicted, expected[predicted.columns], rtol=1e-10)
    draws, dose = fit.draws(), fit.model.data["dose"]
    slope = draws["scale(dose)"] + draws["scale(dose)|site[north]"]
    eta = draws["Intercept"] + draws["Intercept|site[north]"] + slope * (5.5 - dose.mean()) / dose.std()
    assert predicted["mean"][1] == pytest.approx(10 * np.exp(eta).mean())
    assert "Normal(0, 1)" in str(fit.model)
    assert np.isfinite(fit.predict(expected.assign(site="elsewhere")).to_numpy()).all()


DAYS = pd.DatetimeIndex(["2024-01-30", "2024-02-01", "2024-07-01"], tz="Europe/Paris")
VALUES = {
    "float32": np.float32([0.1, 2, 3]),
    "nullable": pd.array([1, None, 2**60 + 1], "Int64"),
    "boolean": [True, False, True],
    "text": ["a/b", "", "東京"],
    "objects": pd.Index(["b", "a", "007"], dtype=object),
    "arrow": pd.array([1, 2, 3], "int16[pyarrow]"),
    "ordered": pd.Categorical(["mid", "low", "mid"], ["low", "mid", "unused"], ordered=True),
    "numbered": pd.Categorical([3, 1, 2], [3, 2, 1]),
    "cut": pd.cut([1, 5, 9], 2),
    "times": DAYS,
    "categories_of_times": pd.Categorical(DAYS),
    "periods": pd.period_range("2024", periods=3, freq="M"),
    "dates": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
    "decimals": [decimal.Decimal(text) for text in ("1.50", "2.25", "3.00")],
}


@pytest.mark.parametrize("kind", VALUES)
def test_columns_and_indexes_keep_their_types(kind):
    values = VALUES[kind]
    levels = pd.MultiIndex.from_arrays([values, [1, 1, 2]], names=["x", None])
    for index in (pd.RangeIndex(9, 0, -3, name=0), pd.Index(values, name="x"), levels):
        table = pd.DataFrame({"x": values, "": 1.0}).set_axis(index)
        layout, cells = pack(table)
        assert_frame_equal(unpack(json.loads(json.dumps(layout)), cells), table, check_exact=True)


@pytest.mark.parametrize(
    "levels",
    [[1, "b", 2.0], [(1, 2), (1, 3), (2, 1)], [".", "a\0b", "a\0c"], pd.cut([1, 5, 9], 3), DAYS],
    ids=["mixed", "tuples", "odd_text", "cut", "times"],
)
def test_groups_of_any_type_keep_their_effects(levels, tmp_path):
    table = (
        pd.DataFrame({"g": levels}).iloc[[0, 1, 2] * 4].assign(y=np.arange(12.0), **{".": [1, 2, 4, 3] * 3})
    )
    fit = psm.Regression("y ~ `.` + (1 | g)", table).sample_prior(2, 20, seed=1)
    assert_frame_equal(psm.load(fit.save(tmp_path / "fit.nc")).predict(), fit.predict(), check_exact=True)


def test_what_could_not_be_restored_is_refused_at_saving(prior, tmp_path):
    class Mine(psm.Regression):
        pass

    with pytest.raises(psm.StorageError, match="A Mine could not be restored"):
        Mine("y ~ x", prior.model.data).sample_prior(1, 5).save(tmp_path / "fit.nc")
    alike = prior.model.data.assign(**{"a/b": np.arange(30), "a\N{DIVISION SLASH}b": np.arange(30) ** 2})
    with pytest.raises(psm.StorageError, match="Two parameters"):
        psm.Regression("y ~ .", alike).sample_prior(1, 5).save(tmp_path / "fit.nc")
    prior.model.design = replace(prior.model.design, formula="y ~ mine(x) + f")
    with pytest.raises(psm.StorageError, match=r"could not be restored.*mine"):
        prior.save(tmp_path / "fit.nc")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("part", ["formula", "class"])
def test_code_in_a_file_is_refused_and_not_run(part, prior, tmp_path, monkeypatch):
    description, cells = storage._describe(prior.model)
    if part == "class":
        description["model"]["class"] = "fit_many"
    else:
        description["model"]["state"]["design"]["formula"] = f"y ~ I(open({str(tmp_path / 'ran')!r}, 'w'))"
    monkeypatch.setattr(storage, "_describe", lambda model: (description, cells))
    with pytest.raises(psm.StorageError, match="is damaged"):
        psm.load(prior.save(tmp_path / "fit.nc"))
    assert not (tmp_path / "ran").exists()


def test_truncated_and_altered_files_are_refused(prior, tmp_path):
    path = prior.save(tmp_path / "fit.nc")
    whole = path.read_bytes()
    altered = whole.replace(prior.posterior.values[0, 7, 1].tobytes(), np.float64(1).tobytes())
    for content in (altered, whole[:20], whole[: len(whole) // 2], whole[:-1]):
        path.write_bytes(content)
        with pytest.raises(psm.StorageError, match=r"fit\.nc is damaged or incomplete"):
            psm.load(path)


def test_absent_foreign_and_newer_files_are_told_apart(prior, tmp_path):
    path = tmp_path / "fit.nc"
    with pytest.raises(psm.StorageError, match="No such file"):
        psm.load(path)
    prior.idata.to_netcdf(path)
    for content in (path.read_bytes(), b"", b"x,y\n1,2\n", pickle.dumps(prior)):
        path.write_bytes(content)
        with pytest.raises(psm.StorageError, match="is not a saved fit"):
            psm.load(path)
    with h5py.File(prior.save(path), "r+") as file:
        file.attrs["pystanmodels_format"] = 2
    with pytest.raises(psm.StorageError, match=r"has format 2.*upgrade"):
        psm.load(path)


def test_a_write_that_runs_out_of_room_keeps_the_old_file(prior, tmp_path):
    resource = pytest.importorskip("resource")
    path = prior.save(tmp_path / "fit.nc")
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    larger = prior.model.sample_prior(seed=2)
    # The system fails the write part of the way through, as it does on a full disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(old), limits[1]))
    try:
        with pytest.raises(psm.StorageError, match=r"Cannot write .*fit\.nc: File too large"):
            larger.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == old


def test_saving_follows_links_keeps_permissions_and_refuses_other_places(prior, tmp_path):
    private, link = tmp_path / "private.nc", tmp_path / "link.nc"
    private.touch(0o600)
    link.symlink_to(private)
    prior.save(link)
    assert link.is_symlink()
    assert private.stat().st_mode & 0o777 == 0o600
    assert_same(psm.load(private), prior)
    for place in (tmp_path, tmp_path / "absent" / "fit.nc"):
        with pytest.raises(psm.StorageError, match="Cannot write"):
            prior.save(place)
