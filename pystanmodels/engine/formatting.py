"""Format the library's Stan files with stanc: ``python -m pystanmodels.engine.formatting [--check]``."""

import argparse
import sys
import tempfile
from pathlib import Path

from pystanmodels import resources
from pystanmodels.engine.source import included_files, standalone_source
from pystanmodels.engine.stanc import run_stanc
from pystanmodels.engine.toolchain import ensure_toolchain
from pystanmodels.errors import PyStanModelsError

LINE_LENGTH = 100


def format_folder(folder: Path, *, check: bool) -> list[Path]:
    """The folder's programs and their includes that are not formatted; rewritten unless `check`."""
    texts = {}
    for program in sorted(folder.glob("*.stan")):
        texts[program] = _formatted(program)
        includes = included_files(program)
        for position, file in enumerate(includes):
            if file not in texts:
                texts[file] = _formatted_include(file, includes[:position])
    changed = [file for file, text in texts.items() if text != file.read_text(encoding="utf-8")]
    if not check:
        for file in changed:
            file.write_text(texts[file], encoding="utf-8", newline="\n")
    return changed


def _formatted(file: Path) -> str:
    text = run_stanc(ensure_toolchain(), file, "--auto-format", f"--max-line-length={LINE_LENGTH}")
    # stanc leaves spaces at the ends of some lines, which editors remove.
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().splitlines())


def _formatted_include(file: Path, earlier: list[Path]) -> str:
    """stanc checks what it formats, so it must see the files whose functions this one calls."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "earlier").write_text("\n".join(map(standalone_source, earlier)), encoding="utf-8")
        whole = Path(folder, "whole.stanfunctions")
        preamble = "#include earlier\n" if earlier else ""
        whole.write_text(preamble + file.read_text(encoding="utf-8"), encoding="utf-8")
        return _formatted(whole).removeprefix(preamble).lstrip("\n")


def main() -> None:
    """Exit with a message if a file is wrong, or under --check if one is not formatted."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="report files, and change none")
    check = parser.parse_args().check
    try:
        changed = format_folder(resources.STAN_FOLDER, check=check)
    except PyStanModelsError as error:
        sys.exit(str(error))
    if check and changed:
        sys.exit("\n".join(f"Not formatted: {file}" for file in changed) + "\nRun `make format`.")


if __name__ == "__main__":
    main()
