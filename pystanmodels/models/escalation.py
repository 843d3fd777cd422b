"""The sampler's settings: a short warm-up first, and more care each time that the checks fail."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pystanmodels.analysis.diagnostics import ESS_PER_CHAIN, MAX_R_HAT, Diagnosis
from pystanmodels.posterior import Attempt
from pystanmodels.progress import announce

_DENSE_DIMENSIONS = 50  # beyond this, a warm-up is too short to learn every correlation
_ENOUGH_DRAWS = 400
_HOPELESS_R_HAT = 1.5  # chains so far apart after a full warm-up are not joined by smaller steps
# Among more parameters than this, some R-hat often passes 1.01 by chance unless the draws are thinned.
_THINNED_DIMENSIONS = 2000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a model knows about sampling its program."""

    is_whitened: bool = False  # whether the parameters are close to standard normal
    first_delta: float = 0.8  # the acceptance rate to aim for in the first run
    dimensions: int | None = None
    centre: Mapping[str, Any] = field(default_factory=dict)  # parameter values near the mode
    keep: Collection[str] | None = None  # the variables to read
    digits: int | None = None  # significant figures in Stan's output
    threaded_data: Mapping[str, Any] | None = None  # what to change so that threads share a chain's work


def ladder(plan: Plan, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The settings to try in turn. The user's options override each."""
    is_small = plan.dimensions is not None and plan.dimensions <= _DENSE_DIMENSIONS
    full = {"iter_warmup": 1000, "metric": "dense_e" if is_small else "diag_e"}
    short = {"iter_warmup": 100, "metric": "unit_e", "max_treedepth": 7, "adapt_delta": plan.first_delta}
    steps: list[dict[str, Any]] = [
        short if plan.is_whitened and "metric" not in options else {**full, "adapt_delta": 0.8},
        {**full, "adapt_delta": 0.95},
        {**full, "metric": "diag_e", "adapt_delta": 0.995, "thin": 3},
    ]
    distinct: list[dict[str, Any]] = []
    for step in steps:
        if (plan.dimensions or 0) > _THINNED_DIMENSIONS:
            step.setdefault("thin", 2)
        settings = step | {name: options[name] for name in (*step, "thin") if name in options}
        if settings not in distinct:
            distinct.append(settings)
    return distinct[:1] if options.get("fixed_param") else distinct


def could_improve(checks: Diagnosis, settings: Mapping[str, Any], chains: int, draws: int) -> bool:
    """Whether another run could help. A very short one fails the checks however well it mixes."""
    if settings["metric"] != "unit_e" and checks.max_r_hat > _HOPELESS_R_HAT:
        return False
    if draws >= _ENOUGH_DRAWS or checks.ok:
        return not checks.ok
    slack = 1000 / draws
    return (
        checks.divergences > 0
        or checks.max_r_hat > 1 + (MAX_R_HAT - 1) * slack
        or checks.min_ess_bulk < ESS_PER_CHAIN * chains / slack
    )


def announce_rerun(attempts: Sequence[Attempt]) -> None:
    if attempts:
        announce(
            f"The draws failed their checks ({', '.join(attempts[-1].problems)}). Sampling with more care."
        )
