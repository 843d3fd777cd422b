"""Each library's environment, apart from the project's own, and the command that runs it."""

import os
import subprocess
import sys
from pathlib import Path

from pystanmodels.engine import compile_program
from pystanmodels.engine.processes import script_command
from pystanmodels.engine.toolchain import ensure_toolchain

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / ".peers"
_RSTANARM = "r-rstanarm 2.32.*"
_BAMBI = ("bambi==0.21.*", "nutpie", "numba>=0.64")


def command(library: str, workload: str) -> tuple[list[str], dict[str, str]]:
    """The runner's command and its environment. The library is installed first if need be."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    if library == "rstanarm":
        return [str(_r() / "bin" / "Rscript"), str(ROOT / "benchmarks/runners/with_rstanarm.R")], environment
    if library.startswith("bambi"):
        return [str(_bambi()), "-m", "benchmarks.runners.with_bambi"], environment
    if library == "textbook":
        compile_program(textbook_program(workload))
        environment["CMDSTAN"] = str(ensure_toolchain().cmdstan)
    return [sys.executable, "-m", f"benchmarks.runners.{library}"], environment


def textbook_program(workload: str) -> Path:
    return ROOT / "benchmarks" / "textbook" / f"{workload}.stan"


def versions() -> list[str]:
    """Those of the peers that are installed."""
    patterns = [
        "r/conda-meta/r-rstanarm-*",
        *(f"bambi/lib/*/site-packages/{name}-*-info" for name in ("bambi", "nutpie")),
    ]
    return [path.stem for pattern in patterns for path in FOLDER.glob(pattern)]


def _r() -> Path:
    prefix = FOLDER / "r"
    if not (prefix / "ready").exists():
        print(f"Installing rstanarm from conda-forge into {prefix}", flush=True)
        install = script_command("download.py", "conda-forge", _RSTANARM, prefix, FOLDER / "downloads")
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        (prefix / "ready").touch()
    return prefix


def _bambi() -> Path:
    prefix = FOLDER / "bambi"
    if not (prefix / "ready").exists():
        print(f"Installing Bambi and nutpie into {prefix}", flush=True)
        uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, prefix], check=True)
        subprocess.run([*uv, "pip", "install", "--python", prefix, *_BAMBI], check=True)
        (prefix / "ready").touch()
    return prefix / "bin" / "python"
