"""Many independent jobs, on any executor, so that one that fails loses none of the others."""

import contextlib
import signal
import tempfile
import threading
import time
import traceback
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, as_completed, wait
from dataclasses import dataclass, field
from typing import Any

from pystanmodels.engine import usable_cores
from pystanmodels.errors import ConvergenceWarning, ModelError, PyStanModelsError, warn
from pystanmodels.progress import Progress
from pystanmodels.settings import SharedSetting, one_blas_thread

# Workers take a second or two to start, so less work than this is done sooner without them.
_WORTH_WORKERS_SECONDS = 5.0
_IDLE_WORKER_SECONDS = 30
_TRIES = 2
_SHOWN_NAMES = 8


@dataclass(frozen=True)
class Failure:
    """A job that gave no result: an `error` that can be raised, and the `traceback` where it arose."""

    error: PyStanModelsError
    traceback: str = field(default="", repr=False)

    def __str__(self) -> str:
        return str(self.error)


def run_jobs[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    executor: Executor | None = None,
    description: str,
    names: Sequence[Any] | None = None,
) -> list[Result | Failure]:
    """`function(item)` for each item, in their order, or a `Failure` in its place.

    The jobs' `ConvergenceWarning`s come back as one.

    Parameters
    ----------
    executor
        Where to run the jobs; it is left open. By default they start in this process, and move to
        local workers, one for each core, if enough work remains.
    description, names
        What the progress bar and the warning call the work and each job.
    """
    if executor is not None and not isinstance(executor, Executor):
        raise ModelError(
            f"executor must be a concurrent.futures.Executor, not a {type(executor).__name__}. "
            "For Dask, pass client.get_executor()."
        )
    jobs = [_Job(function, item, position) for position, item in enumerate(items)]
    outcomes: dict[int, _Outcome] = {}
    with Progress(description, total=len(jobs)) as progress:

        def record(job: _Job, outcome: _Outcome) -> None:
            outcomes[job.position] = outcome
            progress.advance()

        left = _run_here(jobs, record) if executor is None else _run_on(executor, jobs, record)
        if left:
            _run_on_workers(left, record)
    ordered = [outcomes[job.position] for job in jobs]
    _warn_once(ordered, description, range(1, len(jobs) + 1) if names is None else names)
    return [outcome.result for outcome in ordered]


def sampler_options(executor: Executor | None, method: str) -> dict[str, Any]:
    """For fits that are jobs. A user's executor already fills the cores, so its chains run in turn."""
    return {"parallel_chains": 1} if executor is not None and method != "laplace" else {}


@dataclass(frozen=True, repr=False)
class _Job:
    function: Callable[[Any], Any]
    item: Any
    position: int
    # Dask would take equal calls for one.
    identity: uuid.UUID = field(default_factory=uuid.uuid4)


@dataclass(frozen=True)
class _Outcome:
    result: Any
    warned: Sequence[str] = ()


type _Record = Callable[[_Job, _Outcome], None]


_running = threading.local()


@contextlib.contextmanager
def _diverting_warnings() -> Iterator[None]:
    """Send each ConvergenceWarning to the job that its thread is running."""
    with warnings.catch_warnings(action="always", category=ConvergenceWarning):
        show = warnings.showwarning

        def collect(message: Warning | str, category: type[Warning], *place: Any) -> None:
            warned = getattr(_running, "warned", None)
            if warned is not None and issubclass(category, ConvergenceWarning):
                warned.append(str(message))
            else:
                show(message, category, *place)

        warnings.showwarning = collect  # type: ignore[assignment]
        yield


_DIVERSION = SharedSetting(_diverting_warnings)


@contextlib.contextmanager
def _collecting_warnings() -> Iterator[list[str]]:
    outer, _running.warned = getattr(_running, "warned", None), []
    try:
        with _DIVERSION.hold():
            yield _running.warned
    finally:
        _running.warned = outer


def _attempt(job: _Job) -> _Outcome:
    with one_blas_thread(), _collecting_warnings() as warned:
        try:
            return _Outcome(job.function(job.item), warned)
        except Exception as error:
            return _failed(error)


