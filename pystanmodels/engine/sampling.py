"""Markov chains by Stan's No-U-Turn sampler."""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pystanmodels.arrays import Floats
from pystanmodels.engine.machine import usable_cores
from pystanmodels.engine.options import Options, read_options
from pystanmodels.engine.output import Chains, Collector
from pystanmodels.engine.runs import Workspace, open_workspace
from pystanmodels.errors import ModelError
from pystanmodels.progress import Progress

type Inits = Sequence[Mapping[str, Any]] | Mapping[str, Any] | float | None

# ArviZ's name for each of Stan's columns, and its type.
_STATS = {
    "lp": ("lp", float),
    "acceptance_rate": ("accept_stat", float),
    "step_size": ("stepsize", float),
    "tree_depth": ("treedepth", int),
    "n_steps": ("n_leapfrog", int),
    "diverging": ("divergent", bool),
    "energy": ("energy", float),
}


def sample(
    source: Path,
    data: Mapping[str, Any],
    *,
    chains: int,
    iter_sampling: int,
    seed: int,
    inits: Inits = None,
    keep: Collection[str] | None = None,
    **options: Any,
) -> Chains:
    """Run chains of a Stan program, one process each.

    Parameters
    ----------
    source, data
        The ``.stan`` file and the values of its data block.
    chains, iter_sampling
        The number of chains, and of iterations in each after warm-up.
    seed
        With the chain's number, it fixes a chain's draws, however many chains run at once.
    inits
        Initial values for each chain or for all, or the radius of Stan's random ones.
    keep
        The variables to return; all by default.
    **options
        Sampler options under cmdstanpy's names. `timeout` is in seconds, for all chains together.

    Returns
    -------
    Chains
        With `fixed_param` there are no trajectories, and only ``lp`` and ``acceptance_rate`` in the stats.
    """
    settings = read_options({"chains": chains, "iter_sampling": iter_sampling, "seed": seed, **options})
    _check_inits(inits, chains)
    threads = settings.threads_per_chain
    collector = Collector(chains=chains, draws=math.ceil(iter_sampling / settings.thin), keep=keep)
    with open_workspace(source, data, threads=threads > 1) as workspace:
        shared = ["random", f"seed={seed}", f"num_threads={threads}", *settings.method_arguments()]
        starts = _write_inits(workspace, inits, chains)
        workspace.run(
            [[f"id={chain}", f"init={start}", *shared] for chain, start in enumerate(starts, 1)],
            read=lambda chain, file: collector.read(file, chain=chain),
            label="Chain {}",
            progress=Progress("Sampling", total=chains, show=settings.show_progress),
            parallel=settings.parallel_chains or max(1, usable_cores() // threads),
            sig_figs=settings.sig_figs,
            timeout=settings.timeout,
        )
    return Chains(variables=collector.variables(), stats=_name_stats(collector.stats(), settings))


def _check_inits(inits: Inits, chains: int) -> None:
    if (
        inits is None
        or isinstance(inits, Mapping)
        or (isinstance(inits, int | float) and 0 <= inits < math.inf)
    ):
        return
    if not isinstance(inits, Sequence) or not all(isinstance(values, Mapping) for values in inits):
        raise ModelError(
            f"inits must be a dict, a list of dicts or a radius from 0 up, but is {inits!r:.60}."
        )
    if len(inits) != chains:
        raise ModelError(f"inits has {len(inits)} entries for {chains} chains. Give one for each chain.")


def _write_inits(workspace: Workspace, inits: Inits, chains: int) -> list[str]:
    """Each chain's `init` argument."""
    if isinstance(inits, Mapping):
        return [workspace.write("init", inits)] * chains
    if isinstance(inits, Sequence):
        return [workspace.write(f"init-{chain}", values) for chain, values in enumerate(inits)]
    return [str(2 if inits is None else inits)] * chains


def _name_stats(columns: Mapping[str, Floats], settings: Options) -> dict[str, Floats]:
    stats: dict[str, Floats] = {
        name: columns[stan].astype(kind) for name, (stan, kind) in _STATS.items() if stan in columns
    }
    if "tree_depth" in stats:
        stats["reached_max_treedepth"] = stats["tree_depth"] >= settings.max_treedepth
    return stats
