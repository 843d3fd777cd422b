"""R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter and Bürkner, 2021).

ArviZ gives the same numbers, and a test holds us to them. It takes one parameter at a time, and
importing it lasts longer than most fits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from pystanmodels.arrays import Bools, Floats, Ints
from pystanmodels.settings import one_blas_thread

FEWEST_DRAWS = 8
_BLOCK_CELLS = 2**15  # small enough to stay in the processor's cache
_FIRST_LAGS = 16
_TAILS = (0.05, 0.95)


@dataclass(frozen=True, kw_only=True)
class Convergence:
    """One figure for each parameter. It is NaN for a parameter that is constant or not finite."""

    r_hat: Floats
    ess_bulk: Floats
    ess_tail: Floats


@one_blas_thread()
def convergence(values: Floats) -> Convergence:
    """From draws of shape (chain, draw, parameter)."""
    figures = np.full((3, values.shape[-1]), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        for columns, halves in _split_blocks(values):
            figures[:, columns] = _rank_figures(halves)
    return Convergence(r_hat=figures[0], ess_bulk=figures[1], ess_tail=figures[2])


@one_blas_thread()
def ess_mean(values: Floats) -> Floats:
    """The effective sample size of each parameter's mean."""
    sizes = np.full(values.shape[-1], np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        for columns, halves in _split_blocks(values):
            sizes[columns] = _ess(halves)
    return sizes


def _split_blocks(values: Floats) -> Iterator[tuple[Ints, Floats]]:
    """Some varying parameters at a time, as (parameter, half chain, draw)."""
    chains, draws, count = values.shape
    if draws < FEWEST_DRAWS:
        return
    size, half = max(1, _BLOCK_CELLS // (chains * draws)), draws // 2
    for start in range(0, count, size):
        block = np.moveaxis(values[..., start : start + size], -1, 0)
        halves = np.concatenate([block[..., :half], block[..., -half:]], axis=1)
        widths = np.ptp(halves, axis=(1, 2))
        if (varies := np.isfinite(widths) & (widths > 0)).any():
            yield start + np.flatnonzero(varies), np.ascontiguousarray(halves[varies])


def _rank_figures(halves: Floats) -> tuple[Floats, Floats, Floats]:
    scores, ordered = _normal_scores(halves)
    last = ordered.shape[1] - 1
    median = (ordered[:, last // 2] + ordered[:, (last + 1) // 2]) / 2
    folded, _ = _normal_scores(np.abs(halves - median[:, None, None]))
    tails = [_ess(1.0 * (halves <= ordered[:, int(share * last), None, None])) for share in _TAILS]
    bulk = _ess(scores)
    # A discrete parameter can have every draw on one side of a tail's quantile.
    tail = np.fmin(*tails)
    return np.fmax(_r_hat(scores), _r_hat(folded)), bulk, np.where(np.isnan(tail), bulk, tail)


@lru_cache(maxsize=4)
def _scores_by_rank(count: int) -> Floats:
    """The normal score of the ranks 1, 1.5, 2 and so on."""
    return ndtri((np.arange(2 * count - 1) / 2 + 1 - 3 / 8) / (count + 1 / 4))


def _normal_scores(halves: Floats) -> tuple[Floats, Floats]:
    """Normal scores of the ranks, with ties averaged; and the sorted draws."""
    flat = halves.reshape(len(halves), -1)
    count = flat.shape[1]
    order = (np.argsort(flat, axis=1) + count * np.arange(len(flat))[:, None]).ravel()
    ordered = flat.ravel()[order]
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    is_first[::count] = True
    firsts = np.flatnonzero(is_first)
    lengths = np.diff(firsts, append=len(ordered))
    scores = np.empty(len(ordered))
    scores[order] = np.repeat(_scores_by_rank(count)[2 * (firsts % count) + lengths - 1], lengths)
    return scores.reshape(halves.shape), ordered.reshape(flat.shape)


def _r_hat(halves: Floats) -> Floats:
    draws = halves.shape[-1]
    means = halves.mean(axis=-1)
    within = np.maximum(np.vecdot(halves, halves) - draws * means**2, 0).mean(axis=-1) / (draws - 1)
    return np.sqrt(means.var(axis=-1, ddof=1) / within + (draws - 1) / draws)


def _ess(halves: Floats) -> Floats:
    """Geyer's initial monotone sequence, on the autocorrelations of all chains together."""
    _, chains, draws = halves.shape
    means = halves.mean(axis=-1)
    centred = halves - means[..., None]
    # Most sequences end within a few lags, and those cost far less than a Fourier transform.
    lags = range(min(_FIRST_LAGS, draws))
    covariances = np.stack(
        [np.vecdot(centred[..., lag:], centred[..., : draws - lag]).mean(1) for lag in lags], 1
    )
    between = means.var(axis=-1, ddof=1, keepdims=True)
    times, has_ended = _autocorrelation_time(covariances / draws, between, draws)
    if not has_ended.all():
        spectra = np.fft.rfft(centred[~has_ended], 2 ** int(np.ceil(np.log2(2 * draws))))
        covariances = np.fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=1))[:, :draws]
        times[~has_ended], _ = _autocorrelation_time(covariances / draws, between[~has_ended], draws)
    return chains * draws / np.maximum(times, 1 / np.log10(chains * draws))


def _autocorrelation_time(covariances: Floats, between: Floats, draws: int) -> tuple[Floats, Bools]:
    """The integrated time, and whether the sequence ended within these lags."""
    variance = covariances[:, :1]
    correlations = 1 - (variance * draws / (draws - 1) - covariances) / (variance + between)
    correlations[:, 0] = 1
    count = min(covariances.shape[1] // 2, (draws - 1) // 2)
    evens = correlations[:, : 2 * count : 2]
    pairs = evens + correlations[:, 1 : 2 * count : 2]
    has_ended = (pairs <= 0).any(axis=1)
    end = np.where(has_ended, (pairs <= 0).argmax(axis=1), count - 1)
    total = (np.minimum.accumulate(pairs, axis=1) * (np.arange(count) < end[:, None])).sum(axis=1)
    last = evens[np.arange(len(end)), end]
    return 2 * total - 1 + np.where(has_ended, np.maximum(last, 0), last), has_ended
