"""Choosing what the posterior starts from, and fitting it.

With no start, it is the sparse linear model. That wins where the board has far more to teach than
the training rows had, and nothing nonlinear does better.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from app.errors import InvalidInputError
from app.methods.arrays import Floats, Mask, Progress
from app.methods.effort import steps, unreported
from app.methods.inference.contradictions import left_out_errors
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.corrections.start import Start
from app.methods.inference.data import Files, Member
from app.methods.inference.fit import fit_posterior, powers
from app.methods.inference.forecast import forecast
from app.methods.inference.linear.model import BASELINE, NEARLY_LINEAR, LinearModel
from app.methods.inference.posterior import Posterior
from app.methods.probing.baselines import fit_baselines, tethered
from app.methods.probing.knowledge import Knowledge
from app.methods.probing.leaks import without_leaks

_FEWEST_ROWS, _FEW_ROWS = 30, 300
_ROWS_A_COLUMN = 40
"""With more training rows than this for each column, a linear fit has little left to learn."""
_LINEAR_WORK = 6e8
_POOL_CELLS, _FEWEST_POOL_ROWS, _MOST_POOL_ROWS = 3_000_000, 2000, 30_000
_FITTED_WEIGHTS = 4
_NEARLY_AS_GOOD = 0.01
_VALIDATION_LUCK = 4


def new_baselines(knowledge: Knowledge, progress: Progress = unreported) -> list[Member]:
    """Fit the quick models, unless they are among the members or the rows are too few for them."""
    dataset, rows = knowledge.dataset, len(knowledge.dataset.targets)
    if any(each.baseline for each in knowledge.members) or rows < _FEWEST_ROWS:
        return []
    is_small = rows <= max(len(dataset.names), _FEW_ROWS) and knowledge.targets.outputs == 1
    if (
        is_small
        and all(each.follows_board for each in knowledge.members)
        and not dataset.test_is_later
    ):
        return []
    linear = []
    if _may_be_linear(knowledge):
        columns = len(dataset.design.names)
        if rows <= _ROWS_A_COLUMN * columns and rows * columns * min(rows, columns) <= _LINEAR_WORK:
            linear.append(linear_model(knowledge).as_baseline())
    members = [*fit_baselines(knowledge.targets, dataset, progress), *linear]
    # Later rows need the trends that only the linear ones can carry on.
    return members if dataset.test_is_later else tethered(knowledge.targets, members)


def with_baselines(knowledge: Knowledge) -> Knowledge:
    return replace(knowledge, members=[*knowledge.members, *new_baselines(knowledge)])


def _may_be_linear(knowledge: Knowledge) -> bool:
    dataset = knowledge.dataset
    most_columns = 3 * len(dataset.names) + 20 * len(dataset.of_kind("text"))
    return (
        knowledge.targets.outputs == 1
        and len(dataset.targets) <= _ROWS_A_COLUMN * most_columns
        and not dataset.test_is_later
    )


def linear_model(knowledge: Knowledge, power: float = 1) -> LinearModel:
    if knowledge.targets.outputs > 1:
        raise InvalidInputError(
            f"With several targets or over two classes, this needs {_FEWEST_ROWS} training rows."
        )
    if not (design := knowledge.dataset.design).names:
        raise InvalidInputError(
            "No feature varies among the test rows, so there is nothing to fit."
        )
    return LinearModel(knowledge.targets, design, knowledge.board(len(design.test)), power)


def fit(
    knowledge: Knowledge, train_weight: float | None = None, progress: Progress = unreported
) -> Posterior:
    """Fit the posterior to knowledge that has its baselines."""
    dataset, targets, scores = knowledge.dataset, knowledge.targets, knowledge.scores
    train_power, power = powers(train_weight, len(dataset.targets), knowledge.public_rows)
    if not any(each.baseline for each in knowledge.members):
        return fit_posterior(linear_model(knowledge, train_power), scores, power, progress)

    def start_from(members: Sequence[Member]) -> Start:
        merits = _merits(knowledge, members)
        return Start.of(targets, members, merits, is_later=dataset.test_is_later, power=train_power)

    def corrected(start: Start, progress: Progress) -> Posterior:
        cells = _POOL_CELLS // (targets.outputs * (len(scores.files) // 2 + 30))
        board = knowledge.board(int(np.clip(cells, _FEWEST_POOL_ROWS, _MOST_POOL_ROWS)))
        return fit_posterior(
            CorrectedModel(targets, dataset, board, start), scores, power, progress
        )

    start = start_from(without_leaks(knowledge))
    if _linear_promises_more(knowledge, start):
        first, progress = steps(progress, [1, 1])
        posterior = fit_posterior(linear_model(knowledge, train_power), scores, power, first)
        if not _is_outdone(knowledge, posterior, start):
            return posterior
    posterior = corrected(start, progress)
    believed = _believed(start.members, knowledge.members, posterior.trusted)
    if any(new is not old for new, old in zip(believed, start.members, strict=True)):
        return corrected(start_from(believed), unreported)
    return posterior


def _merits(knowledge: Knowledge, members: Sequence[Member]) -> Floats:
    """The members' public scores, signed so that more is better."""
    scores = [
        np.nan
        if each.scored_at is None or each.follows_board
        else knowledge.scored[each.scored_at].score
        for each in members
    ]
    return knowledge.metric.sign * np.array(scores)


