"""The command line. Each command imports what it needs, so that help and mistakes are answered at once."""

import re
import sys
import warnings
from collections.abc import Sequence

from pystanmodels.cli.commands import ERROR, FAILED_CHECKS, app
from pystanmodels.errors import ConvergenceWarning, PyStanModelsError

# The library's messages advise keyword arguments, which are options here.
_KEYWORD = re.compile(
    r"(?<![\w'])(family|link|trials|weights|zi|missing|method|kind|sep|decimal|encoding|skiprows|sheet"
    r"|adapt_delta|iter_warmup|parallel_chains)=(?=([\w\"])?)"
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    distrusted = []

    def show(message: Warning | str, category: type[Warning], *place: object) -> None:
        if issubclass(category, ConvergenceWarning):
            distrusted.append(message)
        print(f"Warning: {_with_options(str(message))}", file=sys.stderr)

    with warnings.catch_warnings(action="always", category=ConvergenceWarning):
        warnings.showwarning = show  # type: ignore[assignment]
        try:
            app(arguments, prog_name="pystanmodels")
        except PyStanModelsError as error:
            print(f"Error: {_with_options(str(error))}", file=sys.stderr)
            sys.exit(ERROR)
        except SystemExit as ended:
            sys.exit(ended.code or (FAILED_CHECKS if distrusted else 0))


def _with_options(message: str) -> str:
    message = re.sub(r"pd\.Categorical\(.*?\)", "--order COLUMN=low,mid,high", message)
    message = message.replace("groups=False", "--no-groups")
    if re.search(r"\bin row \d", message) and "counted from 0" not in message:
        message += " Unless the file names its rows, they are counted from 0 below the header."
    return _KEYWORD.sub(lambda match: f"--{match[1].replace('_', '-')}{' ' * bool(match[2])}", message)
