"""Effective draws per second, for us and for the peers, all scored by the same code."""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.processes import watch
from benchmarks.workloads import WORKLOADS
from pystanmodels.analysis.convergence import convergence


@dataclass(frozen=True, kw_only=True)
class Settings:
    seeds: int
    patience: float
    timeout: float


def measure(name: str, library: str, settings: Settings) -> tuple[dict, pd.DataFrame | None]:
    """A row of results, and the first seed's means and sds."""
    workload = WORKLOADS[name]
    command, environment = peers.command(library, name)
    job = {"name": name, "library": library, "formula": workload.formula, "family": workload.family}
    job |= {"seeds": list(range(1, settings.seeds + 1)), "patience": settings.patience}
    with tempfile.TemporaryDirectory() as folder:
        workload.table().to_csv(Path(folder, "table.csv"), index=False)
        Path(folder, "job.json").write_text(json.dumps(job))
        watched = watch(command, timeout=settings.timeout, cwd=folder, env=environment)
        runs = [_score(file) for file in sorted(Path(folder).glob("[0-9]*.json"))]
    row = {"workload": name, "library": library, "seeds": len(runs), "failure": watched.failure}
    if not runs:
        return row, None
    scores = pd.DataFrame([score for score, _ in runs])
    if library == "ours":
        # A run of ours that misses the bar counts as no draws at all.
        counts = (scores.r_hat <= 1.01) & (scores.tail_ess >= 1000) & (scores.divergences == 0)
        scores.loc[~counts, ["bulk/s", "tail/s"]] = 0
    row |= scores[["bulk/s", "tail/s", "seconds"]].median().to_dict()
    row |= {"slowest": scores["bulk/s"].min(), "fastest": scores["bulk/s"].max(), "MB": watched.total_mb}
    return row | scores[["r_hat", "divergences"]].max().to_dict(), runs[0][1]


def _score(file: Path) -> tuple[dict[str, float], pd.DataFrame]:
    run = json.loads(file.read_text())
    values = np.fromfile(file.with_suffix(".bin")).reshape(len(run["labels"]), 4, -1)
    figures = convergence(np.moveaxis(values, 0, -1))
    score = {
        "bulk/s": np.nanmin(figures.ess_bulk) / run["seconds"],
        "tail/s": np.nanmin(figures.ess_tail) / run["seconds"],
        "tail_ess": np.nanmin(figures.ess_tail),
        "r_hat": np.nanmax(figures.r_hat),
        "seconds": run["seconds"],
        "divergences": run["divergences"],
    }
    moments = {"mean": values.mean(axis=(1, 2)), "sd": values.std(axis=(1, 2))}
    return score, pd.DataFrame(moments, index=map(_neutral, run["labels"]))


def _neutral(label: str) -> str:
    """The same key for `a[T.x]:b[T.y]`, R's `ax:by` and Bambi's `a:bx, y`. Group terms get none."""
    return "" if "|" in label else "".join(sorted(re.sub(r"\[T\.|\W", "", label)))


def disagreement(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, float]:
    """The largest gap between posterior means, in our sds, over the parameters that both name alike."""
    ours, theirs = (own[~own.index.duplicated(keep=False) & (own.index != "")] for own in (ours, theirs))
    gaps = ((ours["mean"] - theirs["mean"]) / ours["sd"]).abs().dropna()
    return {"gap": gaps.max(), "compared": len(gaps)}


def ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """For each workload, our rate over the best peer's."""
    ours = rows[rows.library == "ours"].set_index("workload")
    others = rows[rows.library != "ours"].dropna(subset="bulk/s")
    best = others.sort_values("bulk/s").groupby("workload").last()
    table = pd.DataFrame({"ours/s": ours["bulk/s"], "best peer": best.library, "peer/s": best["bulk/s"]}).loc[
        ours.index
    ]
    targets = [WORKLOADS[name].target for name in table.index]
    return table.assign(ratio=table["ours/s"] / table["peer/s"], target=pd.array(targets, "Float64"))
