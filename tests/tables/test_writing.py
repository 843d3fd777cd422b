import csv

import pandas as pd
import pytest

from pystanmodels.tables import as_csv, read_table


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@SUM(A1)", " =1", "\t1"])
@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_text_stays_text_in_a_spreadsheet(text, dtype):
    frame = pd.DataFrame({text: pd.array([text], dtype), "number": -1.5}, pd.Index([text], name=text))
    safe = f"'{text}"
    lines = as_csv(frame).decode().splitlines()
    assert list(csv.reader(lines)) == [
        [safe, safe, "number"],
        [safe, safe, "-1.5"],
    ]
    assert frame.iat[0, 0] == frame.index[0] == frame.columns[0] == text


def test_a_written_table_reads_back(tmp_path):
    frame = pd.DataFrame({"label": ['a, "b"', "é"], "mean": [1 / 3, -1e-300]}, index=["x", "cut[T.Good]"])
    (tmp_path / "a.csv").write_bytes(as_csv(frame))
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), frame, check_exact=True)
