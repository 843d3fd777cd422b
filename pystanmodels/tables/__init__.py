"""Tables in and out: in memory, from data files, and to CSV."""

from pystanmodels.tables.frames import as_frame
from pystanmodels.tables.reading import read_table
from pystanmodels.tables.writing import as_csv

__all__ = ["as_csv", "as_frame", "read_table"]
