"""The cache's rules, on a stand-in CmdStan."""

import shutil
import subprocess

import pytest

from pystanmodels import resources
from pystanmodels.engine import compile_program, install, recipe, status
from pystanmodels.errors import StanError, ToolchainError

pytestmark = [pytest.mark.stan, pytest.mark.usefixtures("stand_in")]


@pytest.fixture
def source(program, tmp_path):
    return shutil.copytree(program.parent, tmp_path / "my models") / program.name


@pytest.fixture
def ours(source, monkeypatch):
    monkeypatch.setattr(resources, "STAN_FOLDER", source.parent)
    return source


def settings(executable):
    return subprocess.check_output([executable], text=True)


def builds(stand_in):
    return (stand_in / "builds").read_text().split()


def test_the_text_decides_what_is_rebuilt(program, source, stand_in):
    first = compile_program(source)
    assert compile_program(program) == first
    include = source.parent / "include" / "spread.stanfunctions"
    include.write_text(include.read_text().replace("2", "3"))
    assert compile_program(source) != first
    assert len(builds(stand_in)) == 2


def test_comments_and_spacing_rebuild_only_a_users_program(source, monkeypatch):
    def is_rebuilt(old, new):
        first = compile_program(source)
        source.write_text(source.read_text().replace(old, new))
        return compile_program(source) != first

    assert is_rebuilt("model {", "\nmodel {")
    monkeypatch.setattr(resources, "STAN_FOLDER", source.parent)
    assert not is_rebuilt("model {", "/* a */ model  // b\n{")
    assert is_rebuilt("gamma(30", "gamma(31")


def test_another_cmdstan_version_rebuilds(source, stand_in):
    first = compile_program(source)
    makefile = stand_in / "makefile"
    makefile.write_text(makefile.read_text().replace("2.39.0", "2.40.0"))
    assert compile_program(source) != first


def test_a_users_program_keeps_its_checks_whatever_the_environment(source, monkeypatch):
    monkeypatch.setenv("STAN_NO_RANGE_CHECKS", "true")
    monkeypatch.setenv("MAKEFLAGS", "FAULT=inherited")
    built = settings(compile_program(source))
    assert "--O1" not in built
    assert "unchecked= threads= main=shipped" in built


def test_our_programs_are_optimised(ours):
    assert "--O1 unchecked=true threads= main=shipped" in settings(compile_program(ours))
    assert "unchecked=true threads=true main=own" in settings(compile_program(ours, threads=True))


def test_native_builds_serve_only_their_own_cpu(ours, stand_in, monkeypatch):
    ours.with_name("second.stan").write_text("model {}")
    assert set(status().programs.values()) == {"not compiled"}
    install()
    install()
    assert sorted(builds(stand_in)) == ["normal_mean", "second"]
    assert status().programs == {"normal_mean.stan": "native", "second.stan": "native"}
    native = "-march=native -fno-math-errno"
    assert f"--O1 {native} unchecked=true threads= main=own {native}" in settings(compile_program(ours))

    monkeypatch.setattr(recipe, "cpu_identity", lambda: "another CPU")
    assert "-march" not in settings(compile_program(ours))
    assert status().programs == {"normal_mean.stan": "portable", "second.stan": "not compiled"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[::-1]),
        lambda file: file.chmod(0o644),
        lambda file: file.unlink(),
    ],
    ids=["emptied", "scrambled", "not executable", "deleted"],
)
def test_a_damaged_program_is_rebuilt(source, damage):
    damage(compile_program(source))
    assert "main=shipped" in settings(compile_program(source))


def test_any_file_name_compiles(source):
    assert "main=shipped" in settings(compile_program(source.rename(source.with_name("-my $model é.stan"))))


def test_a_mistake_is_reported_in_the_users_file(source):
    source.write_text(source.read_text().replace("gamma(30, 10)", "gamma(shape, 10)"))
    with pytest.raises(StanError, match=r"(?s)my models.normal_mean\.stan.*line 20.*shape"):
        compile_program(source)


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("CXX", "no-such-compiler", "finds no compiler.*Install them"),
        ("FAULT", "No space left on device", "disk filled up.*PYSTANMODELS_CACHE"),
        ("FAULT", "internal compiler error", "(?s)compiler failed.*internal compiler error"),
    ],
)
def test_a_failed_build_says_what_to_do_and_leaves_nothing(
    source, cache, monkeypatch, variable, value, message
):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ToolchainError, match=message):
        compile_program(source)
    assert {file.suffix for file in cache.glob("programs/*")} <= {".lock"}


def test_a_cache_hit_imports_nothing_slow(source, start_python):
    compile_program(source)
    child = start_python(f"import sys; compile_program({str(source)!r}); print(*sys.modules)")
    modules = set(child.communicate()[0].split())
    assert "pystanmodels.engine" in modules
    assert not modules & {"cmdstanpy", "rattler", "filelock", "tqdm", "psutil"}
