"""What a user's program declares, and a place for its text."""

import json
from pathlib import Path
from typing import Any

from pystanmodels.engine.cache import cache_folder, explaining_disk_faults, fingerprint
from pystanmodels.engine.stanc import run_stanc
from pystanmodels.engine.toolchain import ensure_toolchain
from pystanmodels.files import write_atomically


def declarations(source: Path) -> dict[str, Any]:
    """By block ("inputs", "parameters", ...), each variable's `type` and number of `dimensions`."""
    return json.loads(run_stanc(ensure_toolchain(), source, "--info"))


def stored_source(name: str, text: str) -> Path:
    """A file in the cache that holds a program's text."""
    file, content = cache_folder() / "sources" / fingerprint(text) / f"{Path(name).name}.stan", text.encode()
    with explaining_disk_faults():
        if not file.exists() or file.read_bytes() != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, content)
    return file
