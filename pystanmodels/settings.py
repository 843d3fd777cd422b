"""Settings of the whole process that hold only while our work runs, in however many threads."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from threadpoolctl import ThreadpoolController


class SharedSetting:
    """The first thread to `hold` it makes the setting, and the last to let go undoes it."""

    def __init__(self, setting: Callable[[], contextlib.AbstractContextManager[Any]]) -> None:
        self._setting, self._lock = setting, threading.Lock()
        self._undo, self._holders = contextlib.ExitStack(), 0

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._setting())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


# More threads can change a sum, and so a seed's draws. On a busy machine, waiting for them also takes a
# hundred times longer than our small products do.
one_blas_thread = SharedSetting(lambda: _libraries().limit(limits=1, user_api="blas")).hold
