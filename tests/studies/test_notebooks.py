"""The stored notebooks. `make notebooks` runs them."""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("name", ["quickstart", "wine", "coins", "home_runs", "partial_pooling"])
def test_stored_whole_small_and_free_of_local_paths(name):
    text = (FOLDER / f"{name}.ipynb").read_text(encoding="utf-8")
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert all(cell["outputs"] for cell in cells)
    assert len(text) < 500_000
    words = re.sub(r'"image/png": "[^"]*"', "", text)
    assert not re.search(r"(?<![\w<])/\w+/\w+/|[A-Z]:\\\\Users|site-packages", words)
