"""Install a conda package: ``download.py CHANNEL SPEC PREFIX SCRATCH``."""

import asyncio
import sys
from pathlib import Path

import rattler


async def main(channel: str, spec: str, prefix: str, scratch: str) -> None:
    records = await rattler.solve(
        [channel],
        [spec],
        gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=Path(scratch, "packages"), show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except Exception as error:
        sys.exit(str(error))
