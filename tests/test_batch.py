import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import loky
import psutil
import pytest
from threadpoolctl import threadpool_info

from pystanmodels import batch
from pystanmodels.batch import Failure, run_jobs
from pystanmodels.errors import ConvergenceWarning, DataError, ModelError, PyStanModelsError


@pytest.fixture
def eager(monkeypatch):
    """Every job but the first goes to one of two workers."""
    monkeypatch.setattr(batch, "_WORTH_WORKERS_SECONDS", 0)
    monkeypatch.setattr(batch, "usable_cores", lambda: 2)


@pytest.fixture(params=["here", "workers", "threads"])
def executor(request):
    if request.param == "workers":
        request.getfixturevalue("eager")
    with ThreadPoolExecutor(4) as threads:
        yield threads if request.param == "threads" else None


def test_results_keep_their_order_and_failures_and_warnings_come_back(executor):
    def job(number):
        if number == 2:
            raise DataError("No rows.")
        if number % 2:
            warnings.warn(f"Trouble in {number}.", ConvergenceWarning, stacklevel=1)
        return 12 // (number - 4)

    with pytest.warns(ConvergenceWarning) as caught:
        results = run_jobs(job, range(6), executor=executor, description="Dividing", names="abcdef")
    assert [results[position] for position in (0, 1, 3, 5)] == [-3, -4, -12, 12]
    assert isinstance(results[2].error, DataError)
    assert str(results[2]) == "No rows."
    assert str(results[4]).startswith("ZeroDivisionError")
    assert "in job" in results[4].traceback
    assert [str(warning.message) for warning in caught] == [
        "Dividing: 3 of 6 failed their checks (b, d, f). The first:\nTrouble in 1."
    ]
    assert caught[0].filename == __file__


def test_threads_at_once_keep_their_own_warnings_and_leave_the_filters_as_they_were():
    together, before = threading.Barrier(4), (list(warnings.filters), warnings.showwarning)

    def job(number):
        together.wait()
        time.sleep(0.02 * number)
        if number == 3:
            warnings.warn("Trouble.", ConvergenceWarning, stacklevel=1)

    with ThreadPoolExecutor(4) as threads, pytest.raises(ConvergenceWarning, match=r"1 of 4 .* \(4\)"):
        run_jobs(job, range(4), executor=threads, description="Waiting")
    assert (warnings.filters, warnings.showwarning) == before


def test_other_warnings_pass_through():
    with pytest.warns(FutureWarning, match="soon"):
        run_jobs(lambda text: warnings.warn(text, FutureWarning, stacklevel=1), ["soon"], description="")


def test_quick_jobs_start_no_workers():
    assert run_jobs(lambda _: os.getpid(), range(20), description="") == [os.getpid()] * 20
    assert run_jobs(abs, [], description="") == []


def test_workers_take_one_core_each_and_a_death_loses_no_other_job(eager, tmp_path):
    def job(name):
        if name == "always" or (name == "once" and not (tmp_path / name).exists()):
            (tmp_path / name).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        return name, os.getpid(), os.environ.get("PYSTANMODELS_CORES"), blas

    _, always, *others = run_jobs(job, ["first", "always", "a", "once", "b"], description="")
    assert isinstance(always, Failure)
    assert isinstance(always.error, PyStanModelsError)
    assert "worker died" in str(always)
    assert [(name, cores, blas) for name, _, cores, blas in others] == [
        (name, "1", {1}) for name in ("a", "once", "b")
    ]
    assert not any(psutil.pid_exists(pid) for _, pid, _, _ in others)


def test_jobs_lost_with_a_users_broken_pool_run_locally(tmp_path):
    def job(number):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return -number

    with loky.ProcessPoolExecutor(1) as pool:
        assert run_jobs(job, range(3), executor=pool, description="") == [0, -1, -2]


def test_an_executor_of_the_wrong_kind_is_refused():
    with pytest.raises(ModelError, match=r"client\.get_executor"):
        run_jobs(abs, [1], executor=4, description="")


def test_ctrl_c_stops_the_workers_of_a_script_with_no_main_guard(tmp_path):
    scratch, script = tmp_path / "scratch", tmp_path / "script.py"
    scratch.mkdir()
    code = """
        import signal, subprocess, sys, tempfile
        from pystanmodels import batch

        signal.signal(signal.SIGINT, signal.default_int_handler)
        batch._WORTH_WORKERS_SECONDS, batch.usable_cores = 0, lambda: 2

        def job(number):
            if number:
                tempfile.mkdtemp()
                subprocess.run([sys.executable, "-uc", "import time; print('begun'); time.sleep(300)"])

        batch.run_jobs(job, range(9), description="")
    """
    script.write_text(textwrap.dedent(code))
    environment = os.environ | {"TMPDIR": str(scratch)}
    with psutil.Popen(
        [sys.executable, script], env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        assert [b"begun" in child.stdout.readline() for _ in range(2)] == [True, True]
        descendants = child.children(recursive=True)
        child.send_signal(signal.SIGINT)
        # The pipes close only when every process that holds them has ended.
        _, errors = child.communicate(timeout=60)
    assert errors.strip().endswith(b"KeyboardInterrupt")
    assert len(descendants) >= 4
    assert not list(scratch.iterdir())
