"""The sampler's options, under cmdstanpy's names."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from pystanmodels.errors import ModelError

_LARGEST_INT = 2**31 - 1
_METRICS = ("unit_e", "diag_e", "dense_e")


@dataclass(frozen=True)
class _Rule:
    wanted: str
    accepts: Callable[[Any], bool]


def _whole(lowest: int, highest: int = _LARGEST_INT) -> _Rule:
    return _Rule(
        f"a whole number from {lowest} " + ("up" if highest == _LARGEST_INT else f"to {highest}"),
        lambda value: _is_number(value) and isinstance(value, Integral) and lowest <= int(value) <= highest,
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


_FLAG = _Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
_POSITIVE = _Rule("a positive number", lambda value: _is_number(value) and 0 < value < math.inf)
_RULES = {
    "chains": _whole(1),
    "iter_sampling": _whole(1),
    "seed": _whole(0, 2**32 - 1),
    "iter_warmup": _whole(0),
    "parallel_chains": _whole(1),
    "threads_per_chain": _whole(1),
    "thin": _whole(1),
    "max_treedepth": _whole(1, 30),
    "metric": _Rule(
        f"one of {', '.join(_METRICS)}", lambda value: isinstance(value, str) and value in _METRICS
    ),
    "step_size": _POSITIVE,
    "adapt_engaged": _FLAG,
    "adapt_delta": _Rule("a number between 0 and 1", lambda value: _is_number(value) and 0 < value < 1),
    "adapt_init_phase": _whole(0),
    "adapt_metric_window": _whole(0),
    "adapt_step_size": _whole(0),
    "sig_figs": _whole(1, 18),
    "fixed_param": _FLAG,
    "show_progress": _FLAG,
    "timeout": _POSITIVE,
}


def check_options(options: Mapping[str, Any]) -> None:
    """Raise a ModelError for a sampler option that is unknown or invalid. None means the default."""
    for name, value in options.items():
        if name not in _RULES:
            guess = "".join(
                f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, _RULES, 1)
            )
            raise ModelError(f"Unknown sampler option {name!r}.{guess} The options are {', '.join(_RULES)}.")
        if value is not None and not _RULES[name].accepts(value):
            raise ModelError(f"{name} must be {_RULES[name].wanted}, but is {value!r}.")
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
    for name in ("chains", "iter_sampling", "seed"):
        if options[name] is None:
            raise ModelError(f"{name} must be {_RULES[name].wanted}, but is None.")
    given = {name: np.asarray(value).item() for name, value in options.items() if value is not None}
    return Options(**given)
