import itertools
import os
from typing import Any

import bambi
import numpy as np
import pandas as pd

from benchmarks.runners.job import JOB, run_seeds

FAMILIES = {
    "negative_binomial": "negativebinomial",
    "zero_inflated_negative_binomial": "zero_inflated_negativebinomial",
    "ordinal": "cumulative",
}
table = pd.read_csv("table.csv")
if JOB["family"] == "ordinal":
    response = JOB["formula"].split()[0]
    table[response] = pd.Categorical(table[response], ordered=True)
adaptation = {"adaptation": "low_rank"} if JOB["library"].endswith("low-rank") else {}


def fit(seed: int, **sizes: int) -> Any:
    model = bambi.Model(JOB["formula"], table, family=FAMILIES.get(JOB["family"], JOB["family"]))
    return model.fit(
        inference_method="nutpie",
        chains=4,
        cores=os.cpu_count(),
        random_seed=seed,
        progressbar=False,
        nuts=adaptation,
        # nutpie's own warm-up, which is shorter than Bambi's.
        **{"draws": 1000, "tune": 800 if adaptation else 400, **sizes},
    )


def unpack(result: Any) -> tuple:
    labels, parts = [], []
    for name, array in result.posterior.data_vars.items():
        cells = itertools.product(*(map(str, array[dimension].values) for dimension in array.dims[2:]))
        labels += [name + "".join(cell) for cell in cells]
        parts.append(array.values.reshape(*array.shape[:2], -1))
    return labels, np.concatenate(parts, axis=-1), int(result.sample_stats["diverging"].sum())


fit(0, draws=2, tune=2)  # the just-in-time compile
run_seeds(fit, unpack)
