import pandas as pd
from cmdstanpy import CmdStanMCMC, CmdStanModel

from benchmarks.peers import textbook_program
from benchmarks.runners.job import JOB, run_seeds
from benchmarks.workloads import WORKLOADS
from pystanmodels.engine import compile_program

data = WORKLOADS[JOB["name"]].textbook(pd.read_csv("table.csv"))
model = CmdStanModel(exe_file=compile_program(textbook_program(JOB["name"])))


def fit(seed: int) -> CmdStanMCMC:
    result = model.sample(data, chains=4, seed=seed, show_progress=False)
    result.draws()
    return result


def unpack(result: CmdStanMCMC) -> tuple:
    labels = [name for name in result.column_names if not name.endswith("__")]
    divergences = int(result.method_variables()["divergent__"].sum())
    return labels, result.draws()[..., -len(labels) :].swapaxes(0, 1), divergences


run_seeds(fit, unpack)
