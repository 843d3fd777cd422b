"""Signals, crowds and full disks, on real processes with the real toolchain."""

import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from pystanmodels.engine import compile_program, sample
from pystanmodels.engine.download import PINNED_VERSION

pytestmark = pytest.mark.stan

ENDLESS = 2_000_000_000


@pytest.fixture
def fit_code(program, data):
    def code(source=program, warmup=100):
        values = data | {"y": data["y"].tolist()}
        options = f"chains=3, parallel_chains=2, iter_sampling=500, iter_warmup={warmup}, seed=1"
        return f"print(sample({str(source)!r}, {values}, {options}).variables['mu'].mean())"

    return code


@pytest.fixture
def endless_fit(program, fit_code, start_python):
    """A Python that is sampling, and its chains."""
    compile_program(program)
    child = start_python(fit_code(warmup=ENDLESS))
    chains = child.wait_for_descendants(program.stem, 2)
    yield child, chains
    for chain in survivors(chains):
        chain.kill()


def survivors(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    # Where nothing reaps orphans, they stay as zombies and the wait runs out.
    return [process for process in psutil.wait_procs(processes, timeout=2)[1] if is_alive(process)]


def files(folder):
    return {file: file.stat().st_mtime_ns for file in (folder / "src").rglob("*")}


def test_ctrl_c_stops_the_chains_and_removes_their_files(endless_fit, scratch):
    child, chains = endless_fit
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    assert not survivors(chains)
    assert not list(scratch.iterdir())


def test_the_next_fit_works_after_ctrl_c(program, fit_code, start_python):
    compile_program(program)
    child = start_python(f"try: {fit_code(warmup=ENDLESS)}\nexcept KeyboardInterrupt: {fit_code()}")
    child.wait_for_descendants(program.stem, 2)
    child.send_signal(signal.SIGINT)
    assert float(child.communicate(timeout=60)[0]) == pytest.approx(3, abs=0.25)


def test_a_killed_chain_is_an_error(endless_fit, scratch):
    child, chains = endless_fit
    chains[0].kill()
    assert "was killed by signal 9" in child.communicate(timeout=60)[1]
    assert not survivors(chains)
    assert not list(scratch.iterdir())


def test_chains_end_when_their_python_is_killed(endless_fit):
    child, chains = endless_fit
    child.kill()
    child.communicate(timeout=60)
    assert not survivors(chains)


@pytest.mark.parametrize("size", [20, 5000], ids=["data", "draws"])
def test_files_that_cannot_grow_are_an_error(program, fit_code, start_python, scratch, size):
    compile_program(program)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    output, errors = start_python(f"{limit}; {fit_code()}").communicate(timeout=60)
    assert not output
    assert "StanError" in errors
    assert not list(scratch.iterdir())


def test_a_disk_that_fills_with_draws_is_named(program, fit_code, start_python, scratch):
    """On a real file system of 16 kB, which only this test's child can see."""
    mount = 'mount -t tmpfs -o size=16k none "$TMPDIR" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    trial = {"env": os.environ | {"TMPDIR": str(scratch)}, "capture_output": True}
    if not shutil.which("unshare") or subprocess.run([*small_disk, "true"], **trial).returncode:
        pytest.skip("this system does not let a process mount a file system of its own")
    compile_program(program)
    output, errors = start_python(fit_code(), under=small_disk).communicate(timeout=60)
    assert not output
    assert "set TMPDIR" in errors.splitlines()[-1]


def test_compiling_recovers_from_ctrl_c_and_from_a_kill(
    program, data, toolchain, cache, start_python, scratch
):
    before = files(toolchain.cmdstan)
    code = f"compile_program({str(program)!r})"

    child = start_python(code)
    child.wait_for_descendants("cc1plus")
    builders = child.children(recursive=True)
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
    assert not survivors(builders)
    assert {file.suffix for file in [*cache.glob("programs/*"), *scratch.iterdir()]} <= {".lock"}

    child = start_python(code, start_new_session=True)
    child.wait_for_descendants("cc1plus")
    os.killpg(child.pid, signal.SIGKILL)
    child.communicate(timeout=60)
    assert list(cache.glob("programs/*build*"))

    assert sample(program, data, chains=1, iter_sampling=5, seed=1).variables["mu"].shape == (1, 5)
    assert not list(cache.glob("programs/*build*"))
    assert files(toolchain.cmdstan) == before


def test_eight_processes_share_one_installation(
    program, fit_code, bare_machine, start_python, tmp_path, scratch
):
    """With spaces in every path, a read-only working folder, and the remains of a killed download."""
    prefix = bare_machine / f"cmdstan-{PINNED_VERSION}"
    installer = start_python("install()", start_new_session=True)
    while not (prefix / "bin").exists():
        assert installer.poll() is None, installer.communicate()
        time.sleep(0.01)
    os.killpg(installer.pid, signal.SIGKILL)
    installer.communicate()
    remains = prefix / "bin" / "half written"
    remains.touch()
    models = shutil.copytree(program.parent, tmp_path / "my models")
    models.chmod(0o555)
    # Root may write anywhere, but even a file that comes and goes changes the folder's time.
    before = models.stat().st_mtime_ns
    code = f"{fit_code(program.name)}; print(compile_program({program.name!r}).stat().st_mtime_ns)"
    try:
        children = [start_python(code, cwd=models) for _ in range(8)]
        outputs, errors = zip(*(child.communicate(timeout=900) for child in children), strict=True)
        assert [child.returncode for child in children] == [0] * 8, errors
        assert len(set(outputs)) == 1
        assert float(outputs[0].split()[0]) == pytest.approx(3, abs=0.25)
        assert "".join(errors).count("Downloading CmdStan") == 1
        assert not remains.exists()
        assert models.stat().st_mtime_ns == before
        assert not list(scratch.iterdir())
    finally:
        shutil.rmtree(bare_machine)
