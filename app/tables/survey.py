"""A quick count of a text table's bytes, which says whether Polars can be trusted with it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from app.tables.text import blocks_of_lines

_LINE_BREAK, _QUOTE = b'\n"'


@dataclass
class TextSurvey:
    rows: int = 0
    """The records, blank ones too."""
    empty_rows: int = 0
    separators: int = 0
    """Those outside quotes."""
    content_bytes: int = 0
    """What is left without separators, line breaks, spaces and quotes."""
    well_quoted: bool = True
    """Whether every quote is where RFC 4180 allows one. If not, the counts mean nothing."""
    quoted_line_breaks: bool = False
    padded: bool = False
    """Whether cells may be padded or "". Trimming costs as much as parsing."""

    def is_rectangle(self, width: int) -> bool:
        return self.separators == (self.rows - self.empty_rows) * (width - 1)

    def is_mostly_empty(self, width: int) -> bool:
        return 2 * self.content_bytes < self.rows * width


def survey(path: Path, separator: str, skip: int) -> TextSurvey:
    """Count what follows the first `skip` lines."""
    found, in_quotes, mark = TextSurvey(), False, ord(separator)
    for block in blocks_of_lines(path, skip):
        data = np.frombuffer(block, dtype=np.uint8)
        line_breaks, separators = data == _LINE_BREAK, data == mark
        padding = [byte for byte in b' \t"' if byte != mark and byte in block]
        found.padded |= padding not in ([], [_QUOTE]) or not block.isascii()
        rows, gaps = _count(line_breaks), _count(separators)
        found.content_bytes += len(data) - rows - gaps - sum(_count(data == at) for at in padding)
        if in_quotes or _QUOTE in padding:
            quotes = data == _QUOTE
            inside = np.bitwise_xor.accumulate(quotes.view(np.uint8)).view(np.bool) ^ in_quotes
            found.well_quoted &= _at_edges(quotes, inside, quotes | line_breaks | separators)
            inner_breaks = _count(line_breaks & inside)
            found.quoted_line_breaks |= inner_breaks > 0
            found.padded |= inner_breaks > 0 or bool((quotes[1:] & quotes[:-1]).any())
            rows, gaps = rows - inner_breaks, gaps - _count(separators & inside)
            line_breaks, in_quotes = line_breaks & ~inside, bool(inside[-1])
        found.empty_rows += int(line_breaks[0]) + _count(line_breaks[1:] & line_breaks[:-1])
        found.rows += rows
        found.separators += gaps
    found.well_quoted &= not in_quotes
    return found


def _count(flags: NDArray[np.bool]) -> int:
    return int(np.count_nonzero(flags))


def _at_edges(quotes: NDArray[np.bool], inside: NDArray[np.bool], edges: NDArray[np.bool]) -> bool:
    """Check that an edge comes before each opening quote, and after each closing one.

    A doubled quote closes the value and opens it again, so a quote is an edge too.
    """
    opens_late = (quotes & inside)[1:] & ~edges[:-1]
    closes_early = (quotes & ~inside)[:-1] & ~edges[1:]
    return not (opens_late.any() or closes_early.any())
