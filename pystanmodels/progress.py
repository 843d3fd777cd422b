"""Progress bars, shown only to someone who is watching and has had to wait."""

import sys
import time
from types import TracebackType
from typing import Any, Self

PATIENCE_SECONDS = 1.5


def is_watched() -> bool:
    """Whether we run in a terminal or in Jupyter."""
    in_jupyter = type(sys.stderr).__module__.startswith("ipykernel")
    return in_jupyter or (sys.stderr is not None and sys.stderr.isatty())


def announce(message: str) -> None:
    """Tell someone who is watching. The result records the same, for those who are not."""
    if is_watched():
        print(message, file=sys.stderr)


class Progress:
    """A bar that appears once a job has lasted a moment, and vanishes when the job ends.

    Parameters
    ----------
    description
        What is being done.
    total
        The amount of work. Without it, only the elapsed time is shown.
    show
        True or False to decide; by default the bar shows in a terminal and in Jupyter.

    Examples
    --------
    >>> with Progress("Fitting", total=3) as progress:
    ...     for _ in range(3):
    ...         progress.advance()
    """

    def __init__(self, description: str, *, total: float | None = None, show: bool | None = None) -> None:
        self._description = description
        self._total = total
        self._show = is_watched() if show is None else show
        self._start = time.monotonic()
        self._done = 0.0
        self._bar: Any = None

    def advance(self, amount: float = 1) -> None:
        """Add to the work done."""
        self.update(self._done + amount)

    def update(self, done: float) -> None:
        """Set the work done so far."""
        self._done = done
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._show and time.monotonic() - self._start >= PATIENCE_SECONDS:
            self._bar = self._open()

    def _open(self) -> Any:
        # Most fits end before a bar is due, and never pay for this import.
        from tqdm import tqdm

        bar = "{percentage:3.0f}%|{bar}| " if self._total else ""
        return tqdm(
            desc=self._description,
            total=self._total,
            initial=self._done,
            bar_format="{desc}: " + bar + "{elapsed}",
            miniters=0,
            leave=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()
