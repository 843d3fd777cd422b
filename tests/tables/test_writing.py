import csv
import io

import pandas as pd
import pytest

from pystanmodels.errors import StorageError
from pystanmodels.tables import read_table, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "\t1"])
@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_stays_text_in_a_spreadsheet(text, dtype):
    frame = pd.DataFrame({text: pd.array([text], dtype), "number": -1.5}, pd.Index([text], name=text))
    stream = io.StringIO(newline="")
    write_csv(frame, stream)
    safe = f"'{text}"
    assert list(csv.reader(stream.getvalue().splitlines())) == [[safe, safe, "number"], [safe, safe, "-1.5"]]
    assert frame.iat[0, 0] == frame.index[0] == frame.columns[0] == text


def test_a_written_table_reads_back(tmp_path):
    frame = pd.DataFrame({"label": ['a, "b"', "é"], "mean": [1 / 3, -1e-300]}, index=["x", "cut[T.Good]"])
    write_csv(frame, tmp_path / "a.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), frame, check_exact=True)


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(StorageError, match="absent"):
        write_csv(pd.DataFrame({"x": [1]}), tmp_path / "absent" / "a.csv")