def _believed(members: Sequence[Member], given: Sequence[Member], trusted: Mask) -> list[Member]:
    """A typo must not choose the start, nor cast doubt on a member's validation as it was given."""
    return [
        member
        if member.scored_at is None or trusted[member.scored_at]
        else replace(own, scored_at=None)
        for member, own in zip(members, given, strict=True)
    ]


def _linear_baseline(knowledge: Knowledge) -> Member | None:
    return next((each for each in knowledge.members if each.baseline == BASELINE), None)


def _linear_promises_more(knowledge: Knowledge, start: Start) -> bool:
    """Compare validation errors, as the linear one will be once the board has taught it."""
    linear = _linear_baseline(knowledge)
    if linear is None or not linear.out_of_fold or not _may_be_linear(knowledge):
        return False
    (target,), rows = knowledge.targets.each, start.rows
    truth, own = map(target.standardised, (target.train[rows], linear.out_of_fold[0][rows, -1]))
    stacked = start.held_out[0] if target.task.is_regression else expit(start.held_out[0])
    linear_error, error = (np.square(truth - each).mean() for each in (own, stacked))
    public_share = knowledge.public_rows / (knowledge.public_rows + len(target.train))
    # Corrections could learn some of it too, and the stack's error is flattered by its own fit.
    promised = linear_error * (1 - linear.uncertainty * public_share / 2)
    return bool(promised < error * (1 + _FITTED_WEIGHTS / len(rows)))


def _is_outdone(knowledge: Knowledge, posterior: Posterior, start: Start) -> bool:
    """Whether the best scored member knows something that the linear model cannot learn from it."""
    at = None if start.best_scored is None else start.members[start.best_scored].scored_at
    if at is None or not posterior.trusted[at]:
        return False
    file, targets = knowledge.files.at(at), knowledge.targets
    found = forecast(posterior, Files(lambda: [file, posterior.predictions()], [True, False]))
    theirs, ours = np.abs(found.private.centre - targets.perfect)
    if posterior.gauge.strangeness[at] > NEARLY_LINEAR and theirs < (1 + _NEARLY_AS_GOOD) * ours:
        return True
    # Few rows can make a linear fit sure of itself, so validation or a score must bear it out.
    (target,), linear = targets.each, _linear_baseline(knowledge)
    assert linear is not None
    validation = targets.metric.score(target.train, targets.file_of(linear.out_of_fold or []))
    own = posterior.scores.centres[posterior.trusted & ~np.array(knowledge.files.foreign)]
    errors = np.abs(targets.measured(np.r_[validation, own]) - targets.perfect)
    errors[0] *= 1 + _VALIDATION_LUCK / np.sqrt(len(target.train))
    ours = max(ours, errors.min())
    # A file that was fitted to the board scores well too, but the other scores foretell that.
    seen = targets.measured(posterior.scores.centres)[at]
    foretold = seen - left_out_errors(posterior, posterior.gaussian)[0][at]
    return bool(abs(seen - targets.perfect) < ours < abs(foretold - targets.perfect))
