"""Indexes by which a leaderboard reads only each team's best and chosen entries"""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_index(
        "ix_submissions_best_scores",
        "submissions",
        ["competition_id", "team_id", "deleted_at", "public_score", "held_back"],
    )
    op.create_index("ix_entries_chosen_final", "entries", ["chosen_final"])
