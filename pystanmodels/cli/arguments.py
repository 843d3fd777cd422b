"""The arguments that several commands share, and reading those that are more than a number or a word."""

import ast
import csv
import re
from collections.abc import Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pystanmodels as psm
from pystanmodels.errors import ModelError, StorageError

SavedFit = Annotated[Path, Argument(metavar="FIT", help="A file written by `fit --save`.")]
Prob = Annotated[float, Option(help="The probability that each interval holds.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write the CSV to this file.")]

Sep = Annotated[str | None, Option(help=r"DATA's separator, such as ';' or '\t'. By default, what fits.")]
Decimal = Annotated[str | None, Option(help="DATA's decimal mark, '.' or ','. By default, what fits.")]
Encoding = Annotated[str, Option(help="DATA's encoding, such as cp1252 or utf-16.")]
Skiprows = Annotated[int, Option(min=0, help="The number of lines above DATA's header.")]
Sheet = Annotated[str | None, Option(help="The name of DATA's Excel sheet. By default, the first.")]
MissingValues = Annotated[
    list[str] | None,
    Option("--missing-value", help="A cell that means a missing value, besides the usual ones. Repeatable."),
]

_PRIOR = re.compile(r"\s*(?P<key>.+?)\s*[=~]\s*(?P<name>\w+)\s*(?P<numbers>\([^()]*\))?\s*")


def read_data(
    path: Path,
    sep: str | None,
    decimal: str | None,
    encoding: str,
    skiprows: int,
    sheet: str | None,
    missing_values: list[str] | None,
    text: Sequence[str] = (),
) -> Any:
    from pystanmodels.tables.cells import MISSING_VALUES

    return psm.read_table(
        path,
        sep="\t" if sep == r"\t" else sep,
        decimal=decimal,
        encoding=encoding,
        skiprows=skiprows,
        sheet=sheet or 0,
        missing_values=[*MISSING_VALUES, *(missing_values or ())],
        text=text,
    )


def text_columns(table: Any) -> list[str]:
    """In another file, these columns' levels may all look like numbers: "1.10" must not become 1.1."""
    from pandas.api.types import is_string_dtype

    return [name for name in table if is_string_dtype(table[name])]


def with_orders(table: Any, orders: Sequence[str]) -> Any:
    """The table with an ordered categorical for each text such as `size=low,mid,high`."""
    import pandas as pd

    from pystanmodels.formula import columns
    from pystanmodels.formula.factors import label_of

    for order in orders:
        name, _, listed = (part.strip() for part in order.partition("="))
        levels = [level.strip() for level in next(csv.reader([listed], skipinitialspace=True))]
        if len(levels) < 2 or len(set(levels)) < len(levels):
            raise ModelError(
                f"Cannot read the order {order!r}. List each level once, as in size=low,mid,high."
            )
        columns.require_columns(table, [name])
        labels = table[name].astype(object).map(label_of, na_action="ignore")
        unlisted = labels.notna() & ~labels.isin(levels)
        columns.refuse_rows(unlisted.to_numpy(), labels, "Add that level to --order.")
        table = table.copy(deep=False)
        table[name] = pd.Categorical(labels, levels, ordered=True)
    return table


def read_priors(texts: Sequence[str]) -> dict[str, Any]:
    """Priors from texts such as `x=Normal(0, 1)`. Nothing in them is run."""
    from pystanmodels import priors

    known: dict[str, Any] = {
        name: kind for name, kind in vars(priors).items() if name in psm.__all__ and is_dataclass(kind)
    }
    found = {}
    for text in texts:
        match = _PRIOR.fullmatch(text)
        if not match or match["name"] not in known:
            raise ModelError(
                f"Cannot read the prior {text!r}. Write it as in 'x=Normal(0, 1)', with one of "
                f"{', '.join(known)}."
            )
        if match["key"] in found:
            raise ModelError(f"There are two priors for {match['key']!r}. Give one.")
        try:
            call: Any = ast.parse(f"prior{match['numbers'] or '()'}", mode="eval").body
            named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
            found[match["key"]] = known[match["name"]](*map(ast.literal_eval, call.args), **named)
        except ModelError:
            raise
        except (SyntaxError, TypeError, ValueError) as error:
            wanted = ", ".join(known[match["name"]].__dataclass_fields__)
            raise ModelError(
                f"Cannot read the prior {text!r}. Give numbers, as in {match['name']}({wanted})."
            ) from error
    return found


def check_outputs(outputs: Sequence[Path | None], *, inputs: Sequence[Path | None]) -> None:
    """Refuse, before any work, a file that cannot be written or would replace another of the command's."""
    taken = [path.expanduser().resolve() for path in inputs if path]
    for path in filter(None, outputs):
        target = path.expanduser().resolve()
        if target in taken:
            raise StorageError(f"{path} is named twice, so it would be overwritten. Choose another name.")
        if target.is_dir():
            raise StorageError(f"{path} is a folder. Name a file.")
        if not target.parent.is_dir():
            raise StorageError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
        taken.append(target)
