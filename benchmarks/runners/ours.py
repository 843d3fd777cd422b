import pandas as pd

import pystanmodels as psm
from benchmarks.runners.job import JOB, run_seeds
from benchmarks.workloads import WORKLOADS

workload, table = WORKLOADS[JOB["name"]], pd.read_csv("table.csv")
priors = dict.fromkeys(["*", "zi:*"], psm.Normal(0, workload.prior_sd)) if workload.prior_sd else None


def fit(seed: int) -> psm.Fit:
    if workload.formula is None:
        return psm.CoinHierarchy(table.heads, table.flips).fit(seed=seed)
    return psm.fit(workload.formula, table, workload.family, priors=priors, seed=seed, **workload.arguments)


fit(0)  # imports
run_seeds(fit, lambda own: (own.posterior.labels, own.posterior.values, own.diagnose().divergences))
