"""A small upload is parsed in line with its real cells, or refused before it is parsed."""

import gzip
import io
import sys

import polars as pl
import pytest
import xlsxwriter

from app.errors import InvalidInputError, TooLargeError
from app.tables.reader import read_grid
from app.tables.scores import read_scores
from app.tables.source import Limits

WIDE = ",".join(["id", *(f"x{column}" for column in range(999))]) + "\n"
ROW = ",".join("1" * 1000) + "\n"
FILLERS = {
    "blank": "\n" * 1_100_000,
    "spaces": " \t\n" * 100_000,
    "separators": ("," * 999 + "\n") * 2000,
    "empty quotes": ('"",' * 999 + '""\n') * 2000,
}


@pytest.mark.parametrize("row", [ROW, ROW.replace("1\n", '1"\n')], ids=["plain", "stray quote"])
@pytest.mark.parametrize("filler", FILLERS)
def test_blank_lines_are_dropped_before_parsing_and_still_counted(source, filler, row):
    grid = read_grid(source(gzip.compress((WIDE + ROW + FILLERS[filler] + row).encode())), ["id"])
    assert grid.untrimmed.collect().height == 2
    assert grid.lines([0, 1]) == [2, 3 + FILLERS[filler].count("\n")]


def test_a_value_keeps_its_blank_lines_across_blocks(source):
    value = "a" + "\n" * 1_100_000 + "b"
    grid = read_grid(source(f'id,x\n \n1,"{value}"\n \n2,c\n'), ["id"])
    assert grid.series(grid.text("x")).to_list() == [value, "c"]
    assert grid.lines([1]) == [1_100_005]


def test_short_rows_are_not_padded(source):
    with pytest.raises(InvalidInputError, match="Line 3: The header has 1000 fields"):
        read_grid(source(WIDE + ROW + "1\n" * 100_000), ["id"])


def test_a_row_of_a_million_cells(source):
    with pytest.raises(TooLargeError, match="A row has more than"):
        read_grid(source("id,x\n" + '"\n",' * 100 + "ab," * 1_000_000), ["id"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_a_stray_cell_far_out_in_a_workbook(source):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["id", 1, 2])
        sheet.write("AX1000000", "x")
    with pytest.raises(InvalidInputError, match="stray cell"):
        read_grid(source(file.getvalue()), ["id"])


def test_empty_rows_of_a_parquet_file_keep_their_place(predictions):
    rows = pl.DataFrame({"id": ["1\n", *[None] * 300_000, "2"]})
    rows.with_columns(target=pl.col("id").replace("2", "x")).write_parquet(file := io.BytesIO())
    with pytest.raises(InvalidInputError, match="Line 300003, column 'target': 'x'"):
        predictions(file.getvalue(), "12")


def test_a_history_of_blank_lines(source):
    text = "fileName,date,description,status,publicScore,privateScore" + "\n" * 1000
    with pytest.raises(TooLargeError, match="400 lines"):
        read_scores(source(text, Limits(10_000, 100, 10)))
