"""The rows that a validation score is of, and the part of an archive that teams download"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("submissions", sa.Column("cv_rows", INTEGER))
    op.add_column("submissions", sa.Column("cv_row_set", INTEGER))
    op.add_column("tables", sa.Column("shared_digest", sa.Text()))
