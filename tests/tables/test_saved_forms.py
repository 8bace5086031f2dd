"""Files as people really save them give the same result as the clean file."""

import gzip
import io
import zipfile

import polars as pl
import pytest
import xlsxwriter

from app.tables import frames

CLEAN = "id,target,size,city\n1,1,0.5,Zürich\n2,0,-1250.25,Köln\n3,1,,Bern\n"
SEMICOLONS = CLEAN.replace(",", ";")
ROWS = [
    ["id", "target", "size", "city"],
    [1, 1, 0.5, "Zürich"],
    [2, 0, -1250.25, "Köln"],
    [3, 1, None, "Bern"],
]


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(rows):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Read me").write_row(0, 0, ["Exported on", "Monday"])
        sheet = book.add_worksheet()
        book.add_worksheet("Unused")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def parquet(text):
    file = io.BytesIO()
    pl.read_csv(text.encode()).write_parquet(file)
    return file.getvalue()


def each_line(text, change):
    return "".join(f"{change(number, line)}\n" for number, line in enumerate(text.splitlines()))


def with_r_row_names(text, separator):
    def change(number, line):
        cells = line.split(",")
        return separator.join([f'"{number}"', *cells] if number else [f'"{c}"' for c in cells])

    return each_line(text, change)


def forms(clean, rows):
    semicolons = clean.replace(",", ";")
    header, *body = clean.splitlines(keepends=True)
    parts = list(enumerate(body))
    return {
        "clean": clean,
        "columns reversed": each_line(clean, lambda _, line: ",".join(line.split(",")[::-1])),
        "header case and spaces": clean.replace("id,target", " ID , Target "),
        "byte-order mark": clean.encode("utf-8-sig"),
        "CRLF": clean.replace("\n", "\r\n"),
        "CR": clean.replace("\n", "\r"),
        "no last line end": clean.rstrip(),
        "UTF-16 with tabs": clean.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "Windows-1252": clean.encode("cp1252"),
        "semicolons": semicolons,
        "decimal commas": semicolons.replace(".", ","),
        "quoted decimal commas": each_line(
            semicolons,
            lambda _, line: ",".join(f'"{cell}"' for cell in line.replace(".", ",").split(";")),
        ),
        "spaces after separators": clean.replace(",", ", "),
        "spaces before quotes": each_line(
            clean, lambda _, line: ", ".join(f'"{cell}"' for cell in line.split(","))
        ),
        "empty rows": f"\n{header}\n  \n{''.join(body)},\n\n",
        "title": f"Our results, final\nExported by,someone\n\n{clean}",
        "separator line": f"sep=;\n{semicolons}",
        "pandas index": each_line(clean, lambda number, line: f"{number or ''},{line}"),
        "R index": each_line(clean, lambda number, line: f'"{number or ""}",{line}'),
        "R row names": with_r_row_names(clean, ","),
        "R row names and spaces": with_r_row_names(clean.replace(",,", ",NA,"), " "),
        "numpy header": f"# {clean}",
        "numpy header and spaces": "# " + clean.replace(",,", ",nan,").replace(",", " "),
        "code fence": f"Here it is:\n\n```csv\n{clean}```\n\nGood luck, and have fun!\n",
        "bash prompt": f"ann@lab:~$ cat t.csv\n{clean}(venv) ann@lab:~/data$ ",
        "zsh prompt": f"{clean}ann@Anns-Air data % \n",
        "PowerShell prompt": f"{clean}\nPS C:\\Users\\ann> ",
        "empty last column": each_line(clean, lambda _, line: f"{line},"),
        "separator after data rows": each_line(
            clean, lambda number, line: line + "," * bool(number)
        ),
        "gzip": gzip.compress(clean.encode()),
        "zip": zipped(
            {"a/t.csv": clean, "__MACOSX/a/._t.csv": "x", "a/.DS_Store": "", "README.txt": "hi"}
        ),
        "Spark's folder": zipped(
            {
                "t/": "",
                "t/_SUCCESS": "",
                "t/.part-00000-ab.csv.crc": "x",
                "t/part-00002-ab.csv": header + "".join(body[1:]),
                "t/part-00001-ab.csv": "",
                "t/part-00000-ab.csv": header + body[0].rstrip(),
            }
        ),
        "parts with one header": zipped(
            {"part-10": "".join(body[1:]), "part-9": header + body[0], "_SUCCESS": ""}
        ),
        "gzipped parts": zipped(
            {f"part-{at}.csv.gz": gzip.compress((header + row).encode()) for at, row in parts}
        ),
        "Parquet parts": zipped({f"part.{at}.parquet": parquet(header + row) for at, row in parts}),
        "Parquet": parquet(clean),
        "xlsx": workbook(rows),
        "xlsx with a title": workbook([["Results"], [], *rows]),
    }


