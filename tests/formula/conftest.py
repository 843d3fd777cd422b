import pandas as pd
import pytest


@pytest.fixture
def table():
    return pd.DataFrame(
        {
            "y": range(1, 13),
            "x": [1.5, 2, 3.25, 4, 4.5, 6, 7.5, 8, 9, 11, 12.5, 15],
            "z": [0.3, -1, 2, 0.5, -0.7, 1.1, 0, 2.4, -1.6, 0.9, 1.8, -0.2],
            "a": list("pqrqrprpqpqr"),
            "b": list("uvuuvvuuvvuv"),
        }
    )
