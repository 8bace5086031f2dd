"""Several targets and ids, weights, metric options, kept probabilities, and jobs' files"""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

OF_THE_TARGET = ("classes", "positive_class", "spellings", "public_classes")


def table(name: str, *plain: str, **types: Any) -> sa.TableClause:
    typed = (sa.column(column, kind) for column, kind in types.items())
    return sa.table(name, sa.column("id"), *map(sa.column, plain), *typed)


def upgrade() -> None:
    op.add_column("submissions", sa.Column("probabilities", sa.Text()))
    list_the_ids_and_targets()
    describe_targets_apart()
    list_the_files_of_jobs()


def list_the_ids_and_targets() -> None:
    for name, empty in (("metric_options", "{}"), ("id_columns", "[]"), ("targets", "[]")):
        op.add_column(
            "competitions", sa.Column(name, sa.JSON(), nullable=False, server_default=empty)
        )
    op.add_column("competitions", sa.Column("weight_column", sa.Text()))
    rows = table("competitions", "id_column", "target", id_columns=sa.JSON, targets=sa.JSON)
    for row in op.get_bind().execute(sa.select(rows.c.id, rows.c.id_column, rows.c.target)).all():
        op.execute(
            rows.update()
            .where(rows.c.id == row.id)
            .values(id_columns=[row.id_column], targets=[row.target])
        )
    op.drop_column("competitions", "id_column")
    op.drop_column("competitions", "target")


def describe_targets_apart() -> None:
    rows = table("tables", info=sa.JSON)
    for row in op.get_bind().execute(sa.select(rows)).all():
        info = dict(row.info)
        target = {name: info.pop(name) for name in OF_THE_TARGET if name in info}
        column = info.pop("target", None)
        info["targets"] = [target | {"column": column}] if column else []
        op.execute(rows.update().where(rows.c.id == row.id).values(info=info))


def list_the_files_of_jobs() -> None:
    op.add_column("jobs", sa.Column("files", sa.JSON()))
    rows = table("jobs", "state", inputs=sa.JSON, files=sa.JSON)
    unfinished = sa.select(rows.c.id, rows.c.inputs).where(rows.c.state.in_(["queued", "running"]))
    for row in op.get_bind().execute(unfinished).all():
        digests = sorted(set(re.findall(r"[0-9a-f]{64}", json.dumps(row.inputs))))
        op.execute(rows.update().where(rows.c.id == row.id).values(files=digests))
