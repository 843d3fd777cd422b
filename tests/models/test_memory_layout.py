"""The programs' speed rests on stanc vectorising the rows, which a small edit can undo without a sign."""

import re
import subprocess

import pytest

from pystanmodels.engine.toolchain import ensure_toolchain
from pystanmodels.families import FAMILIES
from pystanmodels.resources import STAN_FOLDER


@pytest.mark.stan
@pytest.mark.parametrize("program", sorted({family.program for family in FAMILIES.values()}))
def test_vectors_of_rows_are_contiguous(program, tmp_path):
    options = ["--O1", "--debug-mem-patterns", "--include-paths=.", f"--o={tmp_path / 'program.hpp'}"]
    printed = subprocess.run(
        [ensure_toolchain().stanc, *options, program],
        cwd=STAN_FOLDER,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    layouts = re.findall(r"^vector\[(?:N|Q|zeros)\] \w+: (\w+)$", printed, re.MULTILINE)
    assert set(layouts) == {"SoA"}
