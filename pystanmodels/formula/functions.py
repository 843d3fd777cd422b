"""The functions that a formula may call. Nothing else can be reached from a formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.formula import bases
from pystanmodels.formula.factors import CONTRASTS, Contrast, Factor, as_factor, label_of


@dataclass(frozen=True)
class Learned:
    """A transform whose state comes from the training rows and is then frozen."""

    learn: Callable[..., Any]  # (x, weights, options) -> plain JSON
    apply: Callable[[Floats, Any], Any] = lambda x, state: state


def _unary(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # NumPy would take a second argument as the place to write its result.
    return lambda x: function(x)


def _where(test: Any, yes: Any, no: Any) -> Any:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


def _factor(
    x: Any, contrast: Any = None, *, levels: list[Any] | None = None, ref: Any = None, reference: Any = None
) -> Factor:
    factor = as_factor(x)
    if levels is not None:
        factor = factor.in_order([label_of(level) for level in levels])
    if contrast is None:
        contrast = _treatment(reference, base=ref)
    elif ref is not None or reference is not None:
        raise ValueError("give a contrast or a reference level, not both")
    elif isinstance(contrast, str) and contrast in CONTRAST_MAKERS:
        contrast = CONTRAST_MAKERS[contrast]()
    if not isinstance(contrast, Contrast):
        raise ValueError(f"its second argument must be one of the contrasts {', '.join(CONTRASTS)}")
    return replace(factor, contrast=contrast, declared=True)


def _treatment(reference: Any = None, *, base: Any = None) -> Contrast:
    if reference is not None and base is not None:
        raise ValueError("name the reference level alone, as in Treatment('low')")
    chosen = base if reference is None else reference
    return Contrast("Treatment", None if chosen is None else label_of(chosen))


def _named_contrast(name: str) -> Callable[..., Contrast]:
    return _treatment if name == "Treatment" else lambda: Contrast(name)


_NUMPY = (
    "abs sqrt exp expm1 exp2 log2 log10 log1p sin cos tan tanh arcsin arctan arcsinh floor ceil sign square"
)

# Row by row, on numbers.
NUMERIC: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(np, name)) for name in _NUMPY.split()},
    "asin": _unary(np.arcsin),
    "atan": _unary(np.arctan),
    "asinh": _unary(np.arcsinh),
    "ceiling": _unary(np.ceil),
    "as.numeric": lambda x: x,
    "exp10": lambda x: 10.0**x,
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
    "power": lambda x, exponent: x**exponent,
    "round": lambda x, digits=0: np.round(x, int(digits)),
    "clip": lambda x, lower=None, upper=None: np.clip(x, lower, upper),
    **dict.fromkeys(["logit", "qlogis"], lambda p: np.log(p) - np.log1p(-p)),
    **dict.fromkeys(["expit", "plogis"], lambda x: 1 / (1 + np.exp(-x))),
    **dict.fromkeys(["minimum", "pmin"], lambda x, y: np.minimum(x, y)),
    **dict.fromkeys(["maximum", "pmax"], lambda x, y: np.maximum(x, y)),
    **dict.fromkeys(["where", "ifelse"], _where),
}

LEARNED = {
    "mean": Learned(bases.mean),
    "quantile": Learned(bases.quantile),
    "median": Learned(partial(bases.quantile, q=0.5)),
    "min": Learned(lambda x, weights: bases.quantile(x, weights, 0)),
    "max": Learned(lambda x, weights: bases.quantile(x, weights, 1)),
    "var": Learned(bases.variance),
    **dict.fromkeys(["sd", "std"], Learned(bases.sd)),
    "np.var": Learned(partial(bases.variance, ddof=0)),
    "np.std": Learned(partial(bases.sd, ddof=0)),
    "center": Learned(partial(bases.learn_scale, scale=False), bases.apply_scale),
    "scale": Learned(bases.learn_scale, bases.apply_scale),
    "poly": Learned(bases.learn_polynomial, bases.apply_polynomial),
    "bs": Learned(bases.learn_b_spline, bases.apply_spline),
    "ns": Learned(bases.learn_natural_spline, bases.apply_spline),
}

# Their first argument is read as labels, whatever its type.
FACTORS: dict[str, Callable[..., Factor]] = {
    "relevel": lambda x, ref: _factor(x, ref=ref),
}
FACTORS.update(dict.fromkeys(["C", "factor", "as.factor", "as.character"], _factor))

CONTRAST_MAKERS = {
    spelling: _named_contrast(name)
    for name, (r_name, _) in CONTRASTS.items()
    for spelling in (name, f"contr.{r_name}")
}

PLAIN: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "c": lambda *values: list(values),
    **CONTRAST_MAKERS,
}

KNOWN = frozenset([*NUMERIC, *LEARNED, *FACTORS, *PLAIN])

# What to write in place of functions that users bring from elsewhere.
ADVICE = {
    "cbind": 'Add a column n of successes plus failures, and write "successes ~ x" with trials="n".',
    **dict.fromkeys(["trials", "p", "prop", "proportion"], 'Write "successes ~ x" and pass trials="n".'),
    **dict.fromkeys(["gr", "Error"], "Write a group term as (1 | g)."),
    **dict.fromkeys(
        ["Surv", "cens", "censored", "trunc", "truncated", "mvbind", "se", "me", "mi", "mo", "mm", "gp"],
        "No family has such a term: write the model as a Stan program, and fit it with StanProgram.",
    ),
    **dict.fromkeys(["cut", "qcut"], "Add the classes to the table first, with pandas.cut."),
    "weights": 'Write "y ~ x" and pass weights="w".',
    "offset": "An offset is a term of its own: y ~ x + offset(log(t)).",
    "interaction": "Write a:b.",
    "standardize": "Write scale(x).",
    "ordered": "For a response use pd.Categorical(values, order, ordered=True); for a predictor, C(x, Poly).",
    "astype": "Write C(x) for a factor, or as.numeric(x) for 0 and 1.",
    "as.integer": "Write as.numeric(x) or floor(x).",
    "isin": "Write I(x in [1, 2]).",
    **dict.fromkeys(["s", "te", "cr", "cs", "cc", "rcs"], "For a smooth curve write ns(x, df=4)."),
    **dict.fromkeys(
        ["lag", "shift", "diff", "cumsum", "rank", "sum"],
        "Its value depends on other rows: compute it as a column of the table first.",
    ),
}
