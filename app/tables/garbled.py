"""Noticing text that was read as Windows-1252 and is not. Nearly any bytes decode as that."""

import re
from collections.abc import Iterable

_NOT_ASCII = r"[^\0-\x7f]"
# Anything else but Western punctuation, which can stand anywhere.
_ACCENT = r"[^\0-\x7f\xa0£€°«»“”„•…\u2013\u2014\u2018\u2019]"
_RARE_SIGN = r"[ƒ†‡¤¦¨¯\xb8\u02c6\u02dc\u201a\u2039]"
_ACCENTS = re.compile(_ACCENT)
# Western text has its accents among plain letters. Cyrillic, Greek and Chinese turn into words of
# accents alone, and Japanese into rare signs.
_OTHER_SCRIPT = re.compile(
    rf"(?<![A-Za-z])(?<!{_ACCENT}){_ACCENT}{{2,}}+(?![A-Za-z])|{_ACCENT}{{4,}}"
    rf"|{_NOT_ASCII}{_RARE_SIGN}|{_RARE_SIGN}{_NOT_ASCII}|ƒ[@-~]"
)
_UTF8 = re.compile("[ÂÃ][¡-º¼-¿]|â€")


def find_garbled(lines: Iterable[str]) -> tuple[int, str] | None:
    """Return a line number and a garbled word, if any text is UTF-8 or most is another script."""
    accents, foreign, first = 0, 0, None
    for number, line in enumerate(lines, 1):
        if line.isascii():
            continue
        if word := _UTF8.search(line):
            return number, word[0]
        accents += _ACCENTS.subn("", line)[1]
        for word in _OTHER_SCRIPT.finditer(line):
            # A rating such as ½½½ repeats one sign.
            if word[0].strip(word[0][0]):
                foreign += len(word[0])
                first = first or (number, word[0])
    return first if 2 * foreign > accents else None
