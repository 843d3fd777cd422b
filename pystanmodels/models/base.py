"""What every model does: fit, draw from its prior, and export."""

import filecmp
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pystanmodels import engine
from pystanmodels.analysis.diagnostics import diagnose
from pystanmodels.arguments import check_whole
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Model
from pystanmodels.errors import ConvergenceWarning, ModelError, StorageError, warn
from pystanmodels.models import escalation
from pystanmodels.posterior import Attempt, Posterior
from pystanmodels.results.fit import Fit
from pystanmodels.seeds import choose_seed

MAX_VALUES = 500_000_000
# Other libraries' arguments.
_ELSEWHERE = {
    "offset": "offset(log(t)) in the formula",
    "prior": "priors",
    "iter": "draws and iter_warmup",
    **dict.fromkeys(["warmup", "tune"], "iter_warmup"),
    "cores": "parallel_chains",
    "random_seed": "seed",
    **dict.fromkeys(["control", "target_accept"], "adapt_delta"),
}


class StanModel(Model, ABC):
    """A Stan program with its data. Print it to see its priors."""

    @property
    @abstractmethod
    def source(self) -> Path:
        """The Stan program."""

    @abstractmethod
    def stan_data(self) -> dict[str, Any]:
        """The values of the program's data block."""

    @classmethod
    @abstractmethod
    def restore(cls, state: Mapping[str, Any], data: pd.DataFrame) -> Self:
        """The inverse of `state`. It needs no Stan, and runs no code from `state`."""

    @abstractmethod
    def _plan(self) -> escalation.Plan:
        """How to sample the program."""

    @abstractmethod
    def _label(self, variables: Mapping[str, Floats], rng: np.random.Generator) -> Posterior:
        """Stan's draws, on the user's scale."""

    @abstractmethod
    def _draw_prior(self, shape: tuple[int, int], rng: np.random.Generator) -> Posterior:
        """Independent draws from the prior, for (chains, draws)."""

    def fit(
        self,
        chains: int = 4,
        draws: int = 1000,
        seed: int | None = None,
        *,
        method: str = "nuts",
        **options: Any,
    ) -> Fit:
        """Sample the posterior and check the draws.

        If they fail the checks, the sampler runs again with a longer warm-up and smaller steps. If that
        fails too, a `ConvergenceWarning` says why.

        Parameters
        ----------
        chains, draws
            The number of chains, and of draws to keep from each.
        seed
            The same seed gives the same draws from the same build. By default the fit records a new one.
        method
            "nuts", or on very tall data "laplace": a normal approximation, corrected by importance weights.
        **options
            cmdstanpy's sampler options, such as `adapt_delta`, `iter_warmup`, `thin`, `inits` and
            `threads_per_chain`. They hold in every run.
        """
        check_whole("chains", chains)
        check_whole("draws", draws)
        seed = choose_seed(seed)
        if method not in ("nuts", "laplace"):
            raise ModelError(f'method must be "nuts" or "laplace", not {method!r}.')
        options = {name: value for name, value in options.items() if value is not None}
        if other := next((name for name in options if name in _ELSEWHERE), None):
            raise ModelError(f"There is no option {other!r}. Use {_ELSEWHERE[other]}.")
        engine.check_options({name: value for name, value in options.items() if name != "inits"})
        if "iter_sampling" in options:
            draws = -(-options.pop("iter_sampling") // options.get("thin", 1))
        _check_limit(chains * draws, self._plan().dimensions or 1)
        run = self._sample if method == "nuts" else self._approximate
        fit = run(chains, draws, seed, options)
        if not (checks := fit.checks).ok:
            warn(f"{self.title}\n{checks}", ConvergenceWarning)
        return fit

    def sample_prior(self, chains: int = 4, draws: int = 1000, seed: int | None = None) -> Fit:
        """Independent draws from the prior, as a `Fit`: its predictions and checks are those of the prior."""
        check_whole("chains", chains)
        check_whole("draws", draws)
        seed = choose_seed(seed)
        posterior = self._draw_prior((chains, draws), np.random.default_rng(seed))
        return Fit(self, replace(posterior, method="prior", seed=seed))

    def export(self, folder: str | PathLike[str]) -> tuple[Path, Path]:
        """Write the program and its data for plain CmdStan, and return the two files.

        A file that is already there must be the same, so an edited program is never overwritten.
        """
        program = Path(folder, self.source.name)
        data, text = program.with_suffix(".json"), engine.standalone_source(self.source)
        try:
            program.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=program.parent) as staging:
                staged = {file: Path(staging, file.name) for file in (program, data)}
                staged[program].write_text(text, encoding="utf-8")
                engine.write_data(staged[data], self.stan_data())
                for file, new in staged.items():
                    if file.exists() and not filecmp.cmp(file, new, shallow=False):
                        raise StorageError(
                            f"{file} exists and differs. Move it, or export to another folder."
                        )
                for file, new in staged.items():
                    new.replace(file)
        except OSError as error:
            raise StorageError(f"Cannot export to {folder}: {error}. Choose a writable folder.") from error
        return program, data

    def __repr__(self) -> str:
        return str(self)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached can be large, and is quick to compute again.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _sample(self, chains: int, draws: int, seed: int, options: dict[str, Any]) -> Fit:
        plan, data = self._plan(), self.stan_data()
        attempts: list[Attempt] = []
        threads = options.get(
            "threads_per_chain", 1 if "parallel_chains" in options else engine.usable_cores() // chains
        )
        if plan.threaded_data and threads > 1:
            data, options = {**data, **plan.threaded_data}, {**options, "threads_per_chain": threads}
        # Compiling is no part of an attempt's time.
        engine.compile_program(self.source, threads=options.get("threads_per_chain", 1) > 1)
        for settings in escalation.ladder(plan, options):
            escalation.announce_rerun(attempts)
            start = time.perf_counter()
            iterations = draws * settings.get("thin", 1)
            run = engine.sample(
                self.source,
                data,
                chains=chains,
                iter_sampling=iterations,
                seed=seed,
                keep=plan.keep,
                **{"sig_figs": plan.digits, **options, **settings},
            )
            posterior = replace(
                self._label(run.variables, np.random.default_rng(seed)), stats=run.stats, seed=seed
            )
            checks = diagnose(posterior)
            problems = tuple(problem.check for problem in checks.problems)
            attempts.append(Attempt(options=settings, seconds=time.perf_counter() - start, problems=problems))
            if not escalation.could_improve(checks, settings, chains, draws):
                break
        return Fit(self, replace(posterior, attempts=tuple(attempts)), checks)

    def _approximate(self, chains: int, draws: int, seed: int, options: dict[str, Any]) -> Fit:
        from pystanmodels.models.laplace import corrected_draws

        if options:
            raise ModelError(f'method="laplace" takes no sampler options. Leave out {", ".join(options)}.')
        start, rng = time.perf_counter(), np.random.default_rng(seed)
        run = corrected_draws(self.source, self.stan_data(), self._plan(), (chains, draws), rng)
        attempt = Attempt(options={}, seconds=time.perf_counter() - start, problems=())
        posterior = self._label(run.variables, rng)
        return Fit(
            self, replace(posterior, stats=run.stats, method="laplace", seed=seed, attempts=(attempt,))
        )


def _check_limit(draws: int, parameters: int) -> None:
    if draws * parameters > MAX_VALUES:
        raise ModelError(
            f"{draws:,} draws of {parameters:,} parameters are above the limit of {MAX_VALUES:,} values. "
            "Ask for fewer draws, or use fewer groups."
        )
