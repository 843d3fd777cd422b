import gzip

import numpy as np
import pandas as pd
import pytest

from pystanmodels.errors import DataError
from pystanmodels.formula import learn_design
from pystanmodels.tables import read_table

CLEAN = "town,area,rooms,garden\nZürich,85.5,3,True\nLa Chaux,,4,False\nBern,-1200.25,2,True\n"
EXPECTED = pd.DataFrame(
    {
        "town": ["Zürich", "La Chaux", "Bern"],
        "area": [85.5, np.nan, -1200.25],
        "rooms": [3, 4, 2],
        "garden": [True, False, True],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "thousands commas": CLEAN.replace("-1200.25", '"-1,200.25"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n  \n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "NA": CLEAN.replace(",,", ",NA,"),
    "capital booleans": CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "no-break space": CLEAN.replace(" ", "\u00a0"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="my table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("variant", SAME)
def test_a_file_as_people_save_it_gives_the_clean_table(read, variant):
    pd.testing.assert_frame_equal(read(SAME[variant]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (CLEAN.encode("cp1252"), "encoding=", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "encoding=", {"encoding": "utf-16"}),
        ("Flats for sale\n\n" + CLEAN, "skiprows=", {"skiprows": 2}),
        ("Flats for sale,,,\n" + CLEAN, "skiprows=", {"skiprows": 1}),
        ("sep=,\n" + CLEAN, "skiprows=", {"skiprows": 1}),
    ],
    ids=["cp1252", "utf-16", "title", "padded title", "sep line"],
)
def test_the_message_names_an_option_that_works(read, content, message, remedy):
    with pytest.raises(DataError, match=message):
        read(content)
    pd.testing.assert_frame_equal(read(content, **remedy), EXPECTED)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_an_ambiguous_number_is_never_guessed(read, cell, point, comma):
    text = f"a;b\n{cell};1\n"
    with pytest.raises(DataError, match=f"'{cell}' in column 'a'.*decimal="):
        read(text)
    assert [read(text, decimal=mark).a[0] for mark in ".,"] == [point, comma]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "Add a header"),
        ("a,a\n1,2\n", "more than one column is named 'a'"),
        ("a,b\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ("a,b\n1,2\n3\n", "line 3 has 1 cell"),
        ('a,b\n1,"x\n2,y\n3,z\n', "quote"),
        ("a,b\nx,2\nTotal,2\n", "'Total'"),
    ],
)
def test_a_faulty_file_is_explained(read, content, message):
    with pytest.raises(DataError, match=rf"my table\.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.parquet", "a.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(DataError, match="Cannot read"):
        read(CLEAN, name)


def test_a_file_that_does_not_exist(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_a_stray_cell_never_makes_a_factor(read):
    text = "y,x\n1,1.5\n2,?\n3,2.5\n"
    with pytest.raises(DataError, match=r"'x' has '\?' in row 1"):
        learn_design("y ~ x", read(text))
    np.testing.assert_array_equal(read(text, missing_values=["?"]).x, [1.5, np.nan, 2.5])


def test_codes_keep_their_digits(read):
    table = read("zip,id\n00501,12345678901234567890\n10001,12345678901234567891\n")
    assert table.to_numpy().tolist() == [["00501", "12345678901234567890"], ["10001", "12345678901234567891"]]


@pytest.mark.parametrize("codes", ["-999", -999, [-999], ["-999"]])
def test_a_missing_value_may_be_given_alone_or_as_a_number(read, codes):
    np.testing.assert_array_equal(read("x,y\n9,1\n-999,2\n", missing_values=codes).x, [9, np.nan])


def test_missing_values_are_not_ignored_for_parquet(tmp_path):
    pd.DataFrame({"x": [1, -999]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(DataError, match="its own missing values"):
        read_table(tmp_path / "a.parquet", missing_values=["-999"])


def test_one_name_keeps_only_that_column_as_text(read):
    assert read("zip,p\n10,1\n20,2\n", text="zip").iloc[0].tolist() == ["10", 1]


def test_a_file_of_one_column_keeps_its_missing_values(read):
    np.testing.assert_array_equal(read("y\n1.5\nNA\n2\n").y, [1.5, np.nan, 2])


def test_signs_and_exponents(read):
    table = read("a,b,c\n+1,1E3,inf\n-2,.5,-Inf\n3,5.,1\n")
    assert table.to_dict("list") == {"a": [1, -2, 3], "b": [1000, 0.5, 5], "c": [np.inf, -np.inf, 1]}
    table.loc[0, "b"] = 0
    assert table.b[0] == 0


def test_floats_are_read_exactly(read):
    table = pd.DataFrame({"x": np.random.default_rng(1).lognormal(0, 30, 500), "y": 1})
    pd.testing.assert_frame_equal(read(table.to_csv(index=False)), table, check_exact=True)


def test_row_names_become_the_index(read):
    pd.testing.assert_frame_equal(read(EXPECTED.to_csv()), EXPECTED)


def test_compressed_excel_and_parquet_files(read, tmp_path):
    pd.testing.assert_frame_equal(read(gzip.compress(CLEAN.encode()), "a.csv.gz"), EXPECTED)
    pd.testing.assert_frame_equal(read(EXPECTED.to_parquet(), "a.parquet"), EXPECTED)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="flats", index=False)
        EXPECTED.head(1).to_excel(book, sheet_name="one", index=False, startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.xlsx"), EXPECTED)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.xlsx", sheet="one"), EXPECTED.head(1))
    with pytest.raises(DataError, match="two"):
        read_table(tmp_path / "a.xlsx", sheet="two")


def test_text_in_a_spreadsheet_is_not_read_as_thousands(tmp_path):
    pd.DataFrame({"x": [1.234, 2.5], "y": ["1,234", "2,500"]}).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(DataError, match="'1,234' in column 'y'"):
        read_table(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx", decimal=",")
    assert table.to_dict("list") == {"x": [1.234, 2.5], "y": [1.234, 2.5]}
