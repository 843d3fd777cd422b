"""Finding CmdStan and its compiler, and the environment in which they run."""

import functools
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from pystanmodels.engine.cache import cache_folder, explaining_disk_faults, locked
from pystanmodels.engine.download import PINNED_VERSION, download, is_downloaded
from pystanmodels.engine.machine import macos_sdk
from pystanmodels.errors import ToolchainError

WINDOWS = sys.platform == "win32"
EXE = ".exe" if WINDOWS else ""
OLDEST_VERSION = (2, 36)

# Where a conda environment keeps its programs; CmdStan is in the first.
_CONDA_BINS = ("Library/bin", "Library/usr/bin", "bin") if WINDOWS else ("bin",)
# A calling make hands its own arguments down, and CmdStan refuses a second count of threads.
_NEVER_INHERITED = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "STAN_NUM_THREADS"}
# Meant for another compiler; they would make a program disagree with the shipped main.o.
_FOREIGN_FLAGS = {"CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "CPATH", "CPLUS_INCLUDE_PATH", "MAKE"}


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    """A CmdStan, and the conda environment that brings its compiler, if it lives in one."""

    cmdstan: Path
    version: str
    conda: Path | None

    @property
    def stanc(self) -> Path:
        """The translator from Stan to C++."""
        return self.cmdstan / "bin" / f"stanc{EXE}"

    def compiler(self) -> str:
        """The command of the C++ compiler."""
        usual = os.environ.get("CXX") or ("clang++" if sys.platform == "darwin" else "g++")
        return (_conda_compiler(self.conda) if self.conda else None) or usual

    def build_tools(self) -> dict[str, str | None]:
        """The paths of the compiler and make; None for one that cannot be found."""
        environment = self.build_environment()
        commands = {"compiler": environment["CXX"], "make": environment.get("MAKE", "make")}
        # A command may have arguments, as in "ccache g++".
        return {
            name: shutil.which(command.partition(" ")[0], path=environment["PATH"])
            for name, command in commands.items()
        }

    @property
    def remedy(self) -> str:
        """What to do when this toolchain does not work."""
        if self.conda == _our_prefix():
            return f"Delete {cache_folder()}, and the next fit installs Stan afresh."
        return (
            f"The CmdStan in {self.cmdstan} needs a C++ compiler and make on PATH. Install them; or unset "
            "CMDSTAN and move any ~/.cmdstan aside, to have everything installed for you."
        )

    def run_environment(self) -> dict[str, str]:
        """The variables for a compiled program, which on Windows finds its libraries through PATH."""
        environment = {name: value for name, value in os.environ.items() if name not in _NEVER_INHERITED}
        ours = (
            [self.conda / folder for folder in _CONDA_BINS]
            if self.conda
            else [self.cmdstan / "stan/lib/stan_math/lib/tbb"]
        )
        environment["PATH"] = os.pathsep.join([*map(str, ours), os.environ.get("PATH", os.defpath)])
        return environment

    def build_environment(self) -> dict[str, str]:
        """The variables for CmdStan's make."""
        environment = self.run_environment() | {"CMDSTAN": str(self.cmdstan), "CXX": self.compiler()}
        if self.conda and sys.platform == "darwin" and not environment.get("SDKROOT"):
            # Outside an activated environment, conda's compiler does not find the system's headers.
            environment["SDKROOT"] = macos_sdk()
        unwanted = _FOREIGN_FLAGS if self.conda else set()
        return {name: value for name, value in environment.items() if name not in unwanted}


def find_toolchain() -> Toolchain | None:
    """The CmdStan that ``CMDSTAN`` names, or the newest in ``~/.cmdstan``, or the one in our cache."""
    if named := os.environ.get("CMDSTAN"):
        return _named_toolchain(Path(named).expanduser().absolute())
    found = filter(None, map(_read_toolchain, (Path.home() / ".cmdstan").glob("cmdstan-*")))
    if usable := [toolchain for toolchain in found if _release(toolchain) >= OLDEST_VERSION]:
        return max(usable, key=_release)
    prefix = _our_prefix()
    if is_downloaded(prefix) and _conda_compiler(prefix):
        return _read_toolchain(prefix / _CONDA_BINS[0] / "cmdstan")
    return None


def ensure_toolchain() -> Toolchain:
    """The toolchain, downloaded first if there is none or ours is damaged."""
    if toolchain := find_toolchain():
        return toolchain
    with explaining_disk_faults(), locked(_our_prefix()):
        if not find_toolchain():
            download(_our_prefix())
    if toolchain := find_toolchain():
        return toolchain
    raise ToolchainError(
        f"The download in {_our_prefix()} lacks CmdStan or a compiler. "
        "Install CmdStan yourself, and set CMDSTAN to its folder."
    )


def cmdstan_version() -> str:
    """The version of the CmdStan that fits use. This never installs it."""
    toolchain = find_toolchain()
    return toolchain.version if toolchain else PINNED_VERSION


def _our_prefix() -> Path:
    return cache_folder() / f"cmdstan-{PINNED_VERSION}"


def _named_toolchain(folder: Path) -> Toolchain:
    toolchain = _read_toolchain(folder)
    remedy = "Unset CMDSTAN to have one installed for you."
    if toolchain is None:
        raise ToolchainError(f"CMDSTAN names {folder}, which holds no built CmdStan. {remedy}")
    if _release(toolchain) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise ToolchainError(f"CMDSTAN names CmdStan {toolchain.version}, older than {oldest}. {remedy}")
    return toolchain


def _read_toolchain(folder: Path) -> Toolchain | None:
    try:
        version = _version(folder, (folder / "makefile").stat().st_mtime_ns)
    except OSError:
        return None
    conda = next((parent for parent in folder.parents[:3] if (parent / "conda-meta").is_dir()), None)
    if conda and folder != conda / _CONDA_BINS[0] / "cmdstan":
        conda = None
    toolchain = Toolchain(cmdstan=folder, version=version, conda=conda)
    return toolchain if version and toolchain.stanc.is_file() else None


@functools.lru_cache
def _version(folder: Path, modified: int) -> str:
    match = re.search(rb"^CMDSTAN_VERSION := (\S+)", (folder / "makefile").read_bytes(), re.MULTILINE)
    return match[1].decode() if match else ""


def _release(toolchain: Toolchain) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", toolchain.version)[:3]))


def _conda_compiler(prefix: Path) -> str | None:
    endings = (f"-g++{EXE}", f"-clang++{EXE}")
    names = (file.name for file in (prefix / _CONDA_BINS[0]).glob(f"*++{EXE}"))
    return min((name for name in names if name.endswith(endings)), default=None)
