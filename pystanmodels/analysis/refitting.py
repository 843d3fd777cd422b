"""What the analyses that refit or reweight a posterior share."""

from dataclasses import dataclass
from typing import Any, Self

from pystanmodels.contracts import Model
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior


def refuse_prior_draws(posterior: Posterior, analysis: str) -> None:
    if posterior.method == "prior":
        raise ModelError(f"{analysis} needs a posterior, but these are draws of the prior. Call model.fit().")


@dataclass(frozen=True, kw_only=True)
class Refit:
    """Fits a model as a posterior was fitted. It is small, so that it travels to a worker in its place."""

    chains: int
    draws: int
    seed: int | None
    method: str

    @classmethod
    def like(cls, posterior: Posterior) -> Self:
        chains, draws, _ = posterior.values.shape
        method = "laplace" if posterior.method == "laplace" else "nuts"
        return cls(chains=chains, draws=draws, seed=posterior.seed, method=method)

    def __call__(self, model: Model) -> Any:
        return model.fit(self.chains, self.draws, self.seed, method=self.method)
