"""Running commands side by side, so that none outlives the call."""

import contextlib
import os
import re
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

from pystanmodels.progress import Progress

type Command = Sequence[str | Path]

_REDRAW_SECONDS = 0.2
_KEPT_LINES = 200
_COUNTER = re.compile(r"(?:Iteration|Downloaded): +(\d+) / +(\d+)")


@dataclass(frozen=True, kw_only=True)
class Exit:
    """How a command ended: its place in the list, its status, and the last lines that it printed."""

    index: int
    status: int
    output: str


def run_commands(
    commands: Sequence[Command],
    *,
    on_exit: Callable[[Exit], None],
    environment: Mapping[str, str],
    folder: Path,
    progress: Progress,
    parallel: int = 1,
    timeout: float | None = None,
) -> None:
    """Run commands in a folder, and call `on_exit` in this thread for each while the others run on.

    Any exception, such as Ctrl-C, one from `on_exit` or the TimeoutError, first stops them all.
    `progress` counts commands, with a fraction for one that prints a counter.
    """
    deadline = time.monotonic() + (timeout or float("inf"))
    group = _Group(len(commands), environment, folder)
    with progress, ThreadPoolExecutor(parallel) as pool:
        try:
            running = {pool.submit(group.run, index, command) for index, command in enumerate(commands)}
            while running:
                if time.monotonic() > deadline:
                    raise TimeoutError
                ended, running = wait(running, _REDRAW_SECONDS, FIRST_COMPLETED)
                for future in ended:
                    on_exit(future.result())
                progress.update(sum(group.fractions))
        finally:
            group.stop()


def script_command(name: str, *arguments: str | Path) -> Command:
    """The command that runs a file of scripts/ in another Python."""
    return [sys.executable, "-P", "-X", "utf8", Path(__file__).parent / "scripts" / name, *arguments]


def script_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment in which a script finds the same libraries as we do."""
    return {**environment, "PYTHONPATH": os.pathsep.join(path for path in map(str, sys.path) if path)}


class _Group:
    """The processes of one call."""

    def __init__(self, size: int, environment: Mapping[str, str], folder: Path) -> None:
        self.fractions = [0.0] * size
        self._environment = environment
        self._folder = folder
        self._processes: list[subprocess.Popen[str]] = []
        self._stopped = False
        self._lock = threading.Lock()

    def run(self, index: int, command: Command) -> Exit:
        lines: deque[str] = deque(maxlen=_KEPT_LINES)
        with self._start(command) as process:
            for line in process.stdout or ():
                if counter := _COUNTER.match(line):
                    self.fractions[index] = int(counter[1]) / int(counter[2])
                else:
                    lines.append(line)
        self.fractions[index] = 1.0
        return Exit(index=index, status=process.returncode, output="".join(lines).strip())

    def _start(self, command: Command) -> subprocess.Popen[str]:
        with self._lock:
            if self._stopped:
                raise InterruptedError
            process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self._processes.append(process)
            return process

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        for process in self._processes:
            if process.poll() is None:
                kill_tree(process.pid)


def kill_tree(pid: int) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        # Suspended, it cannot start a child that we would miss.
        process.suspend()
        try:
            for child in process.children():
                kill_tree(child.pid)
        finally:
            process.kill()
