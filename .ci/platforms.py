"""`make platforms`: whether the Python packages and Stan's toolchain resolve for each platform."""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.exceptions import SolverError
from rattler.package.build_string import BuildString

from pystanmodels.engine.download import PACKAGE, channel

LINUX = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
MACOS = {"__unix": "0", "__osx": "13"}
# conda's name -> uv's name, and the system to assume.
PLATFORMS = {
    "linux-64": ("x86_64-manylinux_2_28", LINUX),
    "linux-aarch64": ("aarch64-manylinux_2_28", LINUX),
    "osx-64": ("x86_64-apple-darwin", MACOS),
    "osx-arm64": ("aarch64-apple-darwin", MACOS),
    "win-64": ("x86_64-pc-windows-msvc", {"__win": "10"}),
}


def wheels_problem(platform: str) -> str:
    """With wheels alone, as users have no compiler for the Python packages."""
    project = Path(__file__).parents[1] / "pyproject.toml"
    options = ["--only-binary", ":all:", "--python-version", "3.12", "--python-platform", platform]
    command = [sys.executable, "-m", "uv", "--system-certs", "pip", "compile", *options, str(project)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stderr if result.returncode else ""


async def toolchain_problem(platform: str, system: dict[str, str]) -> str:
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), BuildString("0"))
        for name, version in system.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        try:
            await rattler.solve(
                [channel()],
                [PACKAGE],
                gateway=rattler.Gateway(cache_dir=folder),
                platforms=[platform, "noarch"],
                virtual_packages=virtual,
            )
        except SolverError as error:
            return str(error)
    return ""


async def main() -> int:
    failures = 0
    for name, (uv_name, system) in PLATFORMS.items():
        problems = {"wheels": wheels_problem(uv_name), "Stan": await toolchain_problem(name, system)}
        for part, problem in problems.items():
            print(f"{name:14}{part:8}{problem.strip() or 'ok'}", flush=True)
            failures += bool(problem)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
