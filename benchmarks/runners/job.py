"""What the Python runners share."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

JOB = json.loads(Path("job.json").read_text())


def run_seeds(fit: Callable[[int], Any], unpack: Callable[[Any], tuple[list[str], Any, int]]) -> None:
    """Time `fit`. `unpack` gives its labels, its draws as (chain, draw, parameter), and its divergences."""
    spent = 0.0
    for seed in JOB["seeds"]:
        start = time.perf_counter()
        result = fit(seed)
        spent += (seconds := time.perf_counter() - start)
        labels, values, divergences = unpack(result)
        np.moveaxis(values, -1, 0).astype(float).tofile(f"{seed}.bin")
        Path(f"{seed}.json").write_text(
            json.dumps({"labels": labels, "seconds": seconds, "divergences": divergences})
        )
        if spent > JOB["patience"]:
            break
