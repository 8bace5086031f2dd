"""A competition's description, later deadlines for teams, and when a score last changed"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("competitions", sa.Column("description", sa.Text()))
    op.add_column("competitions", sa.Column("extended_to", sa.DateTime()))
    op.add_column("teams", sa.Column("deadline", sa.DateTime()))
    op.add_column("submissions", sa.Column("scored_at", sa.DateTime()))
    op.execute("UPDATE submissions SET scored_at = submitted_at WHERE public_score IS NOT NULL")
