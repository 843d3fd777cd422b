"""The checks that every fit must pass, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pystanmodels.analysis.convergence import FEWEST_DRAWS, Convergence, convergence
from pystanmodels.arrays import Bools, Floats
from pystanmodels.posterior import Posterior

MAX_R_HAT = 1.01
ESS_PER_CHAIN = 100
MIN_BFMI = 0.2
MAX_PARETO_K = 0.7


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A failed check: `check` names it, and the other fields are sentences."""

    check: str  # "divergences", "r_hat", "ess", "energy", "pareto_k", "draws" or "values"
    finding: str
    advice: str

    def __str__(self) -> str:
        return f"{self.finding} {self.advice}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Diagnosis:
    """Whether the draws can be trusted.

    Attributes
    ----------
    problems
        Each failed check, with what to do.
    max_r_hat, min_ess_bulk, min_ess_tail
        The worst figures over all parameters, single groups' effects included.
    divergences
        The number of divergent transitions after warm-up.
    pareto_k
        The check of a Laplace approximation; None for other methods.
    notes
        What else a reader should know, such as a second run with smaller steps.
    """

    problems: tuple[Problem, ...]
    max_r_hat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    pareto_k: float | None
    notes: tuple[str, ...] = ()
    by_parameter: Convergence

    @property
    def ok(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        last = (
            f"{self.divergences:,} divergences" if self.pareto_k is None else f"Pareto k {self.pareto_k:.2f}"
        )
        verdict = "The fit passed its checks" if self.ok else "The fit FAILED its checks; do not trust it"
        figures = (
            f"R-hat up to {self.max_r_hat:.3f}, effective draws from {self.min_ess_bulk:,.0f} in the bulk "
            f"and {self.min_ess_tail:,.0f} in the tails, {last}"
        )
        lines = [f"- {problem}" for problem in self.problems] + [f"Note: {note}" for note in self.notes]
        return "\n".join([f"{verdict}: {figures}.", *lines])


def diagnose(posterior: Posterior) -> Diagnosis:
    figures = convergence(posterior.values)
    stats = posterior.stats
    # Draws of the prior are independent, so there is nothing to converge.
    problems = (
        () if posterior.method == "prior" else (*_sampler_problems(posterior), *_mixing(posterior, figures))
    )
    return Diagnosis(
        problems=problems,
        max_r_hat=float(np.fmax.reduce(figures.r_hat, initial=np.nan)),
        min_ess_bulk=float(np.fmin.reduce(figures.ess_bulk, initial=np.nan)),
        min_ess_tail=float(np.fmin.reduce(figures.ess_tail, initial=np.nan)),
        divergences=int(np.sum(stats.get("diverging", 0))),
        pareto_k=float(stats["pareto_k"].max()) if "pareto_k" in stats else None,
        by_parameter=figures,
    )


def _sampler_problems(posterior: Posterior) -> Iterator[Problem]:
    stats = posterior.stats
    if count := int(np.sum(stats.get("diverging", 0))):
        yield Problem(
            check="divergences",
            finding=f"{count:,} of {stats['diverging'].size:,} transitions diverged, so part of the "
            "posterior may be missing.",
            advice="Look for the place with plot.pairs(), then give tighter priors or simplify the model; "
            "or pass adapt_delta=0.999.",
        )
    # An enormous log density can leave Stan's output too few digits to show the energy's changes.
    if "energy" in stats and len(np.unique(stats["energy"][0])) >= 2 * FEWEST_DRAWS:
        energy = stats["energy"]
        share = np.min(np.mean(np.diff(energy) ** 2, axis=1) / np.maximum(energy.var(axis=1), 1e-300))
        if share < MIN_BFMI:
            yield Problem(
                check="energy",
                finding=f"A chain moved too slowly between the centre and the tails (E-BFMI {share:.2f}).",
                advice="Give priors with lighter tails, or reparameterise.",
            )
    if "pareto_k" in stats and not (k := stats["pareto_k"].max()) <= MAX_PARETO_K:
        yield Problem(
            check="pareto_k",
            finding=f"The posterior is too far from normal for the Laplace approximation (Pareto k {k:.2f}).",
            advice='Use the default, method="nuts".',
        )


def _mixing(posterior: Posterior, figures: Convergence) -> Iterator[Problem]:
    chains, draws, _ = posterior.values.shape

    def named(is_bad: Bools, badness: Floats) -> str:
        worst = posterior.labels[int(np.argmax(np.where(is_bad, badness, -np.inf)))]
        return worst + (f" and {is_bad.sum() - 1:,} more" if is_bad.sum() > 1 else "")

    if draws < FEWEST_DRAWS:
        yield Problem(check="draws", finding=f"{draws} draws are too few to check.", advice="Raise draws.")
        return
    if (unchecked := np.isnan(figures.r_hat)).any():
        broken = unchecked.copy()
        broken[unchecked] = ~np.isfinite(posterior.values[..., unchecked]).all(axis=(0, 1))
        if broken.any() or unchecked.all():
            finding = (
                f"{named(broken, 1.0 * broken)} had infinite or NaN draws."
                if broken.any()
                else "No chain moved."
            )
            yield Problem(check="values", finding=finding, advice="Check the model's priors and bounds.")
    if (apart := figures.r_hat > MAX_R_HAT).any():
        yield Problem(
            check="r_hat",
            finding=f"The chains disagree about {named(apart, figures.r_hat)}: R-hat reaches "
            f"{figures.r_hat[apart].max():.3f}, and should be at most {MAX_R_HAT}.",
            advice="Raise draws. If that does not help, look at plot.trace(): the data may not identify it.",
        )
    sizes = np.fmin(figures.ess_bulk, figures.ess_tail)
    if (few := sizes < ESS_PER_CHAIN * chains).any():
        yield Problem(
            check="ess",
            finding=f"There are too few effective draws of {named(few, -sizes)}: {sizes[few].min():,.0f}, "
            f"where {ESS_PER_CHAIN * chains:,} are needed.",
            advice="Raise draws.",
        )