TABLES = forms(CLEAN, ROWS) | {
    "thousands marks": CLEAN.replace("-1250.25", '"-1,250.25"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("-1250", "-1.250"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
}
SUBMISSIONS = forms(
    "id,target\n3,0.75\n1,0.5\n2,-12.25\n", [["id", "target"], [3, 0.75], [1, 0.5], [2, -12.25]]
)


@pytest.fixture(params=["in memory", "on disk"])
def _any_size(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(frames, "_IN_MEMORY_BYTES", 0)


@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize("form", TABLES)
def test_a_table(table, form):
    read = table(TABLES[form])
    assert read.ids().to_list() == ["1", "2", "3"]
    assert read.truth().tolist() == [1, 0, 1]
    assert {name: read.info.types[name] for name in read.info.other_columns} == {
        "size": "number",
        "city": "text",
    }
    assert read.matrix(["size"])[:, 0] == pytest.approx([0.5, -1250.25, float("nan")], nan_ok=True)
    assert read.text("city").to_list() == ["Zürich", "Köln", "Bern"]


@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize("form", SUBMISSIONS)
def test_a_submission(predictions, form):
    assert predictions(SUBMISSIONS[form]) == [0.5, -12.25, 0.75]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_quoted_line_breaks_and_stray_quotes(table, line_end):
    text = 'id,target,note\n1,1,"two\nlines, ""quoted"""\n2,0,5" nail\n3,0,6" nail\n'
    read = table(text.replace("\n", line_end))
    assert read.text("note").to_list() == ['two\nlines, "quoted"', '5" nail', '6" nail']


def test_a_further_column_is_passed_over(predictions):
    assert predictions("id,note,target,fold\n1,fine,0.5,3\n", "1") == [0.5]


def test_class_columns_are_matched_by_name(predictions):
    text = "Off Topic,id,OPEN,X1\n0.1,2,0.7,0.2\n0.3,1,0.3,0.4\n"
    assert predictions(text, "12", "log_loss", ["open", "off topic", "1"]) == {
        "open": [0.3, 0.7],
        "off topic": [0.3, 0.1],
        "1": [0.4, 0.2],
    }


def test_a_header_can_be_given(table):
    read = table("6,2,12.5\n6,5,13.5\n", "events", header=["source", "sink", "time"])
    assert read.matrix(["sink", "time"]).tolist() == [[2, 12.5], [5, 13.5]]
    assert table(CLEAN, header=["id", "target", "size", "city"]).info.rows == 3


def test_a_first_row_with_gaps_is_not_taken_for_a_title(table):
    read = table("a,b,,\nc,d,1,2\ne,time,3,4\n", "events", header=["u", "v", "time", "x"])
    assert read.text("u").to_list() == ["a", "c", "e"]


def test_a_hash_that_belongs_to_a_name_stays(table):
    assert list(table("# of rooms,id\n3,1\n", "test").info.types) == ["# of rooms", "id"]


def test_spaces_in_a_single_column_separate_nothing(table):
    assert table("id\nA 1\nA 2\n", "test").ids().to_list() == ["A 1", "A 2"]


def test_names_that_look_like_patterns_are_plain_names(table):
    read = table("id,*,^a.*$,a,record\n1,1,2,3,4\n", "test")
    assert read.matrix(["^a.*$", "*", "record"]).tolist() == [[2, 1, 4]]
