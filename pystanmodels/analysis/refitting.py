"""What the analyses that refit or reweight a posterior share."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Self

from pystanmodels.batch import sampler_options
from pystanmodels.contracts import Model
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior


def refuse_prior_draws(posterior: Posterior, analysis: str) -> None:
    if posterior.is_prior:
        raise ModelError(f"{analysis} needs a posterior, but these are draws of the prior. Call model.fit().")


@dataclass(frozen=True, kw_only=True)
class Refit:
    """Fits a model as a posterior was fitted. It is small, so that it travels to a worker in its place."""

    chains: int
    draws: int
    seed: int | None
    options: dict[str, Any]

    @classmethod
    def like(cls, posterior: Posterior, executor: Executor | None) -> Self:
        chains, draws, _ = posterior.values.shape
        method = "laplace" if posterior.method == "laplace" else "nuts"
        options = {"method": method, **sampler_options(executor, method)}
        return cls(chains=chains, draws=draws, seed=posterior.seed, options=options)

    def __call__(self, model: Model) -> Any:
        return model.fit(self.chains, self.draws, self.seed, **self.options)
