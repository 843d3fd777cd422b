import io
import sys

import pytest

from pystanmodels import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "patience", "show", "shown"),
    [
        (Terminal, 0, None, True),
        (Notebook, 0, None, True),
        (io.StringIO, 0, None, False),
        (Terminal, 1000, None, False),
        (Terminal, 0, False, False),
        (io.StringIO, 0, True, True),
    ],
)
def test_a_bar_is_for_someone_who_watches_and_waits(monkeypatch, stream, patience, show, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", patience)
    with progress.Progress("Sampling", total=4, show=show) as bar:
        bar.advance()
    text = sys.stderr.getvalue()
    assert "Sampling:  25%" in text if shown else text == ""
