"""Finding a score that contradicts the rest, as a typo does, and fitting without it."""

from collections.abc import Callable

import numpy as np

from app.methods.arrays import Floats, Mask
from app.methods.inference.gaussian import Gaussian
from app.methods.inference.posterior import Posterior

_SUSPECT, _SUSPECT_IN_A_CROWD = 3.0, 3.7
_A_CROWD = 60
_CONTRADICTION = 5.5
_MOST_CONTRADICTIONS = 5
_MANY_SCORES = 20
_ONE_FEATURE = 0.5


def left_out_errors(posterior: Posterior, gaussian: Gaussian) -> tuple[Floats, Floats]:
    """What each trusted score exceeds the others' prediction of it by, and that one's deviation."""
    slopes, precision = posterior.measurements.slopes, posterior.whiten.T @ posterior.whiten
    residuals = posterior.residuals - slopes @ (gaussian.mean - posterior.expanded_at)
    sharpness = np.maximum(precision.diagonal() - gaussian.row_variances(precision @ slopes), 1e-9)
    return precision @ residuals / sharpness, 1 / np.sqrt(sharpness)


def surprises(posterior: Posterior, gaussian: Gaussian) -> Floats:
    errors, deviations = left_out_errors(posterior, gaussian)
    return np.abs(errors) / deviations


def _lenient_surprises(posterior: Posterior) -> Floats:
    return surprises(posterior, posterior.model.lenient(posterior.observations()))


def without_contradictions(
    fit: Callable[[Mask], tuple[Posterior, Floats]], possible: Mask
) -> Posterior:
    """`fit` takes the trusted scores, and also gives their surprises before it adapted."""
    (posterior, at_first), count = fit(possible), len(possible)
    for _ in range(_MOST_CONTRADICTIONS):
        trusted, lenient = posterior.trusted, _lenient_surprises(posterior)
        # A prior learnt from few scores bends to any one of them.
        early = at_first * _SUSPECT / _CONTRADICTION * (count < _MANY_SCORES)
        suspicion = np.maximum(lenient, early * _is_spread(posterior))
        suspicion[_beats_expectation(posterior)] = 0
        if suspicion.max(initial=0) < (_SUSPECT if count < _A_CROWD else _SUSPECT_IN_A_CROWD):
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
    """Whether each score measures many features rather than one, under a sparse prior."""
    if not posterior.model.is_sparse:
        return np.zeros(len(posterior.trusted), dtype=bool)
    squares = np.square(posterior.measurements.slopes[:, :-1])
    spread: Mask = squares.max(axis=1) < _ONE_FEATURE * squares.sum(axis=1)
    return spread


def _beats_expectation(posterior: Posterior) -> Mask:
    """A model's file may know what no linear one can, so no score of it is too good for that."""
    targets, scores = posterior.model.targets, posterior.scores
    excess = scores.centres - targets.shown(posterior.measurements.expected)
    is_free = np.array(scores.files.foreign, dtype=bool) & posterior.model.is_sparse
    return is_free & (targets.metric.sign * excess > 0)
