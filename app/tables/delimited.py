"""Splitting delimited text into cells.

Polars does the work, but only on a rectangle of well-quoted cells. It would pad short rows and
blank lines to the header's width, and join rows at stray quotes, all without a word. So blank
lines are dropped first, and any other irregular file is mended or refused.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from app.tables.frames import materialise, text_key, working_size
from app.tables.layout import Layout
from app.tables.mending import mend
from app.tables.source import Source
from app.tables.survey import TextSurvey, survey
from app.tables.text import blocks_of_lines


@dataclass(frozen=True)
class Body:
    """The rows below a header."""

    path: Path
    separator: str
    skip: int
    """The lines in `path` before the first row."""
    survey: TextSurvey
    line_numbers: pl.Series | None
    """If `path` is a copy without blank lines, the number that each line has in the upload."""

    @classmethod
    def of(
        cls, path: Path, separator: str, skip: int = 0, line_numbers: pl.Series | None = None
    ) -> Body:
        return cls(path, separator, skip, survey(path, separator, skip), line_numbers)


def split_cells(
    path: Path, layout: Layout, source: Source, numbers: Collection[str]
) -> tuple[pl.LazyFrame, Body]:
    """Parse one row per record below the header, and return them with the text that they are from.

    The columns named in `numbers` come as floats if they all are plain ones, which is much quicker.
    """
    width = len(layout.names)
    body = Body.of(path, layout.separator, layout.lines_above)
    if body.survey.well_quoted and _may_have_blank_lines(body.survey, width, source):
        body = _without_blank_lines(body, width, source)
    if body.survey.well_quoted and body.survey.is_rectangle(width):
        floats = {at for at, name in enumerate(layout.names) if name in numbers}
        for wanted in [floats, set()] if floats else [floats]:
            with suppress(pl.exceptions.PolarsError):
                return _parse(body, width, wanted, source), body
    mended, line_numbers = mend(path, layout, source)
    body = Body.of(mended, ",", line_numbers=line_numbers)
    return _parse(body, width, set(), source), body


def _may_have_blank_lines(found: TextSurvey, width: int, source: Source) -> bool:
    """Blank lines must neither fill the memory nor count against the limits.

    A few of them do neither, and the reader drops them after parsing.
    """
    return (
        not found.is_rectangle(width)
        or found.is_mostly_empty(width)
        or found.rows > source.limits.most_rows(width)
    )


def _without_blank_lines(body: Body, width: int, source: Source) -> Body:
    """Copy the other lines a block at a time, since a blank one takes 16 times its size."""
    line, gap = pl.col("line"), rf"[\s{body.separator}]*"
    blank = line.str.contains(rf'^{gap}(?:"\s*"{gap})*$')
    target, numbers = source.scratch_file(), [pl.Series(dtype=pl.UInt32)]
    first_line, in_quotes, rows = body.skip + 1, False, 0
    with target.open("wb") as copy:
        for block in blocks_of_lines(body.path, body.skip):
            odd_quotes = line.str.count_matches('"', literal=True).cum_sum() % 2 == 1
            lines = pl.read_lines(block, row_index_name="number", row_index_offset=first_line)
            lines = lines.with_columns(goes_on=odd_quotes ^ in_quotes)
            kept = lines.filter(pl.col("goes_on") | ~blank)
            rows += kept["goes_on"].not_().arg_true().len()
            source.limits.check_shape(rows, width)
            kept.select(line).write_csv(copy, include_header=False, quote_style="never")
            numbers.append(kept["number"])
            first_line, in_quotes = first_line + lines.height, lines["goes_on"][-1]
    return Body.of(target, body.separator, line_numbers=pl.concat(numbers))


def _parse(body: Body, width: int, floats: Collection[int], source: Source) -> pl.LazyFrame:
    scan = pl.scan_csv(
        body.path,
        has_header=False,
        separator=body.separator,
        skip_lines=body.skip,
        schema={text_key(at): pl.Float64 if at in floats else pl.String for at in range(width)},
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    # Floats take less room than their text, and their reader needs them all at once.
    size = 0 if floats else working_size([body.path], body.survey.rows * width)
    return materialise(scan, source, size)
