"""Work on rows x draws in blocks of rows, so that memory does not grow with their product."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from pystanmodels.contracts import Cases, RowDistribution
from pystanmodels.engine import usable_cores
from pystanmodels.settings import one_blas_thread

_BLOCK_CELLS = 2**17
_FEW_BLOCKS = 8


def map_blocks[T](cases: Cases, work: Callable[[slice, RowDistribution], T]) -> Iterator[T]:
    """The results of `work` on each block, in order. Several threads may call it at once."""
    count, size = len(cases.index), max(1, _BLOCK_CELLS // cases.draws)
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]

    @one_blas_thread()
    def run(rows: slice) -> T:
        # A very wide prior overflows, and its infinities are the answer.
        with np.errstate(over="ignore", invalid="ignore"):
            return work(rows, cases.distribution(rows))

    if len(blocks) <= _FEW_BLOCKS or (cores := usable_cores()) == 1:
        yield from map(run, blocks)
        return
    # `Executor.map` would keep every result that the caller has not yet taken.
    waiting: deque[Future[T]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(cores) as pool:
        for rows in blocks:
            waiting.append(pool.submit(run, rows))
            if len(waiting) > 2 * cores:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def block_generator(seed: int, rows: slice) -> np.random.Generator:
    """A block's own random numbers, so that results do not depend on the number of threads."""
    return np.random.Generator(np.random.SFC64([seed, rows.start]))
