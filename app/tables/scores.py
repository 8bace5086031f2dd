"""Reading scores from a file: a table of features and scores, or Kaggle's submission history."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from app.errors import Fault, InvalidInputError, quote_some, refuse
from app.tables.dates import read_dates
from app.tables.grid import RECORD, Grid
from app.tables.kaggle_listing import history_as_csv
from app.tables.numbers import is_missing, read_finite, read_numbers
from app.tables.reader import read_grid
from app.tables.source import Source

_FEATURE = ("feature", "variable", "column", "var", "name")
_SUBMISSION = ("submission", "submission_id")
_PUBLIC = ("public_score", "publicScore", "public_auc", "public", "score", "auc")
_PRIVATE = ("private_score", "privateScore", "private_auc", "private")
_FILE_NAME = ("fileName", "file_name")

_REF_DIGITS = 30
_FEWEST_TYPED = 5
"""People and spreadsheets drop last zeros, but so many scores do not all end in one."""
_FEWEST_USUAL_DECIMALS = 3
_MOST_DECIMALS = 10
"""A longer score was never rounded by a board."""

Status = Literal["pending", "complete", "error"]


@dataclass(frozen=True)
class ScoreRow:
    """A score for one of our submissions, or for a feature's probe."""

    submission: int | None
    feature: str | None
    public_score: float | None
    private_score: float | None
    line: int | None = None


@dataclass(frozen=True)
class HistoryRow:
    ref: str | None
    file_name: str
    submitted_at: datetime
    description: str
    status: Status
    public_score: float | None
    private_score: float | None
    line: int


@dataclass(frozen=True)
class ScoreFile:
    scores: list[ScoreRow]
    history: list[HistoryRow] = field(default_factory=list)
    is_history: bool = False
    is_posted: bool = False
    """Whether the scores came as the API's own list, and not as a file."""
    decimals: int | None = None
    """How many the board shows, if the file's scores tell."""
    unscored: int = 0
    """The rows of a score table that were passed over because they have no score yet."""


def read_scores(source: Source) -> ScoreFile:
    grid = read_grid(source, _FEATURE + _SUBMISSION + _FILE_NAME, rewrite=history_as_csv)
    if grid.names.find(*_FILE_NAME) and grid.names.find("date"):
        return ScoreFile(
            [], list(_history_rows(grid)), is_history=True, decimals=_decimals(grid, 1)
        )
    if not grid.height:
        raise InvalidInputError("The file has a header but no scores.")
    rows = _score_rows(grid)
    scored = [row for row in rows if (row.public_score, row.private_score) != (None, None)]
    return ScoreFile(
        scored, unscored=len(rows) - len(scored), decimals=_decimals(grid, _FEWEST_TYPED)
    )


def _decimals(grid: Grid, fewest: int) -> int | None:
    """Count the most decimals among the public scores, if there are enough different ones."""
    fractions = (
        re.fullmatch(r"-?\d+[.,](\d+)", cell or "") for cell in set(_cells(grid, *_PUBLIC))
    )
    counts = [len(each[1]) for each in fractions if each]
    fewest = fewest if max(counts, default=0) >= _FEWEST_USUAL_DECIMALS else _FEWEST_TYPED
    return max(counts) if len(counts) >= fewest and max(counts) <= _MOST_DECIMALS else None


def _lines(grid: Grid) -> list[int]:
    return grid.lines(grid.series(pl.col(RECORD)).to_list())


def _cells(grid: Grid, *spellings: str) -> list[str | None]:
    column = grid.names.find(*spellings)
    return grid.series(grid.text(column)).to_list() if column else [None] * grid.height


def _optional_scores(grid: Grid, column: str | None) -> tuple[list[float | None], list[Fault]]:
    if column is None:
        return [None] * grid.height, []
    given = grid.series(~is_missing(grid.text(column)))
    (scores,), faults = read_finite(grid, [column], needed=given)
    return scores.fill_nan(None).to_list(), faults


def _score_rows(grid: Grid) -> list[ScoreRow]:
    by_submission = grid.names.find(*_SUBMISSION)
    subject = by_submission or grid.require_column(*_FEATURE)
    private_column = grid.names.find(*_PRIVATE)
    rest = [column for column in grid.columns if column not in (subject, private_column)]
    public_column = grid.names.find(*_PUBLIC) or (rest[0] if len(rest) == 1 else None)
    if public_column is None:
        raise refuse(grid.header_fault(f"Name the column of scores one of {quote_some(_PUBLIC)}."))

    cell = grid.text(subject)
    if by_submission:
        bad = ~cell.str.contains(r"^[0-9]{1,18}$").fill_null(False)
        faults = grid.faults(bad, subject, "{value} is not a submission's id.")
    else:
        faults = grid.faults(cell.is_null(), subject, "The row names no feature.")
    public, public_faults = _optional_scores(grid, public_column)
    private, private_faults = _optional_scores(grid, private_column)
    if faults := faults + public_faults + private_faults:
        raise refuse(*faults)
    rows = zip(grid.series(cell), public, private, _lines(grid), strict=True)
    if by_submission:
        return [ScoreRow(int(row[0]), None, *row[1:]) for row in rows]
    return [ScoreRow(None, *row) for row in rows]


def _history_rows(grid: Grid) -> Iterator[HistoryRow]:
    if not grid.height:
        return
    score_columns = [grid.require_column("publicScore", *_PUBLIC), grid.names.find(*_PRIVATE)]
    public, private = (_history_scores(grid, column) for column in score_columns)
    for ref, file_name, date, description, status, public_score, private_score, line in zip(
        _cells(grid, "ref"),
        _cells(grid, *_FILE_NAME),
        _history_dates(grid),
        _cells(grid, "description"),
        _cells(grid, "status"),
        public,
        private,
        _lines(grid),
        strict=True,
    ):
        yield HistoryRow(
            ref and re.sub(r"[.,]0$|[^0-9]", "", ref)[:_REF_DIGITS],
            file_name or "",
            date.replace(tzinfo=UTC),
            description or "",
            _status(status, public_score),
            public_score,
            private_score,
            line,
        )


def _history_scores(grid: Grid, column: str | None) -> list[float | None]:
    """A score that is not a number counts as none, so that it does not stop the import."""
    if column is None:
        return [None] * grid.height
    numbers = read_numbers(grid, [column])
    if numbers.ambiguities:
        raise refuse(*numbers.ambiguities)
    values = numbers.values[column]
    return grid.series(pl.when(values.is_finite()).then(values)).to_list()


def _history_dates(grid: Grid) -> list[datetime]:
    column = grid.require_column("date")
    example = grid.head[grid.key(column)][0] or ""
    dates = read_dates(grid, column, example, grid.source.options.date_order)
    values = dates.values if dates else grid.text(column).str.to_datetime("%F %T%.f", strict=False)
    if faults := grid.faults(values.is_null(), column, "{value} is not a date and time."):
        raise refuse(*faults)
    return grid.series(values).to_list()


def _status(written: str | None, score: float | None) -> Status:
    """A status that is not known must not stop the import."""
    status = (written or "").lower().removeprefix("submissionstatus.")
    if status == "complete" or score is not None:
        return "complete"
    return "pending" if status == "pending" else "error"
