"""Running a compiled program in a temporary folder of its own."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pystanmodels.engine.compilation import prepare_program
from pystanmodels.engine.data import write_data
from pystanmodels.engine.processes import Exit, run_commands
from pystanmodels.engine.recipe import Recipe
from pystanmodels.errors import StanError
from pystanmodels.progress import Progress

# CmdStan begins by listing its settings, each alone on a line or with its value.
_SETTING = re.compile(r" *\w+( = .*)?")
_FAULTY_VARIABLE = re.compile(r"processing stage=data init\w+; variable name=(\w+)")
_SHOWN_LINES = 25


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """A compiled program, and the folder that holds its data and output."""

    recipe: Recipe
    folder: Path
    data_names: frozenset[str]

    def write(self, name: str, values: Mapping[str, Any]) -> str:
        """Write a JSON file, and return the name by which the program finds it."""
        write_data(self.folder / f"{name}.json", values)
        return f"{name}.json"

    def run(
        self,
        jobs: Sequence[Sequence[str]],
        *,
        read: Callable[[int, Path], object],
        label: str,
        progress: Progress,
        parallel: int = 1,
        sig_figs: int | None = None,
        timeout: float | None = None,
        harmless: str | None = None,
    ) -> None:
        """Run the program once for each list of arguments, and `read` each output as it is ready.

        A run that fails is an error, named by `label` and its number, unless it printed the `harmless` text.
        """

        def finish(ended: Exit) -> None:
            if ended.status and "iostream error" in ended.output:
                raise OSError("its draws could not be written")
            if ended.status and not (harmless and harmless in ended.output):
                raise StanError(_explain(ended, label.format(ended.index + 1), self))
            file = self.folder / f"{ended.index}.csv"
            read(ended.index, file)
            file.unlink()

        # Names are relative, as CmdStan splits a path at its commas. Its regular report of progress
        # also ends a chain whose Python was killed, by writing to a closed pipe.
        output = ["refresh=50", f"sig_figs={sig_figs or -1}"]
        program = [str(self.recipe.executable), "data", "file=data.json"]
        run_commands(
            [[*program, "output", f"file={index}.csv", *output, *job] for index, job in enumerate(jobs)],
            on_exit=finish,
            environment=self.recipe.target.toolchain.run_environment(),
            folder=self.folder,
            progress=progress,
            parallel=parallel,
            timeout=timeout,
        )


@contextlib.contextmanager
def open_workspace(source: Path, data: Mapping[str, Any], *, threads: bool = False) -> Iterator[Workspace]:
    """Write the data and compile the program. The folder is removed however the run ends."""
    try:
        with tempfile.TemporaryDirectory(prefix="pystanmodels-", ignore_cleanup_errors=True) as folder:
            write_data(Path(folder, "data.json"), data)
            recipe = prepare_program(source, threads=threads)
            yield Workspace(recipe=recipe, folder=Path(folder), data_names=frozenset(data))
    except TimeoutError:
        raise StanError("Stan was stopped at its timeout. Raise timeout, or ask for fewer draws.") from None
    except OSError as error:
        raise StanError(
            f"Cannot run Stan: {error}. If the disk is full, free some space, or set TMPDIR to a "
            "writable folder that has more."
        ) from error


def _explain(ended: Exit, job: str, workspace: Workspace) -> str:
    program = workspace.recipe.source.name
    lines = [line for line in ended.output.splitlines() if line.strip() and not _SETTING.fullmatch(line)]
    output = "\n".join(lines[-_SHOWN_LINES:])
    if (faulty := _FAULTY_VARIABLE.search(output)) and faulty[1] not in workspace.data_names:
        return f"{program} needs the variable {faulty[1]!r}. Add it to the data.\n\n{output}"
    if ended.status < 0:
        return (
            f"{job} of {program} was killed by signal {-ended.status}, so there is no result. If memory "
            f"ran out, pass parallel_chains=1.\n\n{output}"
        )
    return f"{job} of {program} failed. Stan said:\n\n{output}"