def _failed(error: Exception) -> _Outcome:
    # A fresh error of our own always pickles, and keeps no frame's arrays alive.
    is_ours = isinstance(error, PyStanModelsError)
    plain: Any = type(error)(str(error)) if is_ours else PyStanModelsError(f"{type(error).__name__}: {error}")
    return _Outcome(Failure(plain, "".join(traceback.format_exception(error))))


def _outcome_of(future: Future[_Outcome]) -> _Outcome | None:
    """None if the job was lost with its pool of workers."""
    try:
        return future.result()
    except BrokenExecutor:
        return None
    except Exception as error:
        return _failed(error)


def _run_here(jobs: list[_Job], record: _Record) -> list[_Job]:
    """Run jobs in this process until workers would be quicker, and return the rest."""
    start = time.perf_counter()
    for done, job in enumerate(jobs, 1):
        record(job, _attempt(job))
        each, left = (time.perf_counter() - start) / done, len(jobs) - done
        if min(usable_cores(), left) > 1 and each * left > _WORTH_WORKERS_SECONDS:
            return jobs[done:]
    return []


def _run_on(executor: Executor, jobs: list[_Job], record: _Record) -> list[_Job]:
    """Run jobs on the user's executor, and return those that it lost by breaking down."""
    futures: dict[Future[_Outcome], _Job] = {}
    lost = {job.position: job for job in jobs}
    try:
        with contextlib.suppress(BrokenExecutor):
            for job in jobs:
                futures[executor.submit(_attempt, job)] = job
        for future in as_completed(futures):
            if outcome := _outcome_of(future):
                record(lost.pop(futures[future].position), outcome)
    finally:
        for future in futures:
            future.cancel()
    return list(lost.values())


def _run_on_workers(jobs: list[_Job], record: _Record) -> None:
    """Each worker is a pool of its own, because a death breaks a whole pool and hides which job caused it."""
    from loky import ProcessPoolExecutor

    count = min(usable_cores(), len(jobs))
    waiting, deaths = deque(jobs), Counter[int]()
    running: dict[Future[_Outcome], tuple[_Job, Executor]] = {}
    with contextlib.ExitStack() as stack:
        # A killed worker cannot remove its temporary files, so they all go in here.
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="pystanmodels-", ignore_cleanup_errors=True)
        )
        environment = {
            "PYSTANMODELS_CORES": str(usable_cores() // count),
            "TMPDIR": scratch,
            **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
        }

        def start_worker() -> Executor:
            # Ctrl-C is left to this process, which kills each worker with its chains.
            worker = ProcessPoolExecutor(
                1,
                timeout=_IDLE_WORKER_SECONDS,
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_IGN),
                env=environment,
            )
            stack.callback(worker.shutdown, kill_workers=True)
            return worker

        idle: list[Executor] = []
        while waiting or running:
            while waiting and len(running) < count:
                worker = idle.pop() if idle else start_worker()
                with contextlib.suppress(BrokenExecutor):  # it died while idle
                    future = worker.submit(_attempt, waiting[0])
                    running[future] = waiting.popleft(), worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                if outcome := _outcome_of(future):
                    record(job, outcome)
                    idle.append(worker)
                    continue
                deaths[job.position] += 1
                if deaths[job.position] < _TRIES:
                    waiting.append(job)
                else:
                    message = "The worker died each time that it ran this job, perhaps for lack of memory."
                    record(job, _Outcome(Failure(PyStanModelsError(message))))


def _warn_once(outcomes: Sequence[_Outcome], description: str, names: Sequence[Any]) -> None:
    warned = [(str(name), own.warned[0]) for name, own in zip(names, outcomes, strict=True) if own.warned]
    if warned:
        shown = ", ".join(name for name, _ in warned[:_SHOWN_NAMES]) + ", ..." * (len(warned) > _SHOWN_NAMES)
        warn(
            f"{description}: {len(warned):,} of {len(outcomes):,} failed their checks ({shown}). "
            f"The first:\n{warned[0][1]}",
            ConvergenceWarning,
        )
