"""Match the keys of a user's priors to a regression's parameters."""

from collections.abc import Iterator, Mapping
from typing import Any

from pystanmodels.errors import ModelError
from pystanmodels.messages import guess, listed
from pystanmodels.models.regression.layout import PREFIXES, THRESHOLD, Layout
from pystanmodels.priors import LKJ, CoefficientPrior, Flat, Horseshoe, Prior, ScalePrior

_EXAMPLES = {
    CoefficientPrior: "Normal, StudentT, Cauchy, Laplace or Flat",
    ScalePrior: "HalfNormal, HalfStudentT, HalfCauchy, Exponential or Gamma",
    LKJ: "LKJ",
}


def match_priors(given: Mapping[str, Any], layout: Layout) -> dict[str, Prior]:
    """The user's prior for each parameter that has one. The most specific key wins.

    A group term's correlations share one prior, under the label of the first.
    """
    targets = list(_targets(layout))
    by_key = _spell_keys(given, [key for _, keys, _ in targets for key in keys])
    slopes = set(layout.coefficients[0]) - {"Intercept"}
    matched: dict[str, Prior] = {}
    for label, keys, kind in targets:
        key = next((key for key in keys if key in by_key), None)
        if key is None or (isinstance(by_key[key], Horseshoe) and (label, key) == ("Intercept", "*")):
            continue
        prior = by_key[key]
        if not (isinstance(prior, kind) or (isinstance(prior, Horseshoe) and label in slopes)):
            raise ModelError(
                f"{prior!r} cannot be the prior of {label} (key {key!r}). Use {_EXAMPLES[kind]}."
            )
        matched[label] = prior
    if len({prior for prior in matched.values() if isinstance(prior, Horseshoe)}) > 1:
        raise ModelError("The slopes with a Horseshoe share its scales, so give them all the same one.")
    if layout.family.zero_part == "inflated":
        for label in layout.coefficients[1]:
            if isinstance(matched.get(label), Flat):
                raise ModelError(
                    f"A Flat prior on {label} leaves the posterior improper, because the data never rule out "
                    "zi = 0. Use a proper prior, such as Normal(0, 5)."
                )
    return matched


def _targets(layout: Layout) -> Iterator[tuple[str, list[str], type[Prior]]]:
    """Each label, the keys that reach it from the most specific on, and the kind of prior that it takes."""
    for prefix, predictor in zip(PREFIXES, layout.predictors, strict=False):
        for term, columns in predictor.terms.items():
            if not (layout.thresholds and term == "Intercept"):
                for column in columns:
                    yield prefix + column, [prefix + key for key in (column, term, "*")], CoefficientPrior
    if layout.thresholds:
        yield THRESHOLD, [THRESHOLD], CoefficientPrior
    for name in layout.auxiliary:
        yield name, [name], ScalePrior
    for group in layout.groups:
        for label in group.sds:
            yield label, [label, f"sd(*|{group.term.factor})", "sd(*)"], ScalePrior
        if labels := group.correlations:
            own = labels if len(labels) == 1 else []
            yield labels[0], [*own, f"cor(*|{group.term.factor})", "cor(*)"], LKJ


def _spell_keys(given: Mapping[str, Any], valid: list[str]) -> dict[str, Any]:
    """The priors under the keys' own spelling. Spaces and the order of an interaction do not matter."""
    if not isinstance(given, Mapping):
        raise ModelError(f'priors must be a dict, such as {{"*": Normal(0, 5)}}, but is {given!r:.60}.')
    known = dict.fromkeys(valid)
    spelled: dict[str, Any] = {}
    for key, prior in given.items():
        matches = [key] if key in known else [name for name in known if _loose(name) == _loose(str(key))]
        if len(matches) != 1:
            shown = sorted(known, key=lambda name: "*" not in name)
            raise ModelError(
                f"The prior key {key!r} matches no parameter.{guess(str(key), known)} "
                f"The keys are {listed(shown)}."
            )
        if matches[0] in spelled:
            raise ModelError(f"Two prior keys stand for {matches[0]!r}. Keep one.")
        if not isinstance(prior, Prior):
            raise ModelError(f"The prior for {key!r} is {prior!r:.60}. Give one such as psm.Normal(0, 1).")
        spelled[matches[0]] = prior
    return spelled


def _loose(key: str) -> list[str]:
    return sorted(key.replace(" ", "").replace("`", "").split(":"))
