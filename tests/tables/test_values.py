"""Ids, labels, dates and column types."""

import io
import math
from datetime import datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from app.errors import InvalidInputError
from app.methods.scoring.registry import METRICS
from app.tables.names import Names, pair_names
from app.tables.new_rows import parse_new_rows
from app.tables.roles import Roles
from app.tables.scores import read_scores
from tests.tables.test_saved_forms import workbook

AWKWARD_IDS = ["0108775015", "108775015", "500.0010", "500.001", "NA", "9223372036854775809", "1e5"]


def column(*cells):
    return "id,x\n" + "".join(f'{row},"{cell}"\n' for row, cell in enumerate(cells))


def test_ids_stay_as_written(table, predictions):
    text = "id,target\n" + "".join(f"{name},{row}\n" for row, name in enumerate(AWKWARD_IDS))
    assert table(text, "test").ids().to_list() == AWKWARD_IDS
    assert predictions(text, AWKWARD_IDS[::-1]) == [6, 5, 4, 3, 2, 1, 0]


def test_an_id_with_a_point_matches_only_when_no_other_could_be_meant(predictions):
    assert predictions("id,target\n2.0,5\n1.0,4\n", "12") == [4, 5]
    assert predictions("id,target\n1e+05,5\n1.5e+13,4\n", ["15000000000000", "100000"]) == [4, 5]
    assert predictions("id,target\n1.0,5\n1,4\n", ["1", "1.0"]) == [4, 5]
    with pytest.raises(InvalidInputError, match=r"'1\.00' is not in the test table"):
        predictions("id,target\n1.00,5\n1,4\n", ["1", "1.0"])


@pytest.mark.parametrize("written", ["01", "+1", "-1", "0", "99"])
def test_a_near_miss_is_not_a_whole_number_id(predictions, written):
    with pytest.raises(InvalidInputError, match="is not in the test table"):
        predictions(f"id,target\n{written},5\n2,4\n", "12")


@pytest.mark.parametrize(
    ("yes", "no", "shown"),
    [
        ("1", "0", "1"),
        ("1.0", "0.0", "1"),
        ("True", "FALSE", "true"),
        ("yes", "No", "yes"),
        ("+1", "-1", "1"),
        ("1.000e+00", "0.000e+00", "1"),
    ],
)
def test_binary_targets(table, yes, no, shown):
    read = table(f"id,target\n1,{no}\n2,{yes}\n")
    assert read.truth().tolist() == [0, 1]
    assert read.info.targets[0].positive_class == shown


@pytest.mark.parametrize("labels", [("bot", "human"), ("1", "2")])
def test_other_binary_labels_need_the_positive_class(table, labels):
    text = f"id,target\n1,{labels[0]}\n2,{labels[1]}\n"
    with pytest.raises(InvalidInputError, match="positive_class"):
        table(text)
    assert table(
        text, task=Roles(METRICS["auc"](), ("id",), ("target",), positive_class=labels[0])
    ).truth().tolist() == [
        1,
        0,
    ]


def test_predicted_labels_in_another_spelling(predictions):
    text = "id,target\n1,TRUE\n2,0.0\n3,yes\n"
    assert predictions(text, metric="accuracy", labels=["0", "1"]) == ["1", "0", "1"]


def test_r_names_a_numbered_column_with_an_x():
    assert Names(["33", "34"]).find("X33") == "33"
    assert Names(["33", "X33"]).find("X33") == "X33"
    assert pair_names(["33", "X33", "Start date"], ["X33", "start.date"]) == {
        "X33": "X33",
        "Start date": "start.date",
    }


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-02", "2024-12-31 18:30:00"),
        ("2024-01-02T00:00:00Z", "2024-12-31T20:30:00+02:00"),
        ("2/1/24", "31/12/24 18:30"),
        ("02.01.2024", "31.12.2024 18:30:00"),
        ("01/02/2024", "12/31/2024 06:30 PM"),
        ("2 Jan 2024", "31 December 2024 18:30"),
        ("Jan 2, 2024", "Dec 31, 2024 18:30"),
    ],
)
def test_dates(table, cells):
    read = table(column(*cells, "NA"), "test")
    assert read.info.types["x"] == "date"
    expected = [datetime.fromisoformat(text) for text in ("2024-01-02", "2024-12-31 18:30")]
    assert pl.read_parquet(read.path)["v1"].to_list() == [*expected, None]


