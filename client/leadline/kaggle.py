"""Lines for Kaggle's own command. Leadline prints them, and never runs them."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leadline.files import Place

_MESSAGE_CHARACTERS = 400
_PLAIN_ON_WINDOWS = re.compile(r"[\w./\\:-]+")
# Within double quotes, cmd or PowerShell still acts on these.
_ACTIVE_ON_WINDOWS = re.compile('["%!$`\u201c-\u201e]')


def submit_line(
    slug: str,
    path: Place,
    file_name: str,
    description: str = "",
    *,
    windows: bool = os.name == "nt",
) -> str:
    """Make one line for a shell, whatever the description holds.

    The token in the submission's own `file_name` leads the message, so that its score finds it
    under any other name.
    """
    token = PurePath(file_name).stem.rpartition("-")[2]
    words = "".join(each if each.isprintable() else " " for each in description)
    message = f"{token} {words}"[:_MESSAGE_CHARACTERS].strip()
    # Kaggle's command would take a leading hyphen for an option.
    file = f"./{path}" if os.fspath(path).startswith("-") else os.fspath(path)
    parts = ["kaggle", "competitions", "submit", slug, "-f", file, "-m", message]
    return " ".join(map(_quoted_for_windows, parts)) if windows else shlex.join(parts)


def _quoted_for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    return '"{}"'.format(_ACTIVE_ON_WINDOWS.sub("_", word).rstrip("\\"))


def listing_line(slug: str) -> str:
    """Kaggle lists 20 rows by default, with no sign that there are more, and 200 at most."""
    return f"kaggle competitions submissions {slug} --csv --page-size 200"
