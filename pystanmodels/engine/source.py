"""The text of a Stan program."""

import functools
import re
from pathlib import Path

from pystanmodels.errors import StanError

# Comments and strings match first, so that an #include inside one is left alone.
_INCLUDE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"[^"\n]*"|\#include\s+(?:"([^"\n]+)"|<([^>\n]+)>|(\S+))""", re.DOTALL
)
_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|("[^"\n]*"|\w+|\S)""", re.DOTALL)


def standalone_source(source: Path) -> str:
    """The program in one piece: each ``#include`` is replaced by its file, and comments are kept.

    Included files are looked for from the program's folder.
    """
    source = Path(source)
    return _inline(source, source.parent, ())


@functools.lru_cache
def without_layout(text: str) -> str:
    """A program's text in a form that comments and spacing do not change."""
    return " ".join(filter(None, _TOKEN.findall(text)))


def included_files(source: Path) -> list[Path]:
    """The files that a program itself includes, in order."""
    matches = _INCLUDE.finditer(source.read_text(encoding="utf-8"))
    return [source.parent / match[match.lastindex] for match in matches if match.lastindex]


def _inline(file: Path, folder: Path, including: tuple[Path, ...]) -> str:
    if file in including:
        raise StanError(f"The Stan file {file} includes itself. Remove that #include.")
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        origin = f", which {including[-1].name} includes" if including else ""
        raise StanError(f"Cannot read the Stan file {file}{origin}: {error.strerror}.") from error

    def replace(match: re.Match[str]) -> str:
        if match.lastindex is None:
            return match[0]
        return _inline(folder / match[match.lastindex], folder, (*including, file))

    return _INCLUDE.sub(replace, text) if "#include" in text else text
