"""The Ladder (Blum and Hardt, 2015): show a score only if it clearly beats the team's best."""

from app.methods.scoring.evaluation import Evaluation

_ROUNDING_ERROR = 1e-12


def climbs(new: Evaluation, best: Evaluation, step: float | None) -> bool:
    """Whether `new` beats `best`, on the same rows, by more than the step.

    With no fixed step, it is the standard error of the paired difference between the two files.
    """
    gain = new.gain_over(best)
    if step is None and gain > 0:
        step = new.error_of_gain(best)
    return gain > (step or 0) + _ROUNDING_ERROR