def test_dates_that_fit_both_orders_need_date_order(table):
    text = column("01/02/2024", "03/04/2024")
    with pytest.raises(InvalidInputError, match=r"Line 2, column 'x'.*date_order"):
        table(text, "test")
    settled_elsewhere = [table(column("13/02/2024"), "test").info]
    for options, months in (
        ({"date_order": "month_first"}, [1, 3]),
        ({"others": settled_elsewhere}, [2, 4]),
    ):
        assert (
            pl.read_parquet(table(text, "test", **options).path)["v1"].dt.month().to_list()
            == months
        )


def test_dates_in_two_spellings_are_refused(table):
    with pytest.raises(InvalidInputError, match=r"Line 4.*'02/13/2024'"):
        table(column("13/02/2024", "14/02/2024", "02/13/2024"), "test")


def test_gaps_in_numbers_and_the_same_words_in_text(table):
    numbers = table(column("NA", "1.5", "NaN", "null", ""), "test")
    assert [math.isnan(value) for value in numbers.matrix(["x"])[:, 0]] == [1, 0, 1, 1, 1]
    countries = table(column("NA", "DE", "FR"), "test")
    assert countries.info.types["x"] == "text"
    assert countries.text("x").to_list() == ["NA", "DE", "FR"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "008", "A12"], "text"),
        (["0", "1", "2", "3+"], "text"),
        (["$1", "$2"], "text"),
        (["True", "False", ""], "number"),
        (["", "NA"], "empty"),
        (["1.2.3", "1.2.4"], "text"),
        (["59:30", "1:02:10"], "text"),
    ],
)
def test_column_types(table, cells, expected):
    assert table(column(*cells), "test").info.types["x"] == expected


@pytest.mark.parametrize("spoilt", ["about 3", "#3", "(3.5)", "3.5-", "3.5x"])
def test_a_spoilt_cell_does_not_turn_numbers_into_text(table, spoilt):
    text = column("1.5", spoilt, "2.5", "4")
    with pytest.raises(InvalidInputError, match=r"Line 3, column 'x'.*column_types"):
        table(text, "test")
    assert math.isnan(table(text, "test", column_types={"x": "number"}).matrix(["x"])[1, 0])
    assert table(text, "test", column_types={"x": "text"}).text("x")[1] == spoilt


def test_a_comma_before_three_digits_needs_evidence(table):
    with pytest.raises(InvalidInputError, match="decimal"):
        table("id;x\n1;1,250\n", "test")
    assert table("id;x\n1;1,250\n", "test", decimal="point").matrix(["x"]).item() == 1250
    assert table("id;x;y;z\n1;1,250;0,5;1.250\n", "test").matrix(["x", "z"]).tolist() == [
        [1.25, 1250]
    ]
    assert table("id;x;y\n1;1,250;0.5\n", "test").matrix(["x"]).item() == 1250


@pytest.mark.parametrize("gap", ["0000-00-00", "0000-00-00 00:00:00", "#VALUE!"])
def test_a_zero_date_is_a_gap(table, gap):
    read = table(column(gap, "2024-01-02", gap), "test")
    assert read.frame({"x": "date"})["x"].dt.day().to_list() == [None, 2, None]


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#WERT!"])
def test_a_spreadsheet_error_is_a_gap_in_a_feature_only(table, predictions, error):
    read = table(column(error, "1.5", error), "test")
    assert read.frame({"x": "number"})["x"].to_list() == [None, 1.5, None]
    text = f"id,target\n1,0\n2,{error}\n3,1\n"
    for attempt in (predictions, lambda each: table(each, metric="rmse")):
        with pytest.raises(InvalidInputError, match="Line 3, column 'target'"):
            attempt(text)


