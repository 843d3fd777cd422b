import pandas as pd


def read_table(path):  # type: ignore
    return pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig")
