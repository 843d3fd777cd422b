"""How a result that is a heading and a table looks in a terminal and in Jupyter."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

_FORMAT = {"float_format": "{:.4g}".format, "max_rows": 30}


class TableDisplay(ABC):
    @abstractmethod
    def _shown(self) -> tuple[str, pd.DataFrame]:
        """The heading and the table."""

    def __repr__(self) -> str:
        heading, table = self._shown()
        return f"{heading}\n{table.to_string(**_FORMAT)}"

    def _repr_html_(self) -> str:
        heading, table = self._shown()
        return f"<div><p>{escape(heading)}</p>{table.to_html(border=0, **_FORMAT)}</div>"
