"""The largest formulas and designs that are accepted; docs/limits.md states them."""

from pystanmodels.errors import DataError

MAX_FORMULA_LENGTH = 100_000
MAX_NESTING = 30
MAX_EXPRESSION_DEPTH = 100
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_GROUP_COLUMNS = 20
MAX_DEGREE = 20
MAX_SPLINE_COLUMNS = 100
# Text with more levels than this, and almost a level for each row, is taken for an identifier.
MAX_IDENTIFIER_LEVELS = 20


def check_cells(rows: int, columns: int) -> None:
    """Refuse a matrix that is too large, before it is allocated."""
    if rows * columns > MAX_CELLS:
        raise DataError(
            f"The design would have {rows:,} rows x {columns:,} columns, above the limit of "
            f"{MAX_CELLS:,} cells. Use fewer terms or rows, or write a factor with many levels as "
            "a group term, (1 | factor)."
        )
