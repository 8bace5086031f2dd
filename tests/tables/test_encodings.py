"""Text is read as it was written, or refused. It is never garbled."""

import pytest

from app.errors import InvalidInputError

WESTERN = [
    *("café", "à", "Größe", "Ação", "créée", "Ísafjörður", "Jyväskylä", "ÇÃO", "Šibenik"),
    *("£5", "€€€", "5 °C", "m²", "«\xa0Été\xa0»", "“hi”…", "it\u2019s", "½"),
]
FOREIGN = [
    *(("cp932", word) for word in ("東京", "大阪", "こんにちは", "テスト", "田中太郎")),
    *(("gbk", word) for word in ("北京", "男", "你好世界")),
    *(("cp1251", word) for word in ("Москва", "да", "iPhone новый")),
    ("cp949", "서울"),
    ("cp1253", "Αθήνα"),
]


def ending_with(word, rows_above=0):
    return "id,city\n" + "".join(f"{row},Bern\n" for row in range(rows_above)) + f"x,{word}\n"


@pytest.mark.parametrize("word", WESTERN)
def test_a_short_windows_file(table, word):
    assert table(ending_with(word).encode("cp1252"), "test").text("city").item() == word


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-be"])
def test_an_accent_far_into_a_file(table, encoding):
    assert table(ending_with("Köln", 200_000).encode(encoding), "test").text("city")[-1] == "Köln"


def test_an_accent_that_is_cut_by_the_first_mebibyte(table):
    start = "id,city\n1,"
    word = "caf".rjust((1 << 20) - 1 - len(start), "x") + "é"
    assert table(f"{start}{word}\n", "test").text("city").item() == word


@pytest.mark.parametrize("rows_above", [0, 30_000])
@pytest.mark.parametrize(("encoding", "word"), FOREIGN)
def test_another_code_page_is_refused(table, encoding, word, rows_above):
    with pytest.raises(InvalidInputError, match="UTF-8"):
        table(ending_with(word, rows_above).encode(encoding), "test")


def test_a_mix_of_encodings_is_refused(table):
    content = ending_with("café").encode() + "".join(f"{n},Köln\n" for n in range(9)).encode("1252")
    with pytest.raises(InvalidInputError, match=r"Line 2.*mix"):
        table(content, "test")
