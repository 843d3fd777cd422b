"""Writing a file so that a failure leaves the old one as it was."""

import os
import secrets
from pathlib import Path

from pystanmodels.errors import StorageError


def write_atomically(path: str | os.PathLike[str], content: bytes | memoryview) -> Path:
    """Write beside the file, then rename into its place. A link is followed, and permissions are kept."""
    named = Path(path).expanduser()
    try:
        _replace(named.resolve(), content)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Choose a file in a writable folder with room to spare."
        ) from error
    return named


def _replace(target: Path, content: bytes | memoryview) -> None:
    exists = target.exists()
    if exists and not (target.is_file() and os.access(target, os.W_OK)):
        raise OSError(0, "it is read-only, or not a file")
    partial = target.with_name(f".pystanmodels-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if exists:
                partial.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