def test_a_row_without_a_score_is_passed_over(source):
    read = read_scores(source("feature,public,private\na,,\nb,0.6,\nc,NA,\nd,,0.7\n"))
    assert [(row.feature, row.public_score, row.private_score) for row in read.scores] == [
        ("b", 0.6, None),
        ("d", None, 0.7),
    ]
    assert read.unscored == 2
    with pytest.raises(InvalidInputError, match=r"Line 2.*'high'"):
        read_scores(source("feature,score\na,high\n"))


CLOCK_TIMES = {
    "1:07:00 AM": 4020,
    "1:07 p.m.": 47_220,
    "13:07": 47_220,
    "12:00:01 AM": 1,
    "12:30PM": 45_000,
    "00:00:01.5": 1.5,
    "36:00:00": 129_600,
    "1 days 00:00:02": 86_402,
    "NA": None,
}


def test_clock_times_are_seconds_since_midnight(table, source):
    read = table(column(*CLOCK_TIMES), "test")
    assert read.info.types["x"] == "number"
    assert read.frame({"x": "number"})["x"].to_list() == list(CLOCK_TIMES.values())
    new, task = source(column("1:07 PM")), Roles(METRICS["auc"](), ("id",), ("target",))
    parse_new_rows(new, task, {"x": "number"}, [read.info], out := new.scratch_file())
    assert pl.read_parquet(out)["v1"].to_list() == [47_220]


def test_a_spoilt_clock_time_is_named(table):
    with pytest.raises(InvalidInputError, match=r"Line 2.*'13:07 PM' is not a time of day"):
        table(column("13:07 PM", "1:07 PM", "2:07 PM"), "test")
    assert table(column("16:9", "4:3", "16:10"), "test").info.types["x"] == "text"


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (timedelta(days=1, milliseconds=500), "number", 86_400.5),
        (time(13, 7, 0, 250_000), "number", 47_220.25),
        (Decimal("1.250"), "number", 1.25),
        ("café".encode(), "text", "café"),
        (b"\xff\x00", "text", "ff00"),
        (datetime.fromisoformat("2024-01-02T03:00+02:00"), "date", datetime(2024, 1, 2, 1)),  # noqa: DTZ001
        (None, "empty", None),
    ],
)
def test_parquet_types(table, value, kind, expected):
    pl.DataFrame({"id": [1, 2], "x": [value, None]}).write_parquet(file := io.BytesIO())
    read = table(file.getvalue(), "test")
    assert read.info.types["x"] == kind
    assert read.frame({"x": kind})["x"].to_list() == [expected, None]


def test_a_sheet_keeps_its_line_numbers(predictions):
    with pytest.raises(InvalidInputError, match="Line 6, column 'target'"):
        predictions(workbook([[], [], ["id", "target"], [1, 0.5], [], [2, "x"]]), "12")


@pytest.mark.parametrize(
    "cells",
    [
        ("2018 Jan", "2019 Oct"),
        ("January 2018", "October 2019"),
        ("2018-01", "2019-10"),
        ("2018M1", "2019M10"),
        ("2018 Q1", "2019Q4"),
        ("Q1 2018", "q4-2019"),
    ],
)
def test_months_and_quarters_are_their_first_days(table, cells):
    read = table(column(*cells, "NA"), "test").frame({"x": "date"})["x"]
    assert read.dt.to_string("%F").to_list() == ["2018-01-01", "2019-10-01", None]


@pytest.mark.parametrize("cells", [("2011-12", "2012-13"), ("2018 Budget", "2019 Budget")])
def test_labels_that_look_like_months_are_text(table, cells):
    assert table(column(*cells), "test").info.types["x"] == "text"
