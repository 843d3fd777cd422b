import re

import numpy as np
import pandas as pd
import pytest

import pystanmodels as psm
from pystanmodels.studies import coins, home_runs

GAMES = "batter_name,home,y,n\n7,0,0,4\n7,1,1,4\n"


def run(name, folder, table=None):
    """What the study prints, on one line, and its page."""
    path = None if table is None else folder / "mine.csv"
    if table is not None:
        table.to_csv(path, index=False)
    result = psm.studies.run(name, path, folder / "out")
    assert str(result).endswith(f"Report: {result.path}")
    return " ".join(str(result).split()), result.path.read_text(encoding="utf-8")


@pytest.mark.stan
def test_coins_report_on_a_users_file(tmp_path):
    names = ["<b>$1^$", *"bcdefg"]
    table = pd.DataFrame({"coin": names, "heads": [0, 9, 40, 5, 5, 6, 0], "flips": [2, 10, 50, 9, 8, 11, 0]})
    printed, page = run("coins", tmp_path, table)
    assert "From 90 flips," in printed
    assert "Coin <b>$1^$ moves from its raw share of 0.00 (0 of 2)" in printed
    assert "nan" not in printed
    assert "<b>$1" not in page
    assert page.count("<img") == 11
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["coins-mine.html"]


@pytest.mark.stan
def test_wine_findings_come_from_the_users_file(tmp_path):
    wines = psm.datasets.wine().drop(columns="good").iloc[::8]
    noise = np.random.default_rng(0).logistic(size=len(wines))
    wines["quality"] = np.where(-2 * (wines["alcohol"] - 10) + noise > 0, 7, 5)
    printed, page = run("wine", tmp_path, wines)
    assert f"{(wines['quality'] == 7).sum()} of 200 wines" in printed
    assert re.search(r"It falls with [^.]*alcohol", printed)
    assert re.search(r"FAILED their checks: \(a\)", printed)
    assert (page.count("<h2"), page.count("<img")) == (7, 9)


@pytest.mark.stan
def test_home_runs_fall_back_to_a_season_that_is_called_simulated(tmp_path, monkeypatch):
    def unavailable(path):
        raise psm.datasets.DataUnavailableError("no network")

    monkeypatch.setattr(psm.datasets, "home_runs", unavailable)
    printed, page = run("home-runs", tmp_path)
    zeros = (psm.datasets.simulated_home_runs()["y"] == 0).sum()
    assert "simulated" in printed.split(" - ")[0]
    assert re.search(r"<title>[^<]*simulated", page)
    assert f"zeros: {zeros} observed" in printed
    assert all(name in printed for name in ("pooled", "binomial", "zero-inflated"))
    assert (page.count("<h2"), page.count("<img")) == (6, 10)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("home-runs", GAMES, "two or more"),
        ("home-runs", GAMES + "8,0,0,4\n8,1,0,0\n", "'8' lacks at-bats at home or away"),
        ("home-runs", None, "mine.csv"),
        ("coins", "coin,heads\n1,2\n", "flips"),
        (
            "wine",
            ",".join([*psm.datasets.WINE_MEASUREMENTS, "quality"]) + "\n" + "1," * 11 + "5\n",
            "above 6",
        ),
    ],
)
def test_a_bad_file_is_refused_and_never_replaced_by_other_data(tmp_path, name, text, message):
    if text:
        (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(psm.DataError, match=message):
        psm.studies.run(name, tmp_path / "mine.csv", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_unknown_study_lists_the_known_ones():
    with pytest.raises(psm.ModelError, match="wine, coins, home-runs"):
        psm.studies.run("beer")


def test_the_sources_terms_give_the_models_predictions(tmp_path):
    (tmp_path / "games.csv").write_text(GAMES + "10,0,0,4\n10,1,2,5\n")
    games, is_simulated = home_runs.load(tmp_path / "games.csv")
    prior = home_runs.model(games).sample_prior(draws=200, seed=1)
    own, found = home_runs.draws(prior).xs("7", axis=1, level="player"), home_runs.by_venue(prior, "7")
    for home, venue in enumerate(["away", "home"]):
        potential = 1 / (1 + np.exp(-own["beta"] - home * own["alpha"]))
        ability = 1 / (1 + np.exp(-own["delta"] - home * own["lambda"]))
        np.testing.assert_allclose(found["potential"][venue], potential, atol=1e-12)
        np.testing.assert_allclose(found["home_runs"][venue], 4 * ability)
    ends = home_runs.draws(prior).quantile([0.025, 0.975]).T
    np.testing.assert_allclose(home_runs.summary(prior)[["lower", "upper"]], ends)
    assert not is_simulated


@pytest.mark.stan
def test_a_coins_mean_is_the_weighted_average_that_the_table_states():
    fit = coins.model(psm.datasets.coins()).fit(seed=1)
    table, mint_mean = coins.shrinkage(fit), (3 * 0.46397 + 1) / 5
    average = table["mint_weight"] * mint_mean + (1 - table["mint_weight"]) * table["raw_share"]
    np.testing.assert_allclose(average, [0.2696, 0.63919], atol=1e-4)
    assert (abs(table["posterior_mean"] - average).to_numpy() < 4 * fit.summary()["mcse_mean"][1:]).all()
