"""What this machine offers: its cores, its kind of CPU and its system's headers."""

import functools
import itertools
import os
import subprocess
import sys
from pathlib import Path

from pystanmodels.errors import ModelError, ToolchainError


def usable_cores() -> int:
    """The number of cores that this process may use, at most ``PYSTANMODELS_CORES``."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("PYSTANMODELS_CORES") or str(cores)
    if not limit.isdecimal() or int(limit) < 1:
        raise ModelError(f"PYSTANMODELS_CORES is {limit!r}. Set it to a whole number from 1 up, or unset it.")
    return min(cores, int(limit))


def macos_sdk() -> str:
    """The folder of Apple's headers and libraries."""
    found = subprocess.run(["xcrun", "--show-sdk-path"], capture_output=True, text=True, check=False)
    if found.returncode:
        raise ToolchainError("The compiler needs Apple's command line tools. Run `xcode-select --install`.")
    return found.stdout.strip()


@functools.cache
def cpu_identity() -> str:
    """Text that differs between CPUs which cannot run each other's native code."""
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True)
    with Path("/proc/cpuinfo").open() as lines:
        first_core = itertools.takewhile(str.strip, lines)
        fields = ("model name", "flags", "Features", "CPU implementer", "CPU part")
        return "".join(line for line in first_core if line.startswith(fields))
