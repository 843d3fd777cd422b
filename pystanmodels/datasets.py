"""The tables of the three studies. data/README.md gives their sources and licences."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pystanmodels.errors import DataError
from pystanmodels.formula import columns
from pystanmodels.resources import DATA_FOLDER
from pystanmodels.tables import read_table

type _Path = str | os.PathLike[str]

WINE_MEASUREMENTS = (
    *("fixed_acidity", "volatile_acidity", "citric_acid", "residual_sugar", "chlorides"),
    *("free_sulfur_dioxide", "total_sulfur_dioxide", "density", "pH", "sulphates", "alcohol"),
)
_HOME_RUNS_FILE = "home-runs-2012.csv"
_HOME_RUNS_URL = (
    "https://raw.githubusercontent.com/cpsievert/zero-inflated-hrs/"
    "5b171b2222eeecce060fa63108e9f92b5602f224/data/dat.csv"
)
_HOME_RUNS_SHA256 = "2347925d8a60faa66bc854f28ba30b800b3e5e3b4381d13281c2a33715424617"


class DataUnavailableError(DataError):
    """A table is not on this machine and could not be downloaded."""


@dataclass(frozen=True)
class SimulatedPlayer:
    """The true parameters of an invented batter, on the logit scale.

    In a game he can hit a home run with probability expit(potential + potential_home * home), and then
    does so at each at-bat with probability expit(ability + ability_home * home). The `zi` coefficients
    of a zero-inflated binomial are the two potentials negated.
    """

    name: str
    potential: float
    potential_home: float
    ability: float
    ability_home: float


SIMULATED_PLAYERS = (
    SimulatedPlayer("Batter A", 1.5, 0.0, -2.3, 0.0),
    SimulatedPlayer("Batter B", 0.5, 0.5, -2.0, 0.0),
    SimulatedPlayer("Batter C", 1.0, 0.0, -2.4, 0.4),
    SimulatedPlayer("Batter D", 0.0, 0.0, -1.6, -0.3),
    SimulatedPlayer("Batter E", 2.0, -0.5, -2.5, 0.2),
)


def wine(path: _Path | None = None) -> pd.DataFrame:
    """1,599 red Vinho Verde wines: 11 measurements, a taste score `quality`, and `good`, 1 if it is above 6.

    `path` names another file with the same columns. Case, spaces, dots and underscores in its header
    do not matter.
    """
    table = _read(
        DATA_FOLDER / "winequality-red.csv" if path is None else path, [*WINE_MEASUREMENTS, "quality"]
    )
    table = table.astype(dict.fromkeys(WINE_MEASUREMENTS, float))
    quality = columns.as_counts(table["quality"], "Scores").astype(int)
    return table.assign(quality=quality, good=(quality > 6).astype(int))


def coins(path: _Path | None = None) -> pd.DataFrame:
    """Two coins from one mint, with columns `coin`, `heads` and `flips`; or the file at `path`, alike."""
    table = _read(DATA_FOLDER / "coins.csv" if path is None else path, ["heads", "flips"], label="coin")
    return _with_counts(table, "heads", "flips")


def home_runs(path: _Path | None = None) -> pd.DataFrame:
    """769 games of five batters in 2012: `batter_name`, `home` (0 or 1), and `y` home runs in `n` at-bats.

    With no `path`, the file is home-runs-2012.csv in the folder that PYSTANMODELS_DATA names, or else
    it is downloaded once into the cache.

    Raises
    ------
    DataUnavailableError
        If there is no such file and the download fails. `simulated_home_runs` needs neither.
    """
    table = _read(_home_runs_file() if path is None else path, ["home", "y", "n"], label="batter_name")
    columns.refuse_rows(~table["home"].isin([0, 1]).to_numpy(), table["home"], "It must be 0 or 1.")
    return _with_counts(table.astype({"home": int}), "y", "n")


def simulated_home_runs(seed: int | None = 2012, *, games: int = 154) -> pd.DataFrame:
    """An invented season shaped like `home_runs()`, drawn from the parameters in `SIMULATED_PLAYERS`."""
    from scipy.special import expit

    rng = np.random.default_rng(seed)
    home = np.arange(games) % 2
    seasons = []
    for player in SIMULATED_PLAYERS:
        at_bats = rng.choice([2, 3, 4, 5, 6], size=games, p=[0.02, 0.08, 0.55, 0.32, 0.03])
        able = rng.random(games) < expit(player.potential + player.potential_home * home)
        hits = able * rng.binomial(at_bats, expit(player.ability + player.ability_home * home))
        seasons.append(pd.DataFrame({"batter_name": player.name, "home": home, "y": hits, "n": at_bats}))
    return pd.concat(seasons, ignore_index=True)


def _read(path: _Path, numbers: Sequence[str], *, label: str | None = None) -> pd.DataFrame:
    """A file's label column and numeric columns, under our spelling of their names."""
    names = [*([label] if label else []), *numbers]
    spelling = {_letters(name): name for name in names}
    frame = read_table(path).rename(columns=lambda name: spelling.get(_letters(name), name))
    try:
        table = columns.select_complete(frame, names)
        return pd.DataFrame(table).assign(**{name: columns.as_numbers(table[name]) for name in numbers})
    except DataError as error:
        raise DataError(f"In {path}, with rows counted from 0 below the header: {error}") from error


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _with_counts(table: pd.DataFrame, successes: str, trials: str) -> pd.DataFrame:
    counts = {name: columns.as_counts(table[name], "Counts").astype(int) for name in (successes, trials)}
    columns.refuse_rows(
        counts[successes] > counts[trials], table[successes], f"That is more than {trials!r}."
    )
    return table.assign(**counts)


def _home_runs_file() -> Path:
    if (folder := os.environ.get("PYSTANMODELS_DATA")) and (local := Path(folder, _HOME_RUNS_FILE)).is_file():
        return local
    import pooch

    from pystanmodels.engine.cache import cache_folder

    try:
        return Path(
            pooch.retrieve(
                _HOME_RUNS_URL,
                known_hash=f"sha256:{_HOME_RUNS_SHA256}",
                fname=_HOME_RUNS_FILE,
                path=cache_folder() / "data",
            )
        )
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong hash
        raise DataUnavailableError(
            f"Could not download {_HOME_RUNS_URL} ({error}). Save it as {_HOME_RUNS_FILE} in a folder and "
            "set PYSTANMODELS_DATA to that folder, or use simulated_home_runs()."
        ) from error
