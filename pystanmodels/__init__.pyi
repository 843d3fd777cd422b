from . import datasets, studies
from .analysis.comparison import compare
from .errors import (
    ConvergenceWarning,
    DataError,
    FormulaError,
    ModelError,
    PyStanModelsError,
    StanError,
    StorageError,
    ToolchainError,
)
from .loading import load
from .many import fit_many
from .models.coins import CoinHierarchy
from .models.program import StanProgram
from .models.regression import Regression, fit
from .priors import (
    LKJ,
    Beta,
    Cauchy,
    Exponential,
    Flat,
    Gamma,
    HalfCauchy,
    HalfNormal,
    HalfStudentT,
    Horseshoe,
    Laplace,
    Normal,
    StudentT,
)
from .results.fit import Fit
from .tables import read_table

__all__ = [
    "LKJ",
    "Beta",
    "Cauchy",
    "CoinHierarchy",
    "ConvergenceWarning",
    "DataError",
    "Exponential",
    "Fit",
    "Flat",
    "FormulaError",
    "Gamma",
    "HalfCauchy",
    "HalfNormal",
    "HalfStudentT",
    "Horseshoe",
    "Laplace",
    "ModelError",
    "Normal",
    "PyStanModelsError",
    "Regression",
    "StanError",
    "StanProgram",
    "StorageError",
    "StudentT",
    "ToolchainError",
    "compare",
    "datasets",
    "fit",
    "fit_many",
    "load",
    "read_table",
    "studies",
]
__version__: str
