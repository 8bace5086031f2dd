import csv
import gzip
from collections import Counter

import numpy as np
import pytest

from app.methods.scoring.registry import METRICS
from app.tables.roles import Roles
from app.tables.scores import read_scores
from tests.support import real_data


@pytest.mark.parametrize(
    "name",
    [
        "dont_overfit_ii/lasso_public0.848.csv",
        "dont_overfit_ii/logreg_hardlabels_public0.662.csv",
        "dont_overfit_ii/probe_capped19_public0.903.csv",
        "stackoverflow/entrant_submission.csv.gz",
        "kaggle_formats/sample_submission_leaf_99class.csv",
    ],
)
def test_entrants_submissions(predictions, name):
    content = real_data(name).read_bytes()
    text = (gzip.decompress(content) if name.endswith(".gz") else content).decode()
    header, *rows = csv.reader(text.splitlines())
    rows.reverse()
    metric = "auc" if len(header) == 2 else "log_loss"
    read = predictions(content, [row[0] for row in rows], metric, header[1:])
    expected = np.array([row[1:] for row in rows], dtype=float).T
    np.testing.assert_array_equal([read] if metric == "auc" else list(read.values()), expected)


def test_a_label_submission(predictions):
    text = real_data("kaggle_formats/benchmark_digits_id_label.csv").read_text()
    _, *rows = csv.reader(text.splitlines())
    read = predictions(
        text.replace("ImageId", "id"),
        [row[0] for row in rows],
        "accuracy",
        ["Label"],
        list("0123456789"),
    )
    assert read == [row[1] for row in rows]


@pytest.mark.parametrize(
    "name", ["history_csv_ref_public_only.csv", "history_csv_ref_public_private.csv"]
)
def test_kaggle_histories(source, name):
    text = real_data(f"kaggle_formats/{name}").read_text()
    read = read_scores(source(text)).history
    for row, expected in zip(read, csv.DictReader(text.splitlines()), strict=True):
        assert (row.ref, row.file_name) == (expected["ref"], expected["fileName"])
        assert row.description == expected["description"].strip()
        assert str(row.submitted_at) == f"{expected['date']}+00:00"
        assert f"SubmissionStatus.{row.status.upper()}" == expected["status"]
        for score, written in (
            (row.public_score, "publicScore"),
            (row.private_score, "privateScore"),
        ):
            assert score == (float(expected[written]) if expected[written] else None)


def test_kaggles_fixed_width_history(source):
    text = real_data("kaggle_formats/history_table_2024.txt").read_text()
    read = read_scores(source(text)).history
    expected = [line.split() for line in text.splitlines()[2:]]
    assert [(row.file_name, row.description, row.public_score) for row in read] == [
        (words[0], " ".join(words[3:-3]), float(words[-2])) for words in expected
    ]


def test_the_grants_table(table):
    task = Roles(METRICS["auc"](), ("Grant.Application.ID",), ("Grant.Status",))
    read = table(real_data("grants/unimelb_training.csv").read_bytes(), task=task)
    assert (read.info.rows, len(read.info.types)) == (8708, 251)
    assert read.info.date_orders == {"Start.date": "day_first"}
    assert (read.info.types["Sponsor.Code"], read.info.types["RFCD.Code.1"]) == ("text", "number")
    assert Counter(read.text("With.PHD.1")).keys() == {"Yes", None}


def test_the_stack_overflow_table(table):
    task = Roles(METRICS["log_loss"](), ("PostId",), ("OpenStatus",))
    info = table(real_data("stackoverflow/train-tiny.csv").read_bytes(), task=task).info
    assert (info.rows, len(info.targets[0].classes)) == (537, 5)
    assert info.date_orders["PostCreationDate"] == "month_first"
    assert info.types["BodyMarkdown"] == "text"


def test_an_event_log_without_a_header(table):
    content = real_data("bitcoin_otc/otc_network.csv").read_bytes()
    assert table(content, "events", header=["source", "sink", "rating", "time"]).info.rows == 35_592
