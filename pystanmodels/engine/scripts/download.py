"""Install a conda package: ``download.py CHANNEL SPEC PREFIX SCRATCH``."""

import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.install import InstallerReporter


class Counter(InstallerReporter):
    """Prints the bytes fetched so far, for the parent's progress bar."""

    def __init__(self, total: int) -> None:
        self.total = total
        self.fetched: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self.fetched[download_idx] = progress
        sys.stdout.write(f"Downloaded: {sum(self.fetched.values())} / {self.total}\n")
        sys.stdout.flush()


async def main(channel: str, spec: str, prefix: str, scratch: str) -> None:
    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    counter = Counter(sum(record.size or 1 for record in records))  # type: ignore[abstract]
    await rattler.install(records, prefix, cache_dir=Path(scratch, "packages"), reporter=counter)


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except Exception as error:
        sys.exit(str(error))
    # rattler's threads may still call Python, and would crash it during an orderly shutdown.
    os._exit(0)
