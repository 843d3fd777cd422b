"""The cache folder, and how several processes share it."""

import contextlib
import functools
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from pystanmodels.errors import ToolchainError
from pystanmodels.progress import Progress

_LOCK_WAIT_SECONDS = 0.5


def cache_folder() -> Path:
    """``PYSTANMODELS_CACHE``, or else the user's cache folder."""
    named = os.environ.get("PYSTANMODELS_CACHE")
    return Path(named or platformdirs.user_cache_dir("pystanmodels", appauthor=False)).expanduser().absolute()


def fingerprint(*parts: object) -> str:
    """A short name that changes with any of the parts."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the sole right to make `path`. The system frees the lock of a process that dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock", timeout=_LOCK_WAIT_SECONDS)
    with Progress(f"Waiting for another process to prepare {path.name}") as progress:
        while not lock.is_locked:
            with contextlib.suppress(Timeout):
                lock.acquire()
            progress.update(0)
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def explaining_disk_faults() -> Iterator[None]:
    """Turn a full or read-only disk into an error with a remedy."""
    try:
        yield
    except OSError as error:
        raise ToolchainError(
            f"Cannot prepare Stan in {cache_folder()}: {error}. "
            "Free some disk space, or set PYSTANMODELS_CACHE to a writable folder with 2 GB to spare."
        ) from error


def publish(file: Path, target: Path) -> None:
    """Copy a file into the cache in one step, with its checksum. The caller holds the lock."""
    partial = Path(f"{target}.partial")
    try:
        shutil.copy(file, partial)
        Path(f"{target}.crc").write_bytes(_checksum(file))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def is_intact(target: Path) -> bool:
    """Whether a file was published and has not been damaged since."""
    try:
        state = target.stat()
        return Path(f"{target}.crc").read_bytes() == _known_checksum(
            target, (state.st_size, state.st_mtime_ns, state.st_ctime_ns)
        )
    except OSError:
        return False


def _checksum(file: Path) -> bytes:
    return b"%08x" % zlib.crc32(file.read_bytes())


@functools.lru_cache
def _known_checksum(file: Path, state: tuple[int, ...]) -> bytes:
    """Read a file again only when its state has changed."""
    return _checksum(file)
