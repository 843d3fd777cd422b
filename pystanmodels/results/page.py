"""A self-contained HTML page of text, tables and figures."""

import base64
import contextlib
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.figure
import pandas as pd
from PIL import Image

from pystanmodels.files import write_atomically

MAX_TABLE_ROWS = 500


class Preformatted(str):
    """Text whose spacing matters, such as a printed model."""


class Alert(str):
    """A paragraph that the reader must not miss."""


type Item = str | pd.DataFrame | matplotlib.figure.Figure


@dataclass(frozen=True)
class Section:
    """A heading with its items: paragraphs, `Alert`s, `Preformatted` text, DataFrames and figures."""

    title: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Page:
    """A title, an introduction, a list of contents and the sections. No text in it is read as HTML.

    Examples
    --------
    >>> "<p>a &lt; b</p>" in Page("Title", [Section("Heading", ["a < b"])]).html()
    True
    """

    title: str
    sections: Sequence[Section]
    introduction: Sequence[Item] = ()

    def html(self) -> str:
        templates = jinja2.Environment(loader=jinja2.PackageLoader("pystanmodels.results"), autoescape=True)
        return templates.get_template("page.html").render(
            page=self,
            introduction=[_rendered(item, self.title) for item in self.introduction],
            sections=[
                (own.title, [_rendered(item, own.title) for item in own.items]) for own in self.sections
            ],
        )

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Write the page whole or not at all, making its folder if need be."""
        content, folder = self.html().encode(errors="replace"), Path(path).expanduser().parent
        with contextlib.suppress(OSError):  # writing then fails, and says why
            folder.mkdir(parents=True, exist_ok=True)
        return write_atomically(path, content)


def _rendered(item: Item, context: str) -> tuple[str, Any]:
    if isinstance(item, matplotlib.figure.Figure):
        alt = item.get_suptitle().replace(r"\$", "$") or f"Figure: {context}"
        return "figure", {"png": base64.b64encode(_png(item)).decode(), "alt": alt}
    if isinstance(item, pd.DataFrame):
        return "table", _table(item)
    if isinstance(item, Preformatted):
        return "preformatted", item
    return "alert" if isinstance(item, Alert) else "paragraph", item


def _png(figure: matplotlib.figure.Figure) -> bytes:
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=100, pil_kwargs={"compress_level": 0})
    # A palette looks the same, at about a third of the size.
    Image.open(full).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, format="png")
    return small.getvalue()


def _table(table: pd.DataFrame) -> str:
    is_numbered = isinstance(table.index, pd.RangeIndex) and table.index.name is None
    return table.to_html(
        border=0,
        index=not is_numbered,
        float_format=_number,
        na_rep="",
        max_rows=MAX_TABLE_ROWS,
        justify="right",
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
