import functools
import hashlib
import http.server
import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from pystanmodels import datasets
from pystanmodels.errors import DataError
from pystanmodels.resources import DATA_FOLDER

WINE_FILE = DATA_FOLDER / "winequality-red.csv"
GAMES = "batter_name,url,home,y,n\nBatter A,x,0,1,4\nBatter B,x,1,0,3\n"


def test_the_wine_table_is_the_published_one():
    wine = datasets.wine()
    assert hashlib.sha256(WINE_FILE.read_bytes()).hexdigest().startswith("4a402cf041b025d4")
    assert list(wine.columns) == [*datasets.WINE_MEASUREMENTS, "quality", "good"]
    assert (len(wine), wine.good.sum()) == (1599, 217)
    np.testing.assert_array_equal(wine.drop(columns="good"), np.loadtxt(WINE_FILE, delimiter=";", skiprows=1))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(";", ",").replace(" ", "_"),
        lambda text: text.replace(";", "\t").replace(" ", "."),
        lambda text: text.replace(".", ",").upper(),
    ],
    ids=["commas and underscores", "tabs and dots", "decimal commas and capitals"],
)
def test_any_copy_of_the_wine_file_gives_the_same_table(tmp_path, resave):
    (tmp_path / "wine.csv").write_text(resave(WINE_FILE.read_text()))
    pd.testing.assert_frame_equal(datasets.wine(tmp_path / "wine.csv"), datasets.wine())


def test_coins(tmp_path):
    assert datasets.coins().to_dict("list") == {"coin": [1, 2], "heads": [3, 4], "flips": [15, 5]}
    (tmp_path / "coins.csv").write_text("Flips;Heads;Coin\n9;0;old\n")
    assert datasets.coins(tmp_path / "coins.csv").to_numpy().tolist() == [["old", 0, 9]]


@pytest.mark.parametrize(
    ("load", "text", "message"),
    [
        (datasets.coins, "coin,heads,flips\n1,6,5\n", "'heads' has 6 in row 0.*more than 'flips'"),
        (datasets.coins, "coin,heads,flips\n1,1.5,5\n", "whole numbers"),
        (datasets.coins, "coin,heads\n1,1\n", "no column 'flips'"),
        (datasets.home_runs, GAMES.replace("1,0,3", "2,0,3"), "'home' has 2 in row 1"),
        (datasets.home_runs, GAMES.replace("1,0,3", "1,,3"), "'y' has a missing value in row 1"),
        (datasets.home_runs, GAMES.replace("1,0,3", "1,O,3"), "'y' has 'O' in row 1"),
    ],
)
def test_a_users_file_is_checked(tmp_path, load, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        load(tmp_path / "mine.csv")


def test_the_real_home_runs():
    if not Path(os.environ.get("PYSTANMODELS_DATA", ""), "home-runs-2012.csv").is_file():
        pytest.skip("PYSTANMODELS_DATA names no folder with home-runs-2012.csv")
    games = datasets.home_runs()
    assert (len(games), games.batter_name.nunique()) == (769, 5)
    assert games.dtypes.equals(datasets.simulated_home_runs().dtypes)


@pytest.fixture
def published(tmp_path, monkeypatch):
    """The file that a local server offers in place of the real one."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.delenv("PYSTANMODELS_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PYSTANMODELS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(datasets, "_HOME_RUNS_URL", f"http://127.0.0.1:{server.server_port}/dat.csv")
        monkeypatch.setattr(datasets, "_HOME_RUNS_SHA256", hashlib.sha256(GAMES.encode()).hexdigest())
        yield tmp_path / "dat.csv"
        server.shutdown()


def test_home_runs_are_downloaded_once(published):
    published.write_bytes(GAMES.encode())
    first = datasets.home_runs()
    published.unlink()
    assert first.n.tolist() == datasets.home_runs().n.tolist() == [4, 3]


def test_a_failed_or_altered_download_says_what_to_do(published):
    with pytest.raises(datasets.DataUnavailableError, match="PYSTANMODELS_DATA"):
        datasets.home_runs()
    published.write_text(GAMES.replace("4", "5"))
    with pytest.raises(datasets.DataUnavailableError, match="SHA256"):
        datasets.home_runs()


def test_the_seed_decides_the_simulated_season():
    assert datasets.simulated_home_runs().equals(datasets.simulated_home_runs())
    assert not datasets.simulated_home_runs(1).equals(datasets.simulated_home_runs(2))


def test_the_simulator_follows_its_stated_parameters():
    season = datasets.simulated_home_runs(1, games=20_000).groupby(["batter_name", "home"])
    for player in datasets.SIMULATED_PLAYERS:
        for home in (0, 1):
            games = season.get_group((player.name, home))
            able = expit(player.potential + player.potential_home * home)
            rate = expit(player.ability + player.ability_home * home)
            zeros = 1 - able + able * (1 - rate) ** games.n
            for error in (games.y - able * rate * games.n, (games.y == 0) - zeros):
                assert abs(error.mean()) < 4 * error.sem()
