"""Out-of-fold predictions that are too good to be true, as those of a leak are."""

from dataclasses import replace

import numpy as np

from app.methods.arrays import Mask
from app.methods.inference.data import Member
from app.methods.probing.knowledge import Knowledge

# A member is suspect if its validation error is below this share of the best baseline's. Where the
# test rows come later, any model may disappoint, and random folds flatter it honestly.
_FAR_BETTER, _FAR_BETTER_WHEN_LATER = 0.8, 0.3
_BORNE_OUT = 1.2
_LUCK = 8


def without_leaks(knowledge: Knowledge) -> list[Member]:
    """Drop the validation of each member that far outdoes the baselines, but not on the board.

    A member with no score of its own is judged by the best of the others.
    """
    members, targets = list(knowledge.members), knowledge.targets
    suspects = [each for each in members if each.out_of_fold and not each.baseline]
    if not (suspects and knowledge.scored):
        return members
    baselines = [each for each in members if each.baseline]
    rows = _predicted(baselines[0])
    usual = min(_error(knowledge, each, rows) for each in baselines)
    public = np.abs(targets.measured(knowledge.scores.centres) - targets.perfect)
    far_better = _FAR_BETTER_WHEN_LATER if knowledge.dataset.test_is_later else _FAR_BETTER
    luck = _BORNE_OUT + _LUCK / np.sqrt(knowledge.public_rows or 1)

    def leaks(member: Member) -> bool:
        error = _error(knowledge, member, rows & _predicted(member))
        seen = public.min() if member.scored_at is None else public[member.scored_at]
        return bool(error < far_better * usual and seen > luck * error and seen**2 > error * usual)

    leaky = {each.key for each in suspects if leaks(each)}
    return [
        replace(each, out_of_fold=None, seems_to_leak=True) if each.key in leaky else each
        for each in members
    ]


def _predicted(member: Member) -> Mask:
    assert member.out_of_fold is not None
    return ~np.isnan(member.out_of_fold[0][:, 0])


def _error(knowledge: Knowledge, member: Member, rows: Mask) -> float:
    """How far its validation on some rows measures from perfect."""
    assert member.out_of_fold is not None
    targets = knowledge.targets
    file = targets.file_of([each[rows] for each in member.out_of_fold])
    return abs(targets.validated(file, rows) - targets.perfect)
