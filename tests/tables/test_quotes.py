"""No pattern of quotes loses a row or joins two without a word."""

import csv
import io
import re

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from app.errors import InvalidInputError
from app.tables.reader import read_grid
from tests.tables.test_saved_forms import workbook

with_fixtures = settings(
    max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def notes(pieces):
    note = st.lists(st.sampled_from(pieces), max_size=3).map("".join)
    return st.lists(note, min_size=1, max_size=5)


def cells(source, text, name):
    grid = read_grid(source(text), ["id"])
    return grid.series(grid.text(name)).fill_null("").to_list()


@with_fixtures
@given(
    written=notes(['"', '"', '\\"', "\\", '""', "a", " "]),
    order=st.permutations(["id", "note", "target"]),
    key=st.sampled_from(["{}", "k{}"]),
    separator=st.sampled_from([",", ", ", ";", "\t"]),
)
@example(written=['"', "a", '"'], order=["id", "note", "target"], key="{}", separator=",")
@example(written=['"a', "a", 'a"'], order=["note", "id"], key="k{}", separator=",")
@example(
    written=['"5\\" a"', "a", '"6\\" a"', "a"],
    order=["id", "note", "target"],
    key="{}",
    separator=",",
)
def test_stray_quotes_keep_every_row_or_are_refused(source, written, order, key, separator):
    rows = [
        {"id": key.format(at), "note": note, "target": "1x"[at % 2]}
        for at, note in enumerate(written)
    ]
    text = "\n".join(map(separator.join, [order, *([row[name] for name in order] for row in rows)]))
    try:
        ids = cells(source, text, "id")
    except InvalidInputError as error:
        ids = None if error.faults[0].line else []
    assert ids in (None, [row["id"] for row in rows])


def as_spark_writes(note):
    return '"' + re.sub(r'(["\\])', r"\\\1", note) + '"'


@with_fixtures
@given(written=notes(['"', "\\", ", a", "a", "a\na"]))
def test_backslash_quoting_is_read(source, written):
    written = ['5" nail', *written]
    rows = (f"{at},{as_spark_writes(note)},0\n" for at, note in enumerate(written))
    assert cells(source, "id,note,target\n" + "".join(rows), "note") == written


@with_fixtures
@given(written=notes(['"', "\\", ", a", "a", "a\n\na"]))
def test_standard_quoting_is_read(source, written):
    csv.writer(text := io.StringIO()).writerows([("id", "note"), *enumerate(written)])
    assert cells(source, text.getvalue(), "note") == written


def test_joined_rows_do_not_pass_for_a_trailing_separator(source):
    with pytest.raises(InvalidInputError, match="Line 2"):
        cells(source, 'id,x,y\n1,a,"\n2,",', "id")


def test_an_address_with_a_comma_on_its_second_line_is_one_value(source):
    assert cells(source, 'id,x\nk1,"12 Main St\nSalem, OR"\n', "x") == ["12 Main St\nSalem, OR"]


def test_a_backslash_that_escapes_nothing_stays(source):
    assert cells(source, 'id,x\n1,"5\\" nail"\n2,C:\\temp\\\n', "x") == ['5" nail', "C:\\temp\\"]
    assert cells(source, 'id,x\n1,"C:\\"\n2,5" nail\n', "x") == ["C:\\", '5" nail']


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('id,"note,target\n1,a",0\n2,b,1\n', 1),
        ('id,note,target\n1,"two\nlines",0\n2,"big,0\n3,5",1\n', 4),
    ],
    ids=["in the header", "beside a real line break"],
)
def test_joined_rows_are_refused(source, text, line):
    with pytest.raises(InvalidInputError, match=f"Line {line}: A quote"):
        cells(source, text, "id")


@pytest.mark.parametrize(
    "content",
    ['"id","x"\n"1","a\n2,b"\n', workbook([["id", "x"], [1, "a\n2,b"]])],
    ids=["CSV", "xlsx"],
)
def test_a_writer_that_quotes_everything_is_believed(source, content):
    assert cells(source, content, "x") == ["a\n2,b"]
