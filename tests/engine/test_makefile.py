import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEXT = 'y ~ `a b` + Q("it\'s") + (1 | g) + $HOME + $(shell touch ran) # ; touch ran'

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Runs make with a ready environment, whose command prints its arguments."""
    for name in ("MAKEFLAGS", "MAKELEVEL", "ARGS", "DATA", "FAMILY", "FORMULA", "VENV"):
        monkeypatch.delenv(name, raising=False)
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, tmp_path)
    programs = tmp_path / ".venv" / "bin"
    programs.mkdir(parents=True)
    (programs / "python").symlink_to(sys.executable)
    (programs / "pystanmodels").write_text(
        "#!.venv/bin/python\nimport json, sys; print(json.dumps(sys.argv[1:]))"
    )
    (programs / "pystanmodels").chmod(0o755)
    (programs / "uv").touch()
    (tmp_path / ".venv" / "ready").touch()
    return lambda *words: json.loads(subprocess.check_output(["make", *words], cwd=tmp_path))


def test_the_users_text_stays_text(make, tmp_path):
    extra = "ARGS=--save 'my $fit.nc' `x` | $(id)"
    words = make("fit", f"FORMULA={TEXT}", f"DATA={TEXT}.csv", "FAMILY=poisson", extra)
    assert words == [
        "fit",
        TEXT,
        f"{TEXT}.csv",
        "--family",
        "poisson",
        "--save",
        "my $fit.nc",
        "`x`",
        "|",
        "$(id)",
    ]
    assert not (tmp_path / "ran").exists()


def test_studies_take_an_optional_file(make):
    assert make("studies") == ["study", "all"]
    assert make("coins") == ["study", "coins"]
    assert make("wine", f"DATA={TEXT}") == ["study", "wine", "--data", TEXT]
