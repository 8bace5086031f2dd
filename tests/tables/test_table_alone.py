"""Whatever else an upload holds can be told from its table."""

import gzip
import io

import polars as pl
import pytest

from app.tables.unpack import table_alone
from tests.tables.test_saved_forms import parquet, workbook, zipped

TABLE = b"id,x\r\n1,2\r\n"
SHEET = b'"id","x"\n1,2\n'
WITH_NOTES = workbook([["id", "x"], [1, 2]])


def one_sheet():
    pl.read_csv(TABLE).write_excel(file := io.BytesIO())
    return file.getvalue()


ALONE = {
    "text": TABLE,
    "Parquet": parquet(TABLE.decode()),
    "gzip": gzip.compress(TABLE),
    "zip with a folder": zipped({"a/": "", "a/t.csv": TABLE}),
    "parts": zipped({"part-0.csv": TABLE, "part-1.csv": TABLE}),
    "one sheet": one_sheet(),
}
IN_COMPANY = {
    "answers": (zipped({"t.csv": TABLE, "solution.txt": "1,0"}), TABLE),
    "dot file": (zipped({"t.csv": TABLE, ".solution.csv": "1,0"}), TABLE),
    "inner zip": (gzip.compress(zipped({"t.zip": zipped({"t.csv": TABLE, "y.txt": "0"})})), TABLE),
    "outer zip": (zipped({"t.csv.gz": gzip.compress(TABLE), "y.txt": "0"}), TABLE),
    "parts": (zipped({"part-0.csv": TABLE, "part-1.csv": "3,4", "y": "0"}), b"id,x\n1,2\n3,4\n"),
    "notes sheet": (WITH_NOTES, SHEET),
    "notes sheet in a zip": (zipped({"t.xlsx": WITH_NOTES}), SHEET),
}


@pytest.mark.parametrize("form", ALONE)
def test_a_table_that_is_alone_needs_no_copy(source, form):
    assert table_alone(source(ALONE[form]), ["id"]) is None


@pytest.mark.parametrize("form", IN_COMPANY)
def test_the_rest_is_left_behind(source, form):
    content, expected = IN_COMPANY[form]
    assert table_alone(source(content), ["id"]).read_bytes() == expected
