"""Read a data file as a table."""

import csv
import io
import os
from collections import Counter
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from pystanmodels.errors import DataError
from pystanmodels.tables.cells import MISSING_VALUES, typed

_SEPARATORS = ("\t", ";", ",", "|")  # a comma may be a decimal mark, so it comes after the others
_SAMPLE_CHARACTERS = 1_000_000
_TITLE_ADVICE = "If lines come before the header, pass skiprows= with their number."


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    skiprows: int = 0,
    sheet: str | int = 0,
    missing_values: Collection[str] = MISSING_VALUES,
    text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel (.xlsx) or Parquet file.

    Empty rows and spaces around cells are dropped. A column becomes numbers only if all its cells are
    numbers or missing; a model refuses one that a stray cell has left as text.

    Parameters
    ----------
    sep
        The character between cells. By default a tab, semicolon, comma or bar, whichever fits.
    decimal
        "." or ",". By default the file's numbers decide, and it is an error if they cannot.
    encoding
        Of a text file, such as "cp1252" or "utf-16".
    skiprows
        The number of lines above the header.
    sheet
        The name or position of an Excel sheet.
    missing_values
        The cells that mean a missing value.
    text
        Columns to leave as text, such as codes that look like numbers.
    """
    if decimal not in (None, ".", ","):
        raise DataError(f'decimal must be "." or ",", not {decimal!r}.')
    file, missing_values, text = Path(path).expanduser(), _as_texts(missing_values), _as_texts(text)
    try:
        if file.suffix.lower() in (".parquet", ".pq"):
            if set(missing_values) - set(MISSING_VALUES):
                raise DataError("Parquet marks its own missing values. Replace other codes after reading it.")
            return pd.read_parquet(file)
        if file.suffix.lower() in (".xlsx", ".xlsm", ".xls"):
            cells, sep = _excel_cells(file, sheet, skiprows, decimal or "."), None
        else:
            cells, sep = _text_cells(file, sep, encoding, skiprows)
        return _with_index(
            typed(_under_header(cells), decimal=decimal, sep=sep, missing_values=missing_values, text=text)
        )
    except UnicodeError as error:
        raise DataError(
            f"Cannot read {path}: its encoding is not {encoding} ({error}). Save it as UTF-8, or pass "
            'encoding=, such as "cp1252" or "utf-16" for a file from Excel.'
        ) from error
    except (OSError, ValueError, LookupError, BadZipFile, csv.Error) as error:
        raise DataError(f"Cannot read {path}: {error}") from error


def _as_texts(values: Any) -> list[str]:
    """Cells are compared as text, and "-999" alone must not stand for "-" and "9"."""
    return list(map(str, values if pd.api.types.is_list_like(values) else [values]))


def _excel_cells(file: Path, sheet: str | int, skiprows: int, mark: str) -> pd.DataFrame:
    """Every cell as text; those stored as numbers are written with the decimal mark."""
    if file.suffix.lower() == ".xls":
        raise DataError("the old Excel format is not supported. Save it as .xlsx or CSV.")
    cells = pd.read_excel(
        file,
        sheet_name=sheet,
        engine="openpyxl",
        header=None,
        skiprows=skiprows,
        dtype=object,
        na_filter=False,
    )
    cells = cells.fillna("")  # cells with an error, such as #DIV/0!
    return cells.map(lambda cell: str(cell).replace(".", mark) if isinstance(cell, float) else str(cell))


def _text_cells(file: Path, sep: str | None, encoding: str, skiprows: int) -> tuple[pd.DataFrame, str]:
    """Every cell as text, the header's too; and the separator."""
    import pyarrow.csv

    with io.TextIOWrapper(pyarrow.input_stream(file), encoding=encoding) as stream:
        skipped = len(list(islice(stream, skiprows)))
        text = stream.read().removeprefix("\ufeff")
    if "\0" in text:
        raise UnicodeError("it holds NUL characters")
    sep = _separator(text) if sep is None else sep
    if len(sep) != 1:
        raise DataError(f"sep must be one character, not {sep!r}.")
    if not (rows := _first_rows(text, sep)):
        raise DataError("it is empty.")
    names = [str(position) for position in range(len(rows[0]))]
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(f"{text}\n".encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.replace(sep, "").strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
        )
    except pyarrow.ArrowInvalid:
        _check_lines(text, sep, len(names), skipped)
        raise
    cells = table.to_pandas()
    if len(cells) and "\n" in str(cells.iat[-1, -1]):  # a quote left open swallows the rest of the file
        _check_lines(text, sep, len(names), skipped)
    return cells, sep


def _first_rows(text: str, sep: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=sep)
    return list(islice((row for row in rows if "".join(row).strip()), 20))


def _separator(text: str) -> str:
    """The first separator that splits the top rows evenly, or else the one that splits the most of them."""
    widths = {sep: [len(row) for row in _first_rows(text, sep)] for sep in _SEPARATORS}
    even = [sep for sep, found in widths.items() if len(set(found)) == 1 and found[0] > 1]
    split = {sep: sum(width > 1 for width in found) for sep, found in widths.items()}
    return even[0] if even else max(split, key=split.__getitem__) if any(split.values()) else ","


def _check_lines(text: str, sep: str, width: int, skipped: int) -> None:
    """Name the first line that does not fit the header."""
    rows = csv.reader(io.StringIO(text), delimiter=sep, strict=True)
    try:
        for row in rows:
            if len(row) != width and "".join(row).strip():
                raise DataError(
                    f"line {skipped + rows.line_num} has {len(row)} cells where the first line has {width}: "
                    f"{sep.join(row)[:80]!r}. {_TITLE_ADVICE} Remove notes below the table, and put quotes "
                    f"around a cell that holds {sep!r}."
                )
    except csv.Error as error:
        raise DataError(f"a quote is misplaced at or before line {skipped + rows.line_num}.") from error


def _under_header(cells: pd.DataFrame) -> pd.DataFrame:
    """Trim the cells, drop empty rows and columns, and name the columns from the first row."""
    cells = cells.astype("str").apply(_tidied)
    filled = cells != ""
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(cells) < 2:
        raise DataError("it has no rows below a header.")
    names = cells.iloc[0].tolist()
    if "" in names[1:]:
        raise DataError(
            f"column {names.index('', 1) + 1} has no name in the first row, which starts with {names[0]!r}. "
            f"{_TITLE_ADVICE}"
        )
    if pd.to_numeric(cells.iloc[0], errors="coerce").notna().all():
        raise DataError("its first row holds only numbers. Add a header that names the columns.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"more than one column is named {repeated[0]!r}. Rename the others.")
    if str(cells.iat[-1, 0]).lower() in ("total", "totals", "grand total"):
        raise DataError(f"its last row, {cells.iat[-1, 0]!r}, would count as an observation. Remove it.")
    return cells.iloc[1:].set_axis(names, axis=1).reset_index(drop=True)


def _tidied(column: pd.Series) -> pd.Series:
    """Text that looks the same is made the same: accents in one form, and plain spaces between words."""
    column = column.str.strip()
    if column.str.isascii().all():
        return column
    return column.str.normalize("NFC").str.replace("(\\D)\u00a0", r"\1 ", regex=True)


def _with_index(table: pd.DataFrame) -> pd.DataFrame:
    """R and pandas write row names as a first column with no name; `y ~ .` must not use them."""
    return table.set_index("").rename_axis(None) if "" in table.columns else table
