"""The column in whose order the public rows come first"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("competitions", sa.Column("public_by", sa.Text()))
