"""The errors and warnings that the library raises."""

import os
import warnings
from pathlib import Path

_PACKAGE = f"{Path(__file__).parent}{os.sep}"


class PyStanModelsError(Exception):
    """The root of every error that this library raises."""


class DataError(PyStanModelsError, ValueError):
    """A table, a file or one of their values cannot be used."""


class FormulaError(PyStanModelsError, ValueError):
    """A formula cannot be parsed or evaluated."""


class ModelError(PyStanModelsError, ValueError):
    """A family, link, prior or option is unknown or does not suit the model."""


class ToolchainError(PyStanModelsError, RuntimeError):
    """Stan or its compiler cannot be found, installed or run."""


class StanError(PyStanModelsError, RuntimeError):
    """A Stan program did not compile, or one of its chains failed."""


class StorageError(PyStanModelsError):
    """A fit or a report cannot be written, or a file is not a saved fit."""


class ConvergenceWarning(UserWarning):
    """A fit failed its checks, so its results should not be trusted."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the user's own line, however deep in the library the cause lies."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))
