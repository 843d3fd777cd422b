import shutil
import socket
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pystanmodels.engine import cmdstan_version, compile_program, status
from pystanmodels.errors import ToolchainError

pytestmark = pytest.mark.stan


def test_status_tries_the_real_tools(toolchain, cache):
    report = status()
    assert report.ok
    assert cmdstan_version() in report.tools["stanc"]
    assert "Make" in report.tools["make"]
    assert str(toolchain.cmdstan) in str(report)


def test_status_never_installs(bare_machine):
    report = status()
    assert not report.ok
    assert "pystanmodels install" in str(report)
    assert not bare_machine.exists()


def test_status_reports_a_compiler_that_fails(stand_in, monkeypatch):
    monkeypatch.setenv("CXX", "false")
    assert any(problem.startswith("compiler is missing or does not run") for problem in status().problems)


def test_the_newest_usable_cmdstan_of_cmdstanpy_is_found(bare_machine, tmp_path):
    for version in ("2.9.0", "2.100.0", "2.37.0"):
        folder = tmp_path / ".cmdstan" / f"cmdstan-{version}"
        (folder / "bin").mkdir(parents=True)
        (folder / "bin" / "stanc").touch()
        (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    assert cmdstan_version() == "2.100.0"


def test_on_macos_the_compiler_is_shown_the_systems_headers(toolchain, tmp_path, monkeypatch):
    xcrun, with_conda = tmp_path / "xcrun", replace(toolchain, conda=tmp_path)
    xcrun.touch(0o755)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("SDKROOT", raising=False)
    xcrun.write_text("#!/bin/sh\necho /the/MacOSX.sdk")
    assert with_conda.build_environment()["SDKROOT"] == "/the/MacOSX.sdk"
    xcrun.write_text("#!/bin/sh\nexit 1")
    with pytest.raises(ToolchainError, match="xcode-select --install"):
        with_conda.build_environment()


def test_a_wrong_cmdstan_variable_is_an_error(program, stand_in):
    (stand_in / "makefile").write_text("CMDSTAN_VERSION := 2.30.1\n")
    with pytest.raises(ToolchainError, match=r"2\.30\.1, older than"):
        compile_program(program)
    (stand_in / "makefile").unlink()
    with pytest.raises(ToolchainError, match="holds no built CmdStan"):
        compile_program(program)


def test_no_network_says_what_to_do(program, bare_machine, monkeypatch, capsys):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PYSTANMODELS_CHANNEL", f"http://127.0.0.1:{closed.getsockname()[1]}/channel")
        with pytest.raises(ToolchainError, match=r"Could not download Stan\. Check the network"):
            compile_program(program)
    assert str(bare_machine) in capsys.readouterr().err
    assert {file.suffix for file in bare_machine.iterdir()} <= {".lock"}


def test_a_full_disk_is_found_before_the_download(program, bare_machine, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2e8))
    with pytest.raises(ToolchainError, match=r"only 0\.2 GB free.*PYSTANMODELS_CACHE"):
        compile_program(program)
