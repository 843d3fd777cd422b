"""Stan's translator, used alone to check and format programs."""

import subprocess
from pathlib import Path

from pystanmodels.engine.toolchain import Toolchain
from pystanmodels.errors import StanError


def run_stanc(toolchain: Toolchain, source: Path, *options: str) -> str:
    """What stanc prints for a program; a StanError if the program has a mistake."""
    result = subprocess.run(
        [toolchain.stanc, "--include-paths=.", *options, f"./{source.name}"],
        cwd=source.parent,
        env=toolchain.run_environment(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        raise StanError(f"Stan cannot compile {source}:\n\n{result.stderr.strip()}")
    return result.stdout
