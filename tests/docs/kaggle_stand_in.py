"""Plays `kaggle competitions submit` and `submissions`, scoring by a local solution.

It follows what version 2.2.5 of Kaggle's command prints: the newest rows first, one page of them,
and no sign that there are more.
"""

import argparse
import csv
import json
import math
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

SITE = Path(os.environ.get("KAGGLE_SITE", "."))
HISTORY = SITE / "kaggle-history.json"
FIELDS = ["ref", "fileName", "date", "description", "status", "publicScore", "privateScore"]


def read(path):
    with Path(path).open() as file:
        return [list(row.values()) for row in csv.DictReader(file)]


def public_score(path):
    """AUC for two classes, or else RMSLE."""
    predicted = {key: float(value) for key, value in read(path)}
    rows = read(SITE / "solution.csv")
    pairs = [(float(truth), predicted[key]) for key, truth, usage in rows if usage == "Public"]
    if {truth for truth, _ in pairs} == {0, 1}:
        ones, zeros = ([value for truth, value in pairs if truth == label] for label in (1, 0))
        score = sum(one > zero for one in ones for zero in zeros) / len(ones) / len(zeros)
    else:
        errors = [math.log1p(truth) - math.log1p(value) for truth, value in pairs]
        score = math.sqrt(sum(each**2 for each in errors) / len(errors))
    return f"{math.floor(score * 1e5) / 1e5:.5f}"


def history():
    return json.loads(HISTORY.read_text()) if HISTORY.exists() else []


def submit(options):
    rows, now = history(), datetime.now(UTC).replace(tzinfo=None)
    cells = [
        40_000_000 + len(rows),
        Path(options.file).name,
        now.isoformat(timespec="milliseconds"),
    ]
    cells += [options.message, "SubmissionStatus.COMPLETE", public_score(options.file), ""]
    HISTORY.write_text(json.dumps([*rows, dict(zip(FIELDS, cells, strict=True))]))
    print(f"Successfully submitted to {options.competition}")


def submissions(options):
    page = history()[::-1][: min(options.page_size, 200)]
    rows = [[str(row[name]) for name in FIELDS] for row in page]
    for row in rows:
        row[2] = str(datetime.fromisoformat(row[2]))
    if not page:
        print("No submissions found")
    elif options.format == "json":
        print(json.dumps(page, indent=2))
    elif options.csv:
        csv.writer(sys.stdout).writerows([FIELDS, *rows])
    else:
        widths = [max(map(len, column)) for column in zip(FIELDS, *rows, strict=True)]
        for row in (FIELDS, ["-" * width for width in widths], *rows):
            print("".join(cell.ljust(width + 2) for cell, width in zip(row, widths, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("group", choices=["competitions"])
    parser.add_argument("command", choices=["submit", "submissions"])
    parser.add_argument("competition")
    parser.add_argument("-f", "--file")
    parser.add_argument("-m", "--message")
    parser.add_argument("-v", "--csv", action="store_true")
    parser.add_argument("--format")
    parser.add_argument("--page-size", type=int, default=20)
    given = parser.parse_args()
    {"submit": submit, "submissions": submissions}[given.command](given)
