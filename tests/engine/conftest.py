"""The real toolchain with one small program, and a stand-in CmdStan whose builds take no time."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from pystanmodels.engine.toolchain import ensure_toolchain


@pytest.fixture(scope="session")
def program():
    return Path(__file__).parent / "programs" / "normal_mean.stan"


@pytest.fixture
def data():
    """The posterior of mu is Normal(3, 1), and that of rate is Gamma(30, 10)."""
    y = np.array([1.0, 2.0, 4.0, 5.0])
    return {"N": 4, "y": y, "rows": 0, "columns": 0, "table": [], "pair": (1, [2, 3]), "pick": 1}


@pytest.fixture(scope="session")
def toolchain():
    return ensure_toolchain()


@pytest.fixture
def cache(toolchain, tmp_path, monkeypatch):
    """An empty cache, beside the toolchain that is already installed."""
    monkeypatch.setenv("CMDSTAN", str(toolchain.cmdstan))
    monkeypatch.setenv("PYSTANMODELS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def bare_machine(toolchain, tmp_path, monkeypatch):
    """No CmdStan anywhere; the result is the empty cache."""
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYSTANMODELS_CACHE", str(tmp_path / "my cache"))
    return tmp_path / "my cache"


@pytest.fixture
def stand_in(toolchain, cache, tmp_path, monkeypatch):
    """A CmdStan with the real stanc, whose programs print the settings that they were built with."""
    folder = tmp_path / "cmdstan"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "stanc").symlink_to(toolchain.stanc)
    (folder / "src" / "cmdstan").mkdir(parents=True)
    (folder / "src" / "cmdstan" / "main.o").write_text("shipped")
    (folder / "makefile").write_text(
        "CMDSTAN_VERSION := 2.39.0\n"
        "SETTINGS = $(STANCFLAGS) $(CXXFLAGS_OPTIM) "
        "unchecked=$(STAN_NO_RANGE_CHECKS) threads=$(STAN_THREADS)\n"
        "%.o:\n"
        "\techo 'own $(CXXFLAGS_OPTIM)' > $@\n"
        "%: %.stan\n"
        "\ttest -z '$(FAULT)' || { echo '$(FAULT)'; exit 1; }\n"
        "\techo $(notdir $@) >> builds\n"
        "\tprintf '#!/bin/sh\\necho $(SETTINGS) main=%s\\n' \"$$(cat $(CMDSTAN_MAIN_O))\" > $@; chmod +x $@\n"
    )
    monkeypatch.setenv("CMDSTAN", str(folder))
    monkeypatch.setenv("CXX", "true")
    monkeypatch.setenv("PATH", toolchain.run_environment()["PATH"])
    return folder


class Child(psutil.Popen):
    """Another Python, as a user would start it."""

    def wait_for_descendants(self, name, count=1):
        deadline = time.monotonic() + 120
        while self.poll() is None and time.monotonic() < deadline:
            found = [child for child in self.children(recursive=True) if _name(child).startswith(name)]
            if len(found) >= count:
                return found
            time.sleep(0.05)
        pytest.fail(f"No {name} was started")


def _name(process):
    try:
        return process.name()
    except psutil.NoSuchProcess:
        return ""


@pytest.fixture
def scratch(tmp_path):
    """The temporary folder of the children."""
    (tmp_path / "my scratch").mkdir()
    return tmp_path / "my scratch"


@pytest.fixture
def start_python(scratch):
    children = []

    def start(code, under=(), **options):
        # A test run in the background would hand down an ignored SIGINT.
        preamble = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        child = Child(
            [
                *under,
                sys.executable,
                "-c",
                f"{preamble}from pystanmodels.engine import *\n{textwrap.dedent(code)}",
            ],
            env=os.environ | {"TMPDIR": str(scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        children.append(child)
        return child

    yield start
    for child in children:
        if child.poll() is None:
            for process in [*child.children(recursive=True), child]:
                process.kill()
            child.communicate()
