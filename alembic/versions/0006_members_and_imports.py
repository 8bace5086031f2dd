"""Members of teams, imports that can be undone, and what a submission keeps of its making"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


def upgrade() -> None:
    add_members()
    add_imports()
    for name in ("author", "uploaded_as"):
        op.add_column("submissions", sa.Column(name, sa.Text()))
    op.add_column("submissions", sa.Column("parameters", sa.JSON()))
    op.add_column(
        "competitions",
        sa.Column("decimals_from", sa.Text(), nullable=False, server_default="default"),
    )
    op.execute("UPDATE competitions SET decimals_from = 'rules' WHERE score_decimals != 5")


def flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def create_team_table(name: str, *columns: sa.schema.SchemaItem) -> None:
    owners = {"competition_id": "competitions.id", "team_id": "teams.id"}
    op.create_table(
        name,
        sa.Column("id", INTEGER, nullable=False),
        *(sa.Column(column, INTEGER, nullable=False) for column in owners),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        *columns,
        *(
            sa.ForeignKeyConstraint([column], [to], op.f(f"fk_{name}_{column}"), ondelete="CASCADE")
            for column, to in owners.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
        sqlite_autoincrement=True,
    )
    for column in owners:
        op.create_index(f"ix_{name}_{column}", name, [column])


def add_members() -> None:
    create_team_table("members", sa.Column("name", sa.Text(), nullable=False))
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:  # Copying the table would forget the ids of revoked tokens.
        op.execute("CREATE TEMP TABLE spent AS SELECT * FROM sqlite_sequence WHERE name = 'tokens'")
    with op.batch_alter_table("tokens", table_kwargs=NEVER_REUSE_IDS) as tokens:
        tokens.add_column(sa.Column("member_id", INTEGER))
        tokens.create_foreign_key(
            "fk_tokens_member_id", "members", ["member_id"], ["id"], ondelete="CASCADE"
        )
        tokens.create_index("ix_tokens_member_id", ["member_id"])
    if is_sqlite:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'tokens'")
        op.execute("INSERT INTO sqlite_sequence SELECT * FROM spent")
        op.execute("DROP TABLE spent")
    op.add_column("jobs", sa.Column("member", sa.Text()))
    op.add_column("jobs", flag("reads_solution"))
    jobs = sa.table("jobs", sa.column("options", sa.JSON()), sa.column("reads_solution"))
    is_against_solution = jobs.c.options["against"].as_string() == "solution"
    op.execute(jobs.update().where(is_against_solution).values(reads_solution=sa.true()))


def add_imports() -> None:
    create_team_table(
        "score_imports",
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("recorded", INTEGER, nullable=False),
        sa.Column("is_cut_short", sa.Boolean(), nullable=False),
        sa.Column("changes", sa.JSON(), nullable=False),
    )
    with op.batch_alter_table("history_items", table_kwargs=NEVER_REUSE_IDS) as items:
        items.add_column(flag("by_hand"))
    with op.batch_alter_table("score_changes") as changes:
        changes.alter_column("new", existing_type=sa.Double(), nullable=True)
