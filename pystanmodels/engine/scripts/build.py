"""Compile a program: ``build.py SOURCE STANC_OPTIONS MAKE_VARIABLES``, the last two in JSON.

cmdstanpy changes the working folder and finds its tools through ``os.environ``.
"""

import json
import logging
import os
import sys
from pathlib import Path


def main(source: str, stanc_options: str, make_variables: str) -> None:
    # Scratch files then go with the build folder, even after a kill. cmdstanpy makes some on import.
    os.environ["TMPDIR"] = str(Path(source).parent)
    import cmdstanpy

    logging.disable()
    cmdstanpy.compile_stan_file(
        source, stanc_options=json.loads(stanc_options), cpp_options=json.loads(make_variables)
    )


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (ValueError, RuntimeError, OSError) as error:
        sys.exit(str(error))
