"""A program's log density, and the normal approximation at its mode."""

import itertools
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.engine.machine import usable_cores
from pystanmodels.engine.options import check_options
from pystanmodels.engine.output import Chains, Collector, read_rows
from pystanmodels.engine.runs import Workspace, open_workspace
from pystanmodels.errors import StanError
from pystanmodels.progress import Progress

_ALL_DIGITS = 17
# Fixed, so that the draws do not depend on the number of cores. Each piece reads the data again.
_PIECES = 2


def log_density(source: Path, data: Mapping[str, Any], unconstrained: Floats) -> tuple[Floats, Floats]:
    """The log posterior density that the sampler sees, with the Jacobian and up to a constant.

    Parameters
    ----------
    source, data
        The ``.stan`` file and the values of its data block.
    unconstrained
        Parameters on Stan's unconstrained scale, of shape (points, dims).

    Returns
    -------
    tuple
        The log density, of shape (points,), and its gradient, of shape (points, dims).
    """
    results = []
    with open_workspace(source, data) as workspace:
        points = workspace.write("points", {"params_r": unconstrained})
        workspace.run(
            [["method=log_prob", f"unconstrained_params={points}", "jacobian=1"]],
            read=lambda _, file: results.append(read_rows(file)),
            label="The log density",
            progress=Progress("Evaluating the density"),
            sig_figs=_ALL_DIGITS,
        )
    [rows] = results
    return rows[:, 0], rows[:, 1:]


def laplace(
    source: Path,
    data: Mapping[str, Any],
    *,
    init: Mapping[str, Any],
    search: bool = True,
    draws: int,
    seed: int,
    keep: Collection[str] | None = None,
    sig_figs: int | None = None,
) -> Chains:
    """Independent draws from the normal approximation at the mode, on the unconstrained scale.

    Parameters
    ----------
    source, data
        The ``.stan`` file and the values of its data block.
    init
        Where the search for the mode starts.
    search
        False takes `init` for the mode. The importance ratios are valid around any centre.
    draws, seed, keep, sig_figs
        As for `sample`.

    Returns
    -------
    Chains
        One chain. The stats ``log_p`` and ``log_q`` are the log densities of the posterior and of the
        approximation, each up to a constant, so their difference is the log importance ratio.
    """
    check_options({"iter_sampling": draws, "seed": seed, "sig_figs": sig_figs})
    edges = np.linspace(0, draws, min(_PIECES, draws) + 1).astype(int)
    pieces = [slice(start, stop) for start, stop in itertools.pairwise(edges)]
    # This method ignores the chain's number, so each piece needs a seed of its own.
    seeds = np.random.SeedSequence(seed).generate_state(len(pieces))
    collector = Collector(chains=1, draws=draws, keep=keep)
    with open_workspace(source, data) as workspace:
        start = workspace.write("init", init)
        method = f"method=laplace mode={_find_mode(workspace, start, seed) if search else start} jacobian=1"
        workspace.run(
            [
                f"random seed={own_seed} {method} draws={piece.stop - piece.start}".split()
                for own_seed, piece in zip(seeds, pieces, strict=True)
            ],
            read=lambda index, file: collector.read(file, draws=pieces[index]),
            label="The Laplace approximation",
            progress=Progress("Drawing from the approximation", total=len(pieces)),
            parallel=usable_cores(),
            sig_figs=sig_figs,
        )
    # CmdStan does not check that the Hessian is negative definite.
    if not (collector.stats()["log_q"] < 0).all():
        raise StanError("The posterior has no peak where Stan's search ended. Sample it with NUTS instead.")
    return Chains(variables=collector.variables(), stats=collector.stats())


def _find_mode(workspace: Workspace, start: str, seed: int) -> str:
    """Optimise, and return the name of the file that holds the mode."""
    workspace.run(
        [f"init={start} random seed={seed} method=optimize jacobian=1".split()],
        read=lambda _, file: shutil.copyfile(file, workspace.folder / "mode.csv"),
        label="The search for the mode",
        progress=Progress("Finding the mode"),
        sig_figs=_ALL_DIGITS,
        # It ends so when it starts at the mode.
        harmless="Line search failed to achieve a sufficient decrease",
    )
    return "mode.csv"
