"""Whose request it is."""

from dataclasses import dataclass

from app.db.models import ADMIN_TEAM_ID


@dataclass(frozen=True)
class Identity:
    team_id: int
    competition_id: int | None
    """The only one that it reaches. The admin reaches them all."""
    member: str | None = None
    """The person's name, if the token is a member's and not the whole team's."""

    @property
    def is_admin(self) -> bool:
        """A member of the admin's team shares its work, but none of its powers."""
        return self.team_id == ADMIN_TEAM_ID and self.member is None


ADMIN = Identity(ADMIN_TEAM_ID, None)
