"""Run a study from its data to its report."""

import textwrap
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path

from pystanmodels.errors import ModelError, StorageError
from pystanmodels.progress import announce

NAMES = ("wine", "coins", "home-runs")


@dataclass(frozen=True, kw_only=True, repr=False)
class StudyResult:
    """A study's main `findings`, as sentences, and the `path` of its report."""

    title: str
    findings: tuple[str, ...]
    path: Path

    def __repr__(self) -> str:
        points = (
            textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
            for finding in self.findings
        )
        return "\n".join([self.title, *points, f"Report: {self.path}"])


def run(
    name: str, data: str | PathLike[str] | None = None, folder: str | PathLike[str] = "reports"
) -> StudyResult:
    """Carry out a study and write its report, one self-contained HTML page.

    Parameters
    ----------
    name
        "wine", "coins" or "home-runs".
    data
        Your own file, with the columns of the study's table in `pystanmodels.datasets`.
    folder
        Where the report goes. It is named after the study, and after your file if you give one.
    """
    if name not in NAMES:
        raise ModelError(f"Unknown study {name!r}. The studies are {', '.join(NAMES)}.")
    if not isinstance(data, str | PathLike | None):
        raise ModelError(f"data must be the path of a file, not a {type(data).__name__}.")
    path = Path(folder, f"{name}.html" if data is None else f"{name}-{Path(data).stem}.html").expanduser()
    if path.parent.is_file():
        raise StorageError(f"{path.parent} is a file. Name a folder for the report.")
    announce(f"Running the {name} study.")
    # Imported here, since the reports need matplotlib and the steps do not.
    page = import_module(f"pystanmodels.studies.reports.{name.replace('-', '_')}").page(data)
    return StudyResult(title=page.title, findings=tuple(map(str, page.introduction)), path=page.write(path))
