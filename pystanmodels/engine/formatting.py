"""Format the library's Stan files with stanc: ``python -m pystanmodels.engine.formatting [--check]``."""

import argparse
import sys
from pathlib import Path

from pystanmodels import resources
from pystanmodels.engine.stanc import run_stanc
from pystanmodels.engine.toolchain import ensure_toolchain
from pystanmodels.errors import PyStanModelsError

LINE_LENGTH = 100


def format_folder(folder: Path, *, check: bool) -> list[Path]:
    """The Stan files under a folder that are not formatted. Unless `check`, they are rewritten."""
    toolchain = ensure_toolchain()
    changed = []
    for file in sorted([*folder.rglob("*.stan"), *folder.rglob("*.stanfunctions")]):
        text = run_stanc(toolchain, file, "--auto-format", f"--max-line-length={LINE_LENGTH}")
        if text != file.read_text(encoding="utf-8"):
            changed.append(file)
            if not check:
                file.write_text(text, encoding="utf-8", newline="\n")
    return changed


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
