"""Bad files are refused with the line, the column and the fix."""

import gzip
import io
import tarfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.errors import InvalidInputError, LeadlineError, TooLargeError
from app.tables.source import Limits
from tests.tables.test_saved_forms import parquet, zipped

GOOD = "id,target\n1,0.1\n2,0.2\n3,0.3\n"


def tarred(text):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("table.csv")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text.encode()))
    return file.getvalue()


def faults_of(read, *arguments, **options):
    with pytest.raises(InvalidInputError) as caught:
        read(*arguments, **options)
    return [(fault.line, fault.column, fault.message) for fault in caught.value.faults]


def assert_fault(faults, line, column, words):
    assert any(found[:2] == (line, column) and words in found[2] for found in faults), faults


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        (GOOD.replace("2,", "1,"), 3, "id", "'1' is on an earlier line"),
        (GOOD.replace("2,", "1,"), None, "id", "missing: '2'"),
        (GOOD.replace("2,0.2\n", ""), None, "id", "missing: '2'"),
        (GOOD + "9,0.4\n", 5, "id", "'9' is not in the test table"),
        (GOOD.replace("2,", ","), 3, "id", "empty"),
        (GOOD.replace("2,", "1.23457E+18,"), 3, "id", "spreadsheet"),
        (GOOD.replace("0.2", "NaN"), 3, "target", "not a finite number"),
        (GOOD.replace("0.2", "-inf"), 3, "target", "not a finite number"),
        (GOOD.replace("0.2", ""), 3, "target", "An empty cell"),
        (GOOD.replace("0.2", "0.2x"), 3, "target", "'0.2x' is not a finite number"),
        (GOOD.replace("0.2", "0,2"), 3, None, "2 fields and this row has 3"),
        (GOOD.replace(",0.3", ""), 4, None, "2 fields and this row has 1"),
        (f"```\n{GOOD[:-5]}\n```\n", 5, None, "this row has 1"),
        (f"{GOOD[:-5]}\nann@lab:~$ ", 4, None, "this row has 1"),
        (f"{GOOD}12%", 5, None, "this row has 1"),
        (f"```\n{GOOD}```\n4,0.4\n", 6, None, "this row has 1"),
        ("id,target\n1,0,1\n2,0,2\n3,0,3\n", 2, None, "this row has 3"),
        ("id,target\n1,0.1\n2,0.2,\n3\n", 4, None, "this row has 1"),
        (GOOD.replace("0.2", '"0.2'), 3, None, "quote is not closed"),
        (GOOD.replace("target", "id"), 1, "id", "More than one column"),
        (GOOD.replace("target", "prediction"), 1, "target", "no such column"),
        (GOOD.removeprefix("id,target\n"), 1, "id", "`header`"),
        ("Title\n\n" + GOOD.replace("2,0.2", "\n2,x"), 6, "target", "'x'"),
    ],
)
def test_a_submission(predictions, text, line, column, words):
    assert_fault(faults_of(predictions, text), line, column, words)


def test_all_faults_come_at_once_with_the_first_few_of_each_named(predictions):
    text = "id,target,extra\n" + "".join(f"{row},x,1\n" for row in range(100, 120))
    faults = faults_of(predictions, text, map(str, range(20)))
    assert_fault(faults, 6, "target", "'x'")
    assert_fault(faults, None, "target", "15 more rows")
    assert_fault(faults, 2, "id", "'100'")
    assert_fault(faults, None, "id", "'0', '1', '2', '3', '4' and 15 more")


@pytest.mark.parametrize(
    ("text", "columns", "line", "column", "words"),
    [
        ("id,target\n1,-0.1\n", ["target"], 2, "target", "negative"),
        ("id,target\n1,1.1\n", ["target"], 2, "target", "above 1"),
        ("id,a,b\n1,2,-1\n", "ab", 2, "b", "negative"),
        ("id,a,b\n1,0,0\n", "ab", 2, "a", "sums to zero"),
        ("id,a,b\n1,1,0\n", "abc", 1, "c", "no such column"),
        ("id,a,b,c\n1,1,0,2\n", "ab", 1, "c", "Remove this column"),
    ],
)
def test_probabilities(predictions, text, columns, line, column, words):
    assert_fault(faults_of(predictions, text, "1", "log_loss", columns), line, column, words)


def test_a_label_that_is_not_a_class(predictions):
    faults = faults_of(predictions, "id,target\n1,cow\n", "1", "accuracy", labels=["cat", "dog"])
    assert_fault(faults, 2, "target", "'cow' is not one of the classes: 'cat', 'dog'")


