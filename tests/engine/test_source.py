import pytest

from pystanmodels.engine import standalone_source
from pystanmodels.engine.formatting import format_folder
from pystanmodels.errors import StanError


@pytest.mark.parametrize("name", ["parts/a.stan", '"parts/a.stan"', "<parts/a.stan>"])
def test_includes_are_inlined_and_comments_kept(tmp_path, name):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "a.stan").write_text("// a\n#include parts/b.stan")
    (tmp_path / "parts" / "b.stan").write_text(r"// b\1")
    untouched = '// #include x\n/*\n#include y\n*/ print("#include z");'
    (tmp_path / "model.stan").write_text(f"#include {name} // why\n{untouched}")
    assert standalone_source(tmp_path / "model.stan") == f"// a\n// b\\1 // why\n{untouched}"


@pytest.mark.parametrize(
    ("name", "message"),
    [("model.stan", "includes itself"), ("lost.stan", "lost.stan, which model.stan includes")],
)
def test_bad_includes_are_named(tmp_path, name, message):
    (tmp_path / "model.stan").write_text(f"#include {name}")
    with pytest.raises(StanError, match=message):
        standalone_source(tmp_path / "model.stan")


@pytest.mark.stan
def test_formatting_covers_includes_that_call_each_other(tmp_path):
    first, second = tmp_path / "first.stanfunctions", tmp_path / "second.stanfunctions"
    first.write_text("real one() {\n  return 1;\n}\n")
    second.write_text("// Kept.\nreal two(){return 2*one();}")
    (tmp_path / "model.stan").write_text(
        f"functions {{\n  #include {first.name}\n  #include {second.name}\n}}\n"
    )

    assert format_folder(tmp_path, check=True) == [second]
    assert format_folder(tmp_path, check=False) == [second]
    assert second.read_text() == "// Kept.\nreal two() {\n  return 2 * one();\n}\n"
    assert format_folder(tmp_path, check=True) == []
