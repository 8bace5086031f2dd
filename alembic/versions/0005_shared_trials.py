"""The trials of an unfinished search: who is at work on each, and where its result is"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("trials", sa.JSON()))
