from uuid import uuid4

import polars as pl
import pytest

from app.methods.scoring import METRICS
from app.tables.data_tables import parse_data_table
from app.tables.ids import IdIndex
from app.tables.predictions import Form, read_predictions
from app.tables.source import Limits, ReadOptions, Source
from app.tables.stored import StoredTable
from app.tables.task import Task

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
        out, task = file.scratch_file(), task or Task(METRICS[metric], "id", "target")
        return StoredTable(out, parse_data_table(name, file, task, others, out)[0])

    return parse


@pytest.fixture
def predictions(source):
    def read(content, ids="123", metric="auc", columns=("target",), labels=None, **options):
        form = Form(Task(METRICS[metric], "id", "target"), "id", list(columns), labels=labels)
        frame = read_predictions(
            source(content, **options), form, IdIndex(pl.Series(list(ids)))
        ).columns
        return frame.to_series().to_list() if frame.width == 1 else frame.to_dict(as_series=False)

    return read
