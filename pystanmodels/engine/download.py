"""Installing conda-forge's CmdStan and compiler, with no conda on the machine."""

import os
import re
import shutil
import sys
from pathlib import Path

from pystanmodels.engine.processes import Exit, run_commands, script_command, script_environment
from pystanmodels.errors import ToolchainError
from pystanmodels.progress import Progress

PINNED_VERSION = "2.39.0"
PACKAGE = f"cmdstan=={PINNED_VERSION}"
_NEEDED_BYTES = 1_500_000_000
_MARKER = "complete"


def channel() -> str:
    return os.environ.get("PYSTANMODELS_CHANNEL") or "conda-forge"


def is_downloaded(prefix: Path) -> bool:
    """Whether an installation in this folder ran to its end."""
    return (prefix / _MARKER).exists()


def download(prefix: Path) -> None:
    """Install into `prefix`, in place of whatever is there. The caller holds the lock."""
    packages = prefix.with_name(f"{prefix.name}-download")
    # The packages record their own path, so they cannot be installed aside and then moved.
    (prefix / _MARKER).unlink(missing_ok=True)
    _remove(prefix, packages)
    _require_space(prefix.parent)
    print(
        f"Downloading CmdStan {PINNED_VERSION} and a C++ compiler from conda-forge into {prefix}. "
        "This happens once: about 210 MB to fetch, and 1 GB on disk.",
        file=sys.stderr,
    )
    try:
        run_commands(
            [script_command("download.py", channel(), PACKAGE, prefix, packages)],
            on_exit=_check,
            environment=script_environment(os.environ),
            folder=prefix.parent,
            progress=Progress("Downloading Stan", total=1),
        )
        _escape_gcc_specs(prefix)
        (prefix / _MARKER).touch()
    finally:
        _remove(packages)
        if not is_downloaded(prefix):
            _remove(prefix)


def _escape_gcc_specs(prefix: Path) -> None:
    """GCC's settings now hold the folder's path, which it would split at spaces."""
    path = os.fsencode(prefix)
    escaped = re.sub(rb"[\s%{};|]", rb"\\\g<0>", path)
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        specs.write_bytes(specs.read_bytes().replace(path, escaped))


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _require_space(folder: Path) -> None:
    free = shutil.disk_usage(folder).free
    if free < _NEEDED_BYTES:
        raise OSError(f"the disk has only {free / 1e9:.1f} GB free")


def _check(ended: Exit) -> None:
    if ended.status:
        raise ToolchainError(
            "Could not download Stan. Check the network, and HTTPS_PROXY and SSL_CERT_FILE if yours needs "
            "them, and try again. Or set PYSTANMODELS_CHANNEL to a mirror of conda-forge, or CMDSTAN to "
            f"the folder of a CmdStan that you have.\n\n{ended.output or f'Exit status {ended.status}.'}"
        )
