"""Changing a competition's rules."""

from dataclasses import replace
from typing import Any

from sqlalchemy import select

from app.competitions import deadlines
from app.competitions import service as competitions
from app.competitions.catalog import load_catalog
from app.competitions.schemas import CompetitionRead, Rules
from app.core.backend import Scope
from app.db.models import DecimalsFrom, Submission
from app.errors import ConflictError, ask_to_confirm

_DISPLAY_RULES = {"score_decimals", "score_rounding"}
_BOARD_RULES = {*_DISPLAY_RULES, "ladder"}


def change(scope: Scope, rules: Rules, *, confirmed: bool) -> CompetitionRead:
    competition = scope.competition
    changes = {
        name: value
        for name, value in rules.model_dump(include=rules.model_fields_set).items()
        if value != getattr(competition, name)
    }
    _require_changeable(scope, changes)
    if not confirmed and (consequences := _consequences(scope, changes)):
        raise ask_to_confirm(" ".join(consequences))
    for name, value in changes.items():
        setattr(competition, name, value)
    if "score_decimals" in rules.model_fields_set:
        competition.decimals_from = DecimalsFrom.RULES
    if _DISPLAY_RULES & rules.model_fields_set:
        _correct_reported_decimals(scope)
    return competitions.view(scope)


def learn_decimals(scope: Scope, seen: int) -> bool:
    """Take the most decimals that imported scores have had, unless the rules give them.

    Say whether that changed them.
    """
    known, source = scope.competition.score_decimals, scope.competition.decimals_from
    if source == DecimalsFrom.DEFAULT or (source == DecimalsFrom.SCORES and seen > known):
        set_decimals(scope, seen, DecimalsFrom.SCORES)
    return scope.competition.score_decimals != known


def set_decimals(scope: Scope, decimals: int, source: str) -> None:
    scope.competition.score_decimals, scope.competition.decimals_from = decimals, source
    _correct_reported_decimals(scope)


def _require_changeable(scope: Scope, changes: dict[str, Any]) -> None:
    catalog = load_catalog(scope)
    if "positive_class" in changes and any(each.known_classes for each in catalog.task_types):
        raise ConflictError(
            "`positive_class` cannot change while a table with labels is stored. Delete it first."
        )
    if {"public_fraction", "public_by"} & changes.keys() and catalog.hosted:
        raise ConflictError(
            "The solution has fixed the public rows. Replace it with one that has a Usage column."
        )
    if "public_by" in changes and "test" in catalog.tables:
        replace(catalog, public_by=changes["public_by"]).public_column()
    if (fixed := sorted(_BOARD_RULES & changes.keys())) and competitions.has_entries(scope):
        raise ConflictError(f"`{fixed[0]}` cannot change once the board has entries.")


def _consequences(scope: Scope, changes: dict[str, Any]) -> list[str]:
    """What the changes would do to the board that cannot be taken back."""
    if not competitions.has_entries(scope):
        return []
    competition = scope.competition
    last = deadlines.later_of(
        changes.get("deadline", competition.deadline), competition.extended_to
    )
    found = deadlines.consequences_of_moving(scope, last)
    was_closed = deadlines.is_closed(scope)
    if not (found or was_closed) and deadlines.has_passed(scope, changes.get("deadline")):
        found.append(
            "That deadline has passed, so this closes at once for all who have no later one."
        )
    if was_closed and "finals" in changes:
        found.append(
            f"The competition has closed, and counting {changes['finals']} finals in place of"
            f" {competition.finals} ranks the private board anew, which can change the winner."
        )
    return found


def _correct_reported_decimals(scope: Scope) -> None:
    """The rules describe the outside board, so a correction holds for its earlier scores too."""
    rules = scope.competition
    scored = select(Submission).where(
        Submission.competition_id == rules.id,
        Submission.public_score.is_not(None),
        (Submission.score_decimals != rules.score_decimals)
        | (Submission.score_rounding != rules.score_rounding),
    )
    for submission in scope.session.scalars(scored):
        score, decimals = submission.public_score or 0, submission.score_decimals or 0
        # A score with more digits than the new rule allows came from a board that showed more.
        if rules.score_decimals >= decimals or round(score, rules.score_decimals) == score:
            submission.score_decimals = rules.score_decimals
            submission.score_rounding = rules.score_rounding
