"""The sampler's options, under cmdstanpy's names."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pystanmodels.arguments import check_seed, check_whole, is_number
from pystanmodels.errors import ModelError
from pystanmodels.messages import guess

_METRICS = ("unit_e", "diag_e", "dense_e")
_REQUIRED = ("chains", "iter_sampling", "seed")

type _Check = Callable[[str, Any], None]


def _rule(wanted: str, accepts: Callable[[Any], bool]) -> _Check:
    def check(name: str, value: Any) -> None:
        if not accepts(value):
            raise ModelError(f"{name} must be {wanted}, but is {value!r}.")

    return check


_FLAG = _rule("True or False", lambda value: isinstance(value, bool | np.bool_))
_POSITIVE = _rule("a positive number", lambda value: is_number(value) and 0 < value < math.inf)
_COUNT = partial(check_whole, lowest=0)
_CHECKS: dict[str, _Check] = {
    "chains": check_whole,
    "iter_sampling": check_whole,
    "seed": check_seed,
    "iter_warmup": _COUNT,
    "parallel_chains": check_whole,
    "threads_per_chain": check_whole,
    "thin": check_whole,
    "max_treedepth": partial(check_whole, highest=30),
    "metric": _rule(
        f"one of {', '.join(_METRICS)}", lambda value: isinstance(value, str) and value in _METRICS
    ),
    "step_size": _POSITIVE,
    "adapt_engaged": _FLAG,
    "adapt_delta": _rule("a number between 0 and 1", lambda value: is_number(value) and 0 < value < 1),
    "adapt_init_phase": _COUNT,
    "adapt_metric_window": _COUNT,
    "adapt_step_size": _COUNT,
    "sig_figs": partial(check_whole, highest=18),
    "fixed_param": _FLAG,
    "show_progress": _FLAG,
    "timeout": _POSITIVE,
}


def check_options(options: Mapping[str, Any]) -> None:
    """Raise a ModelError for a sampler option that is unknown or invalid. None means the default."""
    for name, value in options.items():
        if name not in _CHECKS:
            raise ModelError(
                f"Unknown sampler option {name!r}.{guess(name, _CHECKS)} "
                f"The options are {', '.join(_CHECKS)}."
            )
        if value is not None:
            _CHECKS[name](name, value)
    adapts = options.get("adapt_engaged") in (None, True) and not options.get("fixed_param")
    if adapts and options.get("iter_warmup") == 0:
        raise ModelError("iter_warmup=0 leaves no time to adapt. Raise it, or pass adapt_engaged=False.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked options, with Stan's defaults."""

    chains: int
    iter_sampling: int
    seed: int
    iter_warmup: int = 1000
    parallel_chains: int | None = None
    threads_per_chain: int = 1
    thin: int = 1
    max_treedepth: int = 10
    metric: str = "diag_e"
    step_size: float = 1.0
    adapt_engaged: bool = True
    adapt_delta: float = 0.8
    adapt_init_phase: int = 75
    adapt_metric_window: int = 25
    adapt_step_size: int = 50
    sig_figs: int | None = None
    fixed_param: bool = False
    show_progress: bool | None = None
    timeout: float | None = None

    def method_arguments(self) -> list[str]:
        """The sampler's part of CmdStan's command line."""
        sample = f"method=sample num_samples={self.iter_sampling} thin={self.thin}"
        if self.fixed_param:
            return f"{sample} num_warmup=0 adapt engaged=0 algorithm=fixed_param".split()
        return (
            f"{sample} num_warmup={self.iter_warmup} "
            f"adapt engaged={self.adapt_engaged:d} delta={self.adapt_delta} "
            f"init_buffer={self.adapt_init_phase} window={self.adapt_metric_window} "
            f"term_buffer={self.adapt_step_size} "
            f"algorithm=hmc engine=nuts max_depth={self.max_treedepth} "
            f"metric={self.metric} stepsize={self.step_size}"
        ).split()


def read_options(options: Mapping[str, Any]) -> Options:
    """Check options and fill in the defaults."""
    check_options(options)
    for name in _REQUIRED:
        _CHECKS[name](name, options[name])
    given = {name: np.asarray(value).item() for name, value in options.items() if value is not None}
    return Options(**given)
