"""Compiling each program once per machine."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from pystanmodels.engine.cache import (
    cache_folder,
    explaining_disk_faults,
    fingerprint,
    is_intact,
    locked,
    publish,
)
from pystanmodels.engine.machine import usable_cores
from pystanmodels.engine.processes import Command, Exit, run_commands, script_command, script_environment
from pystanmodels.engine.recipe import NATIVE_SUPPORTED, Recipe, Target
from pystanmodels.engine.source import standalone_source
from pystanmodels.engine.stanc import run_stanc
from pystanmodels.engine.toolchain import EXE, Toolchain, ensure_toolchain
from pystanmodels.errors import ToolchainError
from pystanmodels.progress import Progress

# A compiler takes up to 2 GB of memory.
_MOST_COMPILERS = 4
_SAFE_FOR_MAKE = re.compile(r"([A-Za-z]:)?[\w./-]+", re.ASCII)
# No program's own object file can have this name.
_MAIN = "cmdstan-main.o"


def compile_program(source: Path, *, threads: bool = False) -> Path:
    """The executable of a Stan program, compiled now if the cache lacks it.

    Parameters
    ----------
    source
        The ``.stan`` file. Its includes are looked for from its folder.
    threads
        Whether the program may use several cores in one chain.

    Returns
    -------
    Path
        The build for this CPU if `install` has made one, and otherwise the portable build.
    """
    return prepare_program(source, threads=threads).executable


def prepare_program(source: Path, *, threads: bool = False) -> Recipe:
    """The best recipe for a program, built."""
    source = Path(source).absolute()
    text = standalone_source(source)
    toolchain = ensure_toolchain()
    portable = Recipe(source=source, text=text, target=Target(toolchain=toolchain, threads=threads))
    if NATIVE_SUPPORTED and portable.is_ours and not threads:
        native = Recipe(source=source, text=text, target=Target(toolchain=toolchain, native=True))
        if native.is_built():
            return native
    build([portable])
    return portable


def build(recipes: Sequence[Recipe]) -> None:
    """Compile, side by side, those of the recipes that the cache lacks. They share one target."""
    missing = [recipe for recipe in recipes if not recipe.is_built()]
    if not missing:
        return
    target = missing[0].target
    with explaining_disk_faults(), contextlib.ExitStack() as stack:
        for recipe in missing:
            # On the user's own file, so that a mistake is reported at once and with its true line.
            run_stanc(target.toolchain, recipe.source, "--info")
        _require_build_tools(target.toolchain)
        main = target.shipped_main or _build_main(target)
        claims = {}
        # Everyone takes locks in the same order, so none waits for ever.
        for recipe in sorted(missing, key=lambda recipe: recipe.executable):
            claim = stack.enter_context(contextlib.ExitStack())
            claim.enter_context(locked(recipe.executable))
            if recipe.is_built():
                claim.close()
            else:
                claims[recipe] = claim
        if claims:
            _compile(claims, main, target.toolchain)


def _require_build_tools(toolchain: Toolchain) -> None:
    for name, path in toolchain.build_tools().items():
        if path is None:
            raise ToolchainError(f"Stan finds no {name}. {toolchain.remedy}")


def _compile(claims: dict[Recipe, contextlib.ExitStack], main: Path, toolchain: Toolchain) -> None:
    """Compile recipes whose locks we hold, and let go of each as soon as it is in the cache."""
    recipes = list(claims)
    folders = [claims[recipe].enter_context(_build_folder(recipe.executable)) for recipe in recipes]

    def finish(ended: Exit) -> None:
        recipe = recipes[ended.index]
        _check(ended, recipe.source.name, toolchain)
        publish(folders[ended.index] / f"{recipe.name}{EXE}", recipe.executable)
        claims[recipe].close()

    several = len(recipes) > 1
    what = f"{len(recipes)} Stan programs" if several else recipes[0].source.name
    run_commands(
        [_stage(recipe, folder, main) for recipe, folder in zip(recipes, folders, strict=True)],
        on_exit=finish,
        environment=script_environment(toolchain.build_environment()),
        folder=cache_folder(),
        progress=Progress(f"Compiling {what}, once on this machine", total=len(recipes) if several else None),
        parallel=min(usable_cores(), _MOST_COMPILERS),
    )


def _stage(recipe: Recipe, folder: Path, main: Path) -> Command:
    """Put what make needs into the build folder, and return the command that compiles it."""
    source = folder / f"{recipe.name}.stan"
    source.write_text(recipe.text, encoding="utf-8")
    shutil.copyfile(main, folder / _MAIN)
    # Given a main.o with no source, make neither rebuilds it nor writes to CmdStan's folder.
    variables = recipe.make_variables() | {"CMDSTAN_MAIN": "", "CMDSTAN_MAIN_O": (folder / _MAIN).as_posix()}
    return script_command("build.py", source, json.dumps(recipe.stanc_options()), json.dumps(variables))


def _build_main(target: Target) -> Path:
    with locked(target.own_main):
        if not is_intact(target.own_main):
            with _build_folder(target.own_main) as folder:
                main = (folder / _MAIN).as_posix()
                environment = target.toolchain.build_environment() | {"TMPDIR": str(folder)}
                variables = target.make_variables() | {"CMDSTAN_MAIN_O": main}
                make = str(target.toolchain.build_tools()["make"])
                run_commands(
                    [[make, *(f"{name}={value}" for name, value in variables.items()), main]],
                    on_exit=lambda ended: _check(ended, "CmdStan's main.o", target.toolchain),
                    environment=environment,
                    folder=target.toolchain.cmdstan,
                    progress=Progress("Compiling Stan's samplers, once on this machine"),
                )
                publish(Path(main), target.own_main)
    return target.own_main


@contextlib.contextmanager
def _build_folder(product: Path) -> Iterator[Path]:
    """A temporary folder whose path make can take. The caller holds the product's lock."""
    candidates = (product.parent, tempfile.gettempdir(), os.environ.get("PUBLIC", "/tmp"))
    parents = (Path(candidate).resolve() for candidate in candidates)
    parent = next(parent for parent in parents if _SAFE_FOR_MAKE.fullmatch(parent.as_posix()))
    prefix = f"pystanmodels-build-{fingerprint(str(product))}-"
    for abandoned in parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _check(ended: Exit, name: str, toolchain: Toolchain) -> None:
    if "No space left on device" in ended.output:
        raise OSError(f"the disk filled up while compiling {name}")
    if ended.status:
        raise ToolchainError(
            f"The C++ compiler failed on {name}. It needs about 2 GB of memory, and on macOS the tools from "
            f"`xcode-select --install`. Otherwise the toolchain may be damaged. {toolchain.remedy}"
            f"\n\n{ended.output[-4000:]}"
        )
