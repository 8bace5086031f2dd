"""When a competition closes for a team, and when it ends for all."""

from datetime import datetime

from app.core.backend import Scope


def later_of(deadline: datetime | None, extension: datetime | None) -> datetime | None:
    """An extension never shortens the time, and means nothing where there is no deadline."""
    return deadline and max(deadline, extension or deadline)


def own_deadline(scope: Scope) -> datetime | None:
    return later_of(scope.competition.deadline, scope.team.deadline)


def last_deadline(scope: Scope) -> datetime | None:
    return later_of(scope.competition.deadline, scope.competition.extended_to)


def has_passed(scope: Scope, deadline: datetime | None) -> bool:
    return deadline is not None and deadline <= scope.moment


def is_closed(scope: Scope) -> bool:
    """Whether this team's entries and finals are frozen."""
    return has_passed(scope, own_deadline(scope))


def has_ended(scope: Scope) -> bool:
    return has_passed(scope, last_deadline(scope))


def sees_private(scope: Scope) -> bool:
    """The one gate to a hosted competition's private and unrounded scores."""
    return scope.is_admin or has_ended(scope)


def consequences_of_moving(scope: Scope, last: datetime | None) -> list[str]:
    """Say what a new last deadline would do to a board with entries that cannot be taken back."""
    if last and has_passed(scope, last) and not has_ended(scope):
        return [
            f"The deadline {last:%F %T} UTC has passed, so this closes the competition at once:"
            " entries and finals freeze, and every team sees its private scores."
        ]
    if has_ended(scope) and not has_passed(scope, last):
        return [
            "This reopens the competition. The teams have been shown their private scores, and can"
            " then enter files and choose finals with those in hand."
        ]
    return []