def test_a_value_whose_square_would_overflow(predictions):
    assert_fault(faults_of(predictions, "id,target\n1,1e200\n", "1", "rmse"), 2, "target", "limit")


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("id,target\n1,1\n2,1.0\n", None, "target", "At least two classes"),
        ("id,target\n1,0\n2,1\n3,2\n4,0\n5,1\n", 4, "target", "AUC needs two classes"),
        ("id,target\n1,1\n2,\n3,0\n", 3, "target", "not a label"),
        ("id,target\n1,1\n2,NA\n3,0\n", 3, "target", "not a label"),
        ('id,target,x\n1,1,"a\nb\nc"\n1,0,d\n', 5, "id", "earlier line"),
        ('id,target,x\n\n1,1,"a\n\nc"\n,,\n\n1,0,d\n', 8, "id", "earlier line"),
        ('id,target,x\n\n1,1,"a\n\nc"\n,,\n\n1,0,5" d\n', 8, "id", "earlier line"),
        ("id,target,x,y\n1,1,2,3\n2,0,4\n3,0,5,\n", 3, None, "this row has 3"),
        ("id,target,x\n1,1,2\n2,0,3\nTotal,1,5\n", 4, "id", "totals"),
        ("id,target,\n1,1,a\n2,0,b\n", 1, None, "Column 3 has values but no name"),
        ("id,label\n1,1\n2,0\n", 1, "target", "no such column"),
    ],
)
def test_a_training_table(table, text, line, column, words):
    assert_fault(faults_of(table, text), line, column, words)


def test_an_event_log_with_no_header(table):
    assert_fault(
        faults_of(table, "a,b,1289241911.7\nc,d,1289241941.5\n", "events"), 1, None, "`header`"
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("id,target\n", "no rows"),
        (zipped({"a.csv": GOOD, "b.csv": GOOD}), "2 tables"),
        (zipped({"train.csv": GOOD, "test.csv": GOOD}), "2 tables"),
        (zipped({"fold1.csv": GOOD, "fold2.csv": GOOD}), "2 tables"),
        (zipped({"train/part-0.csv": GOOD, "test/part-1.csv": GOOD}), "2 tables"),
        (zipped({"part-0.csv": GOOD, "part-1.csv": "target,id\n0.4,4\n"}), "another header"),
        (zipped({"part-0": parquet(GOOD), "part-1": parquet("id\n4\n")}), "different columns"),
        (tarred(GOOD), "tar archive"),
        (gzip.compress(tarred(GOOD)), "tar archive"),
        (zipped({}), "empty"),
        (zipped({"a.csv": GOOD})[:-30], "damaged"),
        (gzip.compress(GOOD.encode())[:-6], "damaged"),
        (b"PAR1 and nothing more", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_file_that_holds_no_single_table(predictions, content, words):
    with pytest.raises(InvalidInputError, match=words):
        predictions(content)


@pytest.mark.parametrize(
    ("content", "limits", "words"),
    [
        (GOOD, Limits(1000, 2, 10), "3 rows"),
        (GOOD, Limits(1000, 10, 1), "2 columns"),
        (GOOD, Limits(1000, 10, 10, 5, "Why."), r"6 cells, and the limit is 5\. Why\."),
        (GOOD.replace("1,", '1",'), Limits(1000, 2, 10), "3 rows"),
        (parquet(GOOD), Limits(1000, 10, 10, 5), "6 cells"),
        (gzip.compress(GOOD.encode()), Limits(10, 10, 10), "unpacks"),
        (zipped({"a.csv": GOOD}), Limits(10, 10, 10), "unpacks"),
        (zipped({"a.csv": bytes(70 << 20)}), Limits(1 << 40, 10, 10), "unpacks"),
    ],
    ids=["rows", "columns", "cells", "mended rows", "Parquet cells", "gzip", "zip", "bomb"],
)
def test_limits(predictions, content, limits, words):
    with pytest.raises(TooLargeError, match=words):
        predictions(content, limits=limits)


def test_blank_lines_count_against_no_limit(predictions):
    assert predictions(GOOD + "\n,\n \n" * 9, limits=Limits(1000, 3, 2, 6)) == [0.1, 0.2, 0.3]


PIECES = [
    b"id",
    b"target",
    b"1",
    b"2",
    b"0.5",
    b",",
    b";",
    b"\t",
    b'"',
    b"\n",
    b"\r",
    b" ",
    b"\xff",
    b"\0",
    b"1/2/20",
    b"NA",
    b"-",
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    header=st.sampled_from([b"", b"id,target\n", b"id,x,target\n"]),
    pieces=st.lists(st.sampled_from(PIECES), max_size=25),
)
def test_any_bytes_are_read_or_refused_in_words(table, predictions, header, pieces):
    content = header + b"".join(pieces)
    for read in (lambda: table(content, "test").info.rows, lambda: len(predictions(content, "1"))):
        try:
            outcome = read()
        except LeadlineError as error:
            outcome = len(str(error))
        assert outcome > 0
