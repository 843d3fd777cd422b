"""`make bench`: effective draws per second beside rstanarm, Bambi and textbook Stan programs."""

import argparse
import json
import platform
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import comparison, peers
from benchmarks.processes import watch
from benchmarks.waits import WAITS
from benchmarks.workloads import WORKLOADS
from pystanmodels import engine


def compare(names: list[str], *, libraries: list[str], settings: comparison.Settings) -> list[dict]:
    rows = []
    for name in names:
        ours = None
        for library in ("ours", *(peer for peer in WORKLOADS[name].peers if peer in libraries)):
            row, moments = comparison.measure(name, library, settings)
            if library == "ours":
                ours = moments
            elif ours is not None and moments is not None:
                row |= comparison.disagreement(ours, moments)
            rows.append(row)
            print(json.dumps(row), file=sys.stderr, flush=True)
    table = pd.DataFrame(rows)
    _show(table.drop(columns="failure"))
    for row in table.dropna(subset="failure").itertuples():
        print(f"{row.library} on {row.workload} {row.failure}")
    if libraries:
        _show((ratios := comparison.ratios(table)).reset_index())
        if len(headline := ratios.dropna(subset=["target", "ratio"]).ratio):
            print(f"Geometric mean over {len(headline)} workloads: {np.exp(np.log(headline).mean()):.1f}")
    return rows


def time_waits(names: list[str], timeout: float) -> list[dict]:
    rows = []
    for name in names:
        watched = watch([sys.executable, "-m", "benchmarks.waits", name], timeout=timeout)
        memory = {"all MB": watched.total_mb, "largest MB": watched.largest_mb}
        rows += [json.loads(line) | memory for line in watched.output.splitlines() if line.startswith("{")]
        print(name, watched.failure or "", watched.output, sep="\n", file=sys.stderr, flush=True)
        rows += [{"what": f"{name} {watched.failure}"}] if watched.failure else []
    _show(pd.DataFrame(rows))
    return rows


def _show(table: pd.DataFrame) -> None:
    text = table.to_string(
        index=False, na_rep="", float_format=lambda x: f"{x:,.0f}" if x >= 100 else f"{x:.4g}"
    )
    print(f"\n{text}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    known = [*WORKLOADS, "waits", *WAITS]
    listing = f"workloads, by default all: {', '.join(WORKLOADS)}; or waits, for all of: {', '.join(WAITS)}"
    parser.add_argument("names", nargs="*", choices=known, metavar="NAME", help=listing)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    every_peer = sorted({peer for workload in WORKLOADS.values() for peer in workload.peers})
    parser.add_argument("--peers", nargs="+", choices=every_peer, default=every_peer, help="run only these")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--patience", type=float, default=60, help="seconds after which no new seed is started"
    )
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one library on one workload")
    parser.add_argument("--output", type=Path, default=Path("reports/benchmark.json"))
    arguments = parser.parse_args()

    engine.install()
    names = arguments.names or list(WORKLOADS)
    settings = comparison.Settings(
        seeds=arguments.seeds, patience=arguments.patience, timeout=arguments.timeout
    )
    results: dict = {
        "settings": vars(settings),
        "machine": platform.platform(),
        "cores": engine.usable_cores(),
    }
    if workloads := [name for name in names if name in WORKLOADS]:
        libraries = [] if arguments.alone else arguments.peers
        results["workloads"] = compare(workloads, libraries=libraries, settings=settings)
    if waits := [name for name in WAITS if name in names or "waits" in names]:
        results["waits"] = time_waits(waits, arguments.timeout)
    results["versions"] = [f"cmdstan-{engine.cmdstan_version()}", *peers.versions()]
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(json.dumps(results, indent=1))
    print(f"{', '.join(results['versions'])}; {results['cores']} cores. Saved in {arguments.output}.")


if __name__ == "__main__":
    main()
