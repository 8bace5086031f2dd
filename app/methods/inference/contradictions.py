"""Finding a score that contradicts the rest, as a typo does, and fitting without it."""

from collections.abc import Callable

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.inference.gaussian import Gaussian
from app.methods.inference.posterior import Posterior

_SUSPECT = 3.0
_CONTRADICTION = 5.5
_MOST_CONTRADICTIONS = 5
_MANY_SCORES = 20
_ONE_FEATURE = 0.5


def surprises(posterior: Posterior, gaussian: Gaussian) -> Floats:
    """How many deviations each trusted score lies from what the others predict for it."""
    slopes, precision = posterior.measurements.slopes, posterior.whiten.T @ posterior.whiten
    residuals = posterior.residuals - slopes @ (gaussian.mean - posterior.expanded_at)
    sharpness = precision.diagonal() - gaussian.row_variances(precision @ slopes)
    found: Floats = np.abs(precision @ residuals) / np.sqrt(np.maximum(sharpness, 1e-9))
    return found


def _lenient_surprises(posterior: Posterior) -> Floats:
    return surprises(posterior, posterior.propagation.lenient(posterior.observations()))


def without_contradictions(
    fit: Callable[[Mask], tuple[Posterior, Floats]], count: int
) -> Posterior:
    """`fit` takes the trusted scores, and also gives their surprises before it adapted."""
    posterior, at_first = fit(np.ones(count, dtype=bool))
    for _ in range(_MOST_CONTRADICTIONS):
        trusted, lenient = posterior.trusted, _lenient_surprises(posterior)
        # A prior learnt from few scores bends to any one of them.
        early = at_first * _SUSPECT / _CONTRADICTION * (count < _MANY_SCORES)
        suspicion = np.maximum(lenient, early * _is_spread(posterior))
        if suspicion.max(initial=0) < _SUSPECT:
            break
        suspect = int(suspicion.argmax())
        refit, refit_at_first = fit(trusted & (np.arange(count) != suspect))
        # Where the model is rough every score surprises, and a contradiction must stand out.
        others = _lenient_surprises(refit)[refit.trusted]
        usual = max(np.median(others) / 0.6745, 1) if len(others) >= _MANY_SCORES else 1
        # One feature may well be far stronger than expected. Many at once will not be.
        strict = refit.left_out(suspect)[1] * _is_spread(refit)[suspect]
        if max(lenient[suspect], strict) < _CONTRADICTION * usual:
            break
        posterior, at_first = refit, refit_at_first
    return posterior


def _is_spread(posterior: Posterior) -> Mask:
    """Whether each score measures many features rather than one."""
    squares = np.square(posterior.measurements.slopes[:, :-1])
    spread: Mask = squares.max(axis=1) < _ONE_FEATURE * squares.sum(axis=1)
    return spread
