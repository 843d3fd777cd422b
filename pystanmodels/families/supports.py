"""The responses that families allow, and how a column becomes their numbers."""

import numpy as np
import pandas as pd

from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import DataError
from pystanmodels.families.record import Family, Support
from pystanmodels.formula.factors import label_of

MAX_CATEGORIES = 50
_FAILURE_FIRST = [("failure", "success"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t")]


def _is_numeric(response: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(response) or pd.api.types.is_bool_dtype(response)


def _is_whole(y: Floats) -> Bools:
    return (y >= 0) & (y == np.floor(y))


def _binary_labels(response: pd.Series) -> tuple[str, ...]:
    if pd.api.types.is_bool_dtype(response):
        return ("False", "True")
    if _is_numeric(response):
        return ()
    labels = sorted(map(label_of, response.unique()), key=str.casefold)
    if isinstance(response.dtype, pd.CategoricalDtype):
        declared = [label_of(category) for category in response.cat.categories]
        labels = declared if len(declared) == 2 else [label for label in declared if label in labels]
    if len(labels) != 2 or labels[0].strip().casefold() == labels[1].strip().casefold():
        raise DataError(
            f"The response {response.name!r} has the labels {labels[:6]}, but a bernoulli response needs two "
            "different ones. Recode it as 0 and 1."
        )
    # "yes" is the success even where a category order puts it first.
    is_reversed = (labels[1].casefold(), labels[0].casefold()) in _FAILURE_FIRST
    return tuple(labels[::-1] if is_reversed else labels)


def _ordered_labels(response: pd.Series) -> tuple[str, ...]:
    if isinstance(response.dtype, pd.CategoricalDtype) and response.cat.ordered:
        categories = list(response.cat.categories)
    elif all(isinstance(value, int | float | np.number | np.bool_) for value in response.unique()):
        categories = sorted(response.unique().tolist())
    else:
        raise DataError(
            f"The response {response.name!r} has labels such as {response.iloc[0]!r} in no stated order. "
            "Give their order with pd.Categorical(values, categories=[...], ordered=True), or number them."
        )
    if not 2 <= len(categories) <= MAX_CATEGORIES:
        raise DataError(
            f"The response {response.name!r} has {len(categories)} categories, but an ordinal response needs "
            f"2 to {MAX_CATEGORIES}. Merge categories, or use a family for numbers."
        )
    return tuple(map(label_of, categories))


REAL = Support(kind="continuous", description="a finite number", allows=np.isfinite)
POSITIVE = Support(kind="continuous", description="above 0", allows=lambda y: y > 0)
FRACTION = Support(
    kind="continuous",
    description="between 0 and 1, and neither of them",
    allows=lambda y: (y > 0) & (y < 1),
    remedy="Divide percentages by 100. For shares of a known total, fit the counts with the beta_binomial "
    "family. Otherwise move 0 and 1 inwards: with n rows, fit (y * (n - 1) + 0.5) / n",
)
COUNT = Support(kind="count", description="a whole number from 0 up", allows=_is_whole)
BINARY = Support(
    kind="binary",
    description="0 or 1, a boolean, or one of two labels",
    allows=lambda y: (y == 0) | (y == 1),
    find_labels=_binary_labels,
)
ORDERED = Support(kind="ordinal", description="a category", allows=_is_whole, find_labels=_ordered_labels)


def code_response(
    family: Family, response: pd.Series, *, labels: tuple[str, ...], trials: Floats | None, complete: Bools
) -> Floats:
    """The response as numbers, or as positions among `labels`. Incomplete rows give NaN."""

    def refuse(is_bad: Bools, problem: str) -> None:
        if (is_bad := is_bad & complete).any():
            row = int(is_bad.argmax())
            value, label = response.iloc[[row]].tolist()[0], response.index[[row]].tolist()[0]
            raise DataError(
                f"The response {response.name!r} is {value!r} in row {label!r} "
                f"({is_bad.sum():,} such in all), {problem}."
            )

    if labels and not (family.support.kind == "binary" and _is_numeric(response)):
        codes, values = pd.factorize(response, use_na_sentinel=False)
        y = pd.Index(labels).get_indexer([label_of(value) for value in values.tolist()])[codes].astype(float)
        refuse(y < 0, f"which is not one of the fitted categories {list(labels)}. Correct or drop the row")
    else:
        numbers = response if _is_numeric(response) else pd.to_numeric(response.astype(str), errors="coerce")
        y = numbers.to_numpy(dtype=float, na_value=np.nan)
        refuse(
            ~(np.isfinite(y) & family.support.allows(y)),
            f"but for the {family.name} family it must be {family.support.description}. "
            f"{family.support.remedy}",
        )
    if trials is not None:
        refuse(y > trials, "which is more successes than trials. Correct the row, or check `trials`")
    return y if complete.all() else np.where(complete, y, np.nan)
