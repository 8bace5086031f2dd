"""Removing what comes along below a table that was copied from a terminal or a chat."""

import os
import re
import shutil
from pathlib import Path

from app.tables.source import Source

_EDGE_BYTES = 4096
_FENCE = re.compile(rb"^ *(```|~~~)[`~]* *\w* *$", re.MULTILINE)
# A row that is cut short must not pass for a prompt, so only the shells' own forms count.
_PROMPT = re.compile(
    r"""(\([\w.-]+\)\ )?                          # A virtual environment's name may lead.
    ( \[?[\w.-]+@[\w.-]+[:\ ][^,;\t|"]*[$\#%]     # bash and zsh
    | [\w.-]+:[^,;\t|"]*\ [\w.-]+\$               # bash on macOS
    | (PS\ )?([A-Z]:\\|/)[^,;\t|"]*>              # Windows and PowerShell
    | \w*sh-[\d.]+[$\#] | (~[\w/.-]*\ ?)?[$%\#\u276f] | >>> | >
    )\ *""",
    re.VERBOSE,
)
_CELLS = re.compile(rb"\S[,;\t|]\S|\d, +\d")


def without_trailer(path: Path, source: Source) -> Path:
    """Cut off a closing code fence with any remarks after it, and shell prompts.

    What stands above the header needs no such care, as it is taken for a title.
    """
    size = path.stat().st_size
    start = max(size - _EDGE_BYTES, 0)
    with path.open("rb") as file:
        head = file.read(_EDGE_BYTES)
        file.seek(start)
        tail = file.read()
    # After a quote, a fence may be part of a value.
    if opening := _FENCE.search(head.partition(b'"')[0]):
        closing = [*_FENCE.finditer(tail, max(opening.end() - start, 0))]
        if closing and not _CELLS.search(tail, closing[-1].end()):
            tail = tail[: closing[-1].start()]
    while True:
        above, line_break, last = tail.rstrip().rpartition(b"\n")
        if not (line_break and (_FENCE.match(last) or _is_prompt(last))):
            break
        tail = above + line_break
    if start + len(tail) == size:
        return path
    target = shutil.copyfile(path, source.scratch_file())
    os.truncate(target, start + len(tail))
    return target


def _is_prompt(line: bytes) -> bool:
    return _PROMPT.fullmatch(line.decode()) is not None
