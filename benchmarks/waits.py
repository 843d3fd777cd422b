"""Everything else that a user waits for. `python -m benchmarks.waits NAME` times one."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import pystanmodels as psm
from benchmarks.workloads import correlated, public, tall
from pystanmodels.engine import compile_program
from pystanmodels.families import FAMILIES, LINKS, Distribution, Parameters
from pystanmodels.resources import DATA_FOLDER


@contextlib.contextmanager
def timed(what: str, target: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(json.dumps({"what": what, "seconds": time.perf_counter() - start, "target": target}), flush=True)


def _linear(rows: int, columns: int) -> pd.DataFrame:
    table, linear = correlated(rows, columns)
    return table.assign(y=linear + np.random.default_rng(2).standard_normal(rows))


def start_up() -> None:
    with timed("import pystanmodels", "1 s"):
        subprocess.run([sys.executable, "-c", "import pystanmodels"], check=True)
    with timed("import pystanmodels, and all that a fit needs", ""):
        subprocess.run([sys.executable, "-c", "from pystanmodels import fit"], check=True)
    psm.fit("y ~ .", _linear(90, 3), seed=1)
    table = _linear(100, 3)
    with timed("a 100-row regression", "0.3 s"):
        psm.fit("y ~ .", table, seed=1)
    command = [
        Path(sys.executable).with_name("pystanmodels"),
        "fit",
        "quality ~ .",
        DATA_FOLDER / "winequality-red.csv",
    ]
    with timed("pystanmodels fit on the wine file", "3 s"):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def families() -> None:
    table, linear = correlated(5000, 10)
    for name, family in FAMILIES.items():
        parameters = Parameters(
            link=LINKS[family.links[0]],
            linear=0.5 + linear[:, None],
            zi_linear=-1.0,
            trials=10,
            auxiliary={"sigma": 0.7, "nu": 5.0, "shape": 3.0, "phi": 10.0},
            thresholds=np.array([[-1.0], [0], [1], [2]]),
        )
        data = table.assign(y=Distribution(family, parameters).sample(np.random.default_rng(2))[:, 0])
        arguments = {"data": data.assign(n=10), "trials": "n"} if family.has_trials else {"data": data}
        with timed(f"{name}, 5,000 x 10", "5 s"):
            psm.fit("y ~ .", family=name, **arguments, seed=1)


def tall_gaussian() -> None:
    table = _linear(5_000_000, 20)
    with timed("Gaussian, 5 million x 20 (a table of 840 MB)", "10 s, 2,520 MB"):
        psm.fit("y ~ .", table, seed=1)


def tall_categorical() -> None:
    rng = np.random.default_rng(1)
    codes = {f"f{count}": rng.integers(count, size=1_000_000) for count in (2, 3, 4, 5, 8)}
    table = pd.DataFrame(
        {name: pd.array(np.array(list("abcdefgh"))[own], "str") for name, own in codes.items()}
    )
    table["y"] = rng.binomial(1, expit(0.1 * sum(codes.values()) - 1))
    with timed("logistic, 1 million rows of 5 text columns", "5 s"):
        psm.fit("y ~ .", table, "bernoulli", seed=1)


def tall_logistic(rows: int) -> None:
    table = tall(rows)
    # So few draws fail the checks, but they show how time and memory grow.
    with (
        timed(f"logistic, {rows:,} x 20, 2 chains of 200 draws", "2,000 MB a process, linear in rows"),
        warnings.catch_warnings(action="ignore", category=psm.ConvergenceWarning),
    ):
        psm.fit("y ~ .", table, "bernoulli", chains=2, draws=200, seed=1)


def laplace() -> None:
    table = tall()
    with timed('method="laplace", 100,000 x 20', "a fifth of NUTS"):
        fit = psm.fit("y ~ .", table, "bernoulli", method="laplace", seed=1)
    for what, target in {"predict": "10 s", "ppc": "20 s", "loo": "40 s"}.items():
        with timed(f"{what}, 100,000 rows x 4,000 draws", f"{target}, 1,000 MB"):
            getattr(fit, what)()


def threads() -> None:
    model = psm.Regression("y ~ .", tall(), "bernoulli")
    for count in (1, 2):
        compile_program(model.source, threads=count > 1)
        with timed(f"one chain on 100,000 x 20, threads_per_chain={count}", ""):
            model.fit(chains=1, threads_per_chain=count, seed=1)


def lecturers() -> None:
    table = public("lme4", "InstEval")
    with timed("InstEval: 73,421 rows, 4,114 crossed levels", "300 s, 2,000 MB"):
        fit = psm.fit("y ~ service + (1 | s) + (1 | d) + (1 | dept)", table, seed=1)
    assert fit.diagnose().ok
    with timed("summary of its 4,114 effects", "5 s"):
        fit.summary(effects=True)
    with tempfile.TemporaryDirectory() as folder:
        with timed("save", "5 s"):
            path = fit.save(Path(folder, "fit.nc"))
        with timed("load", "5 s"):
            psm.load(path)


def many() -> None:
    table = tall(500 * 100)[["x0", "x1", "x2", "y"]].assign(part=np.arange(500 * 100) % 500)
    with timed("fit_many, 500 logistic regressions of 100 rows", "120 s"):
        psm.fit_many("y ~ x0 + x1 + x2", table, by="part", family="bernoulli", seed=1)


WAITS: dict[str, Callable[[], None]] = {
    **{own.__name__: own for own in (start_up, families, tall_gaussian, tall_categorical)},
    "logistic_100k": partial(tall_logistic, 100_000),
    "logistic_1m": partial(tall_logistic, 1_000_000),
    **{own.__name__: own for own in (laplace, threads, lecturers, many)},
}

if __name__ == "__main__":
    WAITS[sys.argv[1]]()
