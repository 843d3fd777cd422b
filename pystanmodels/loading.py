"""Restoring a saved fit."""

from os import PathLike

import pystanmodels
from pystanmodels.errors import PyStanModelsError
from pystanmodels.results import storage
from pystanmodels.results.fit import Fit


def load(path: str | PathLike[str]) -> Fit:
    """The fit that `Fit.save` wrote. It predicts, checks and reports as the original did.

    Loading needs no Stan, and runs no code from the file.

    Raises
    ------
    StorageError
        If the file is not a saved fit, is damaged, or has a newer format.
    """
    saved = storage.read(path)
    try:
        if saved.model_class not in storage.MODEL_CLASSES:
            raise ValueError(f"there is no model {saved.model_class!r}")
        model = getattr(pystanmodels, saved.model_class).restore(saved.state, saved.data)
    except (PyStanModelsError, *storage.MALFORMED) as error:
        raise storage.damaged(path, error) from error
    return Fit(model, saved.posterior)
