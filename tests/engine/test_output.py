import numpy as np
import pytest

from pystanmodels.engine import output
from pystanmodels.errors import StanError

FILE = (
    "# method = sample\n"
    "lp__,a,m.1.1,m.2.1,m.1.2,m.2.2,t.1:1,t.2:1,z.real,z.imag\n"
    "# Adaptation terminated\n"
    "# 1, 1\n"
    "-1,nan,11,21,12,22,1,2,3,4\n"
    "-2,-inf,11,21,12,22,1,2,3,1e-300\n"
    "# \n"
    "#  Elapsed Time: 0 seconds\n"
)


def read(tmp_path, text, keep=None):
    (tmp_path / "chain.csv").write_text(text)
    collector = output.Collector(chains=1, draws=2, keep=keep)
    collector.read(tmp_path / "chain.csv")
    return collector


@pytest.mark.parametrize("block", [1, 1 << 20])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_columns_become_arrays(tmp_path, monkeypatch, block, newline):
    monkeypatch.setattr(output, "_BLOCK_BYTES", block)
    collector = read(tmp_path, FILE.replace("\n", newline))
    expected = {
        "a": [[np.nan, -np.inf]],
        "m": [[[[11, 12], [21, 22]]] * 2],
        "t:1": [[[1, 2]] * 2],
        "z.real": [[3, 3]],
        "z.imag": [[4, 1e-300]],
    }
    np.testing.assert_equal(collector.variables(), {name: np.array(x) for name, x in expected.items()})
    np.testing.assert_equal(collector.stats(), {"lp": np.array([[-1, -2]])})


def test_only_kept_variables_are_stored(tmp_path):
    assert list(read(tmp_path, FILE, keep=["m", "t", "absent"]).variables()) == ["m", "t:1"]


def test_a_file_cut_anywhere_in_its_draws_is_an_error(tmp_path):
    for length in range(FILE.index("# \n")):
        with pytest.raises(StanError, match="full disk"):
            read(tmp_path, FILE[:length])
