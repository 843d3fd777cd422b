"""Installing everything ahead of the first fit, and reporting what is installed."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from pystanmodels import resources
from pystanmodels.engine.cache import cache_folder
from pystanmodels.engine.compilation import build
from pystanmodels.engine.machine import usable_cores
from pystanmodels.engine.recipe import NATIVE_SUPPORTED, Recipe, Target
from pystanmodels.engine.source import standalone_source
from pystanmodels.engine.toolchain import Toolchain, ensure_toolchain, find_toolchain
from pystanmodels.errors import ToolchainError


@dataclass(frozen=True, kw_only=True)
class Status:
    """What is installed, where, and whether it works. Print it for a report.

    Attributes
    ----------
    cache
        The folder of the toolchain and the compiled programs.
    cmdstan
        CmdStan's folder, or None if there is none yet.
    tools
        The version that each working tool reports.
    programs
        The build of each program that fits use: ``"native"``, ``"portable"`` or ``"not compiled"``.
    problems
        What is missing or broken, with what to do.
    """

    cache: Path
    cmdstan: Path | None
    cores: int
    tools: dict[str, str]
    programs: dict[str, str]
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        """Whether a fit can run with nothing more to download."""
        return not self.problems

    def __str__(self) -> str:
        facts = {"cache": self.cache, "CmdStan": self.cmdstan or "not installed", "cores": self.cores}
        rows = {**facts, **self.tools, **self.programs}
        width = max(map(len, rows))
        table = [f"{name:{width}}  {value}" for name, value in rows.items()]
        return "\n".join([*table, "", *(self.problems or ["Everything works."])])


def install(native: bool = True) -> None:
    """Get Stan if it is missing, and compile every program of the library.

    Parameters
    ----------
    native
        Build for this CPU. That takes longer and samples faster, and fits then use these builds.
        On Windows the builds are always portable.
    """
    build(_recipes(Target(toolchain=ensure_toolchain(), native=native and NATIVE_SUPPORTED)))


def status() -> Status:
    """Try the toolchain and the compiled programs, without installing or compiling anything."""
    toolchain, tools, programs = None, {}, {}
    try:
        toolchain = find_toolchain()
        problems = [] if toolchain else ["Stan is not installed. Run `pystanmodels install`, or fit a model."]
        if toolchain:
            tools = _try_tools(toolchain, problems)
            programs = _try_programs(toolchain, problems)
    except ToolchainError as error:
        problems = [str(error)]
    return Status(
        cache=cache_folder(),
        cmdstan=toolchain.cmdstan if toolchain else None,
        cores=usable_cores(),
        tools=tools,
        programs=programs,
        problems=tuple(problems),
    )


def _recipes(target: Target) -> list[Recipe]:
    sources = sorted(resources.STAN_FOLDER.glob("*.stan"))
    return [Recipe(source=source, text=standalone_source(source), target=target) for source in sources]


def _try_tools(toolchain: Toolchain, problems: list[str]) -> dict[str, str]:
    tools = {}
    for name, file in {"stanc": toolchain.stanc, **toolchain.build_tools()}.items():
        if version := file and _first_line(toolchain, file, "--version"):
            tools[name] = version
        else:
            problems.append(f"{name} is missing or does not run. {toolchain.remedy}")
    return tools


def _try_programs(toolchain: Toolchain, problems: list[str]) -> dict[str, str]:
    programs: dict[str, str] = {}
    for native in (False, True) if NATIVE_SUPPORTED else (False,):
        for recipe in _recipes(Target(toolchain=toolchain, native=native)):
            programs.setdefault(recipe.source.name, "not compiled")
            if recipe.is_built():
                programs[recipe.source.name] = "native" if native else "portable"
                if not _first_line(toolchain, recipe.executable, "info"):
                    problems.append(f"{recipe.executable} does not run. {toolchain.remedy}")
    return programs


def _first_line(toolchain: Toolchain, *command: str | Path) -> str:
    """The first line that a command prints, or nothing if it fails."""
    try:
        output = subprocess.check_output(
            command, env=toolchain.run_environment(), stderr=subprocess.DEVNULL, text=True, errors="replace"
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return output.partition("\n")[0]
