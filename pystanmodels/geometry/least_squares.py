"""Sufficient statistics for a Gaussian likelihood, in the form of a few rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from pystanmodels.arrays import Floats, Ints
from pystanmodels.formula.records import GroupArrays, PredictorArrays
from pystanmodels.geometry.observations import Observations, distinct_rows

_BLOCK_CELLS = 2**16  # small enough to stay in the processor's cache


def triangle(parts: Sequence[Floats], weights: Floats) -> Floats:
    """R of the QR factorisation of the weighted columns, so that R'R = X'WX without squaring X."""
    matrices = [part[:, None] if part.ndim == 1 else part for part in parts]
    ends = np.cumsum([matrix.shape[1] for matrix in matrices])
    width = int(ends[-1])
    size = max(_BLOCK_CELLS // width, 8 * width)
    factor = np.zeros((width, width))
    for start in range(0, len(weights), size):
        rows = slice(start, start + size)
        roots = np.sqrt(weights[rows, None])
        stack = np.empty((width + len(roots), width), order="F")
        stack[:width] = factor
        for matrix, end in zip(matrices, ends, strict=True):
            np.multiply(matrix[rows], roots, out=stack[width:, end - matrix.shape[1] : end])
        factor = np.triu(lapack.dgeqrf(stack, lwork=64 * width, overwrite_a=True)[0][:width])
    return factor


def reduce_gaussian(rows: Observations, factor: Floats) -> Observations:
    """Rows with the same total weight, and the same residual sum of squares at any parameters.

    Rotating rows changes neither. Within each cell of the grouping factors they are rotated until
    only a few involve the group effects. All the others are then rotated into one triangle.
    Without groups that is `factor`, which has the cross-products of the design and of y - offset.
    """
    predictor = rows.predictors[0]
    y, width = rows.y - predictor.offset, predictor.design.shape[1]
    effect_columns = sum(group.design.shape[1] for group in predictor.groups)
    if predictor.groups:
        examples, cells = distinct_rows([group.codes for group in predictor.groups])
        table = np.column_stack([*(group.design for group in predictor.groups), predictor.design, y])
        table *= np.sqrt(rows.weights)[:, None]
        rotated, own_cells = _project_cells(table, cells, effect_columns)
        pooled = triangle([table[:, effect_columns:]], np.ones(len(y)))
        reduced = np.vstack([rotated, np.pad(pooled, ((0, 1), (effect_columns, 0)))])
        sources = np.pad(examples[own_cells], (0, width + 2))
    else:
        reduced = np.pad(factor, ((0, 1), (0, 0)))
    # The last row is all zeros, and makes up the number of observations.
    weights = np.append(np.ones(len(reduced) - 1), rows.weights.sum() - len(reduced) + 1)
    if len(reduced) >= len(y):
        return rows
    groups, start = [], 0
    for group in predictor.groups:
        columns = reduced[:, start : (start := start + group.design.shape[1])]
        groups.append(GroupArrays(design=columns, codes=group.codes[sources]))
    arrays = PredictorArrays(design=reduced[:, start:-1], offset=np.zeros(len(reduced)), groups=tuple(groups))
    return Observations(predictors=(arrays,), y=reduced[:, -1], weights=weights)


def _project_cells(table: Floats, cells: Ints, columns: int) -> tuple[Floats, Ints]:
    """Gram-Schmidt on the first columns, in every cell at once. `table` becomes the residuals."""
    count, size = cells.max() + 1, len(cells)
    original = [np.bincount(cells, column**2) for column in table.T[:columns]]
    rotated, own_cells = [], []
    for column, before in zip(table.T[:columns], original, strict=True):
        squares = np.bincount(cells, column**2)
        spans = squares > 1e-26 * before
        direction = column * np.where(spans, 1 / np.sqrt(np.where(spans, squares, 1)), 0)[cells]
        projection = csr_array((direction, cells, np.arange(size + 1)), shape=(size, count))
        coordinates = projection.T @ table
        table -= projection @ coordinates
        rotated.append(coordinates[spans])
        own_cells.append(np.flatnonzero(spans))
    return np.vstack(rotated), np.concatenate(own_cells)
