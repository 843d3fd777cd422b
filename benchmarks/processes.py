"""Run a command, and watch the memory of its processes."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psutil

from pystanmodels.engine.processes import kill_tree

_POLL_SECONDS = 0.1


@dataclass(frozen=True, kw_only=True)
class Watched:
    output: str
    failure: str | None
    total_mb: float  # the peak, over all its processes together
    largest_mb: float  # the peak of any one


def watch(command: Sequence[Any], *, timeout: float, **options: Any) -> Watched:
    total = largest = 0.0
    deadline, failure = time.monotonic() + timeout, None
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, **options)
        try:
            while process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(psutil.Error):
                    # A child that has not yet started its own program still shows its parent's memory.
                    family = [
                        process,
                        *(own for own in process.children(True) if time.time() - own.create_time() > 1),
                    ]
                    sizes = [own.memory_info().rss / 1e6 for own in family]
                    total, largest = max(total, sum(sizes)), max(largest, *sizes)
                time.sleep(_POLL_SECONDS)
        finally:
            if process.poll() is None:
                failure = f"timed out after {timeout:.0f} s"
                kill_tree(process.pid)
        log.seek(0)
        output = log.read().strip()
    if process.wait() and not failure:
        failure = "failed: " + output.rpartition("\n")[2]
    return Watched(output=output, failure=failure, total_mb=total, largest_mb=largest)
