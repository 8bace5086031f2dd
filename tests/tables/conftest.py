from uuid import uuid4

import polars as pl
import pytest

from app.methods.scoring.registry import METRICS
from app.tables.data_tables import parse_data_table
from app.tables.formats import SubmissionFormat
from app.tables.ids import IdIndex
from app.tables.roles import Roles
from app.tables.source import Limits, ReadOptions, Source
from app.tables.submission_files import read_predictions
from app.tables.task_types import TASK_TYPES

ROOMY = Limits(unpacked_bytes=1 << 30, rows=10**6, columns=1000)


@pytest.fixture
def source(tmp_path):
    def make(content, limits=ROOMY, **options):
        path = tmp_path / uuid4().hex
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Source(path, tmp_path, limits, ReadOptions(**options))

    return make


@pytest.fixture
def table(source):
    def parse(content, name="train", metric="auc", task=None, others=(), **options):
        file = source(content, **options)
        out, task = file.scratch_file(), task or Roles(METRICS[metric](), ("id",), ("target",))
        return parse_data_table(name, file, task, others, out).table

    return parse


@pytest.fixture
def predictions(source):
    def read(content, ids="123", metric="auc", columns=("target",), labels=None, **options):
        roles = Roles(METRICS[metric]())
        task_type = TASK_TYPES[roles.metric.task_type](
            roles.metric, "target", tuple(columns), tuple(labels or ())
        )
        form = SubmissionFormat(roles, ("id",), [task_type])
        frame = read_predictions(
            source(content, **options), form, IdIndex(pl.Series(list(ids)))
        ).predictions.scored
        return frame.to_series().to_list() if frame.width == 1 else frame.to_dict(as_series=False)

    return read
