"""Quiz blending, from the Netflix Prize: a regression on targets that are never seen.

Each file's public RMSE, with the distances between the files, gives the product of its errors with
the others'. That is all that least squares needs.
"""

import numpy as np

from app.methods.arrays import Floats
from app.methods.probing.shrinkage import shrink

_NO_DIFFERENCE = 1e-12


def quiz_weights(files: Floats, centres: Floats, widths: Floats, public_rows: float) -> Floats:
    """Weights that sum to 1 for files (by test rows), from the intervals of their public RMSEs."""
    best = int(centres.argmin())
    unit = max(centres[best], widths[best])
    differences, errors = (files - files[best]) / unit, centres / unit
    rows = files.shape[1]
    gram = differences @ differences.T / rows
    # The mean, on the public rows, of each difference times the best file's shortfall.
    products = (errors[best] ** 2 - errors**2 + gram.diagonal()) / 2

    sizes, directions = np.linalg.eigh(gram)
    kept = sizes > _NO_DIFFERENCE * max(sizes.max(), 1)
    whiten = directions[:, kept] / np.sqrt(sizes[kept])
    # Directions in which the files hardly differ magnify both the rounding and the luck of which
    # rows are public, so each is shrunk by its own noise.
    luck = (np.square(differences).T @ whiten / 2).var(axis=0) * max(1 / public_rows - 1 / rows, 0)
    rounding = np.square(errors * widths / unit) / 12
    from_rounding = rounding @ whiten**2 + rounding[best] * whiten.sum(axis=0) ** 2
    observed, noise = products @ whiten, 1 / public_rows + luck + from_rounding

    weights = whiten @ shrink(observed, noise).mean if kept.any() else np.zeros(len(files))
    weights[best] += 1 - weights.sum()
    return weights
