"""Telling which file a row of Kaggle's history is of.

A score on the wrong file misleads every later blend, so a row is matched only where no other file
can be meant. Any other row gets a list of likely files, for a person to choose from.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from app.db.models import HistoryItem, Submission
from app.ledger.files import TOKEN, file_name
from app.scores.schemas import LikelyFile

_SAME_SITTING = timedelta(hours=1)
"""A file may be stored this long after it was submitted."""
_RECENT = timedelta(days=1)
_MOST_LIKELY = 5
_ENDINGS = re.compile(r"(\.(csv|tsv|parquet|gz|zip|7z))+$", re.IGNORECASE)
_LAST_TOKEN = re.compile(rf"(?<![\w-]){TOKEN.pattern}\W*$")
_NUMBERED = re.compile(r"#(\d{1,18})\b")


def _stem(name: str) -> str:
    return _ENDINGS.sub("", name).casefold()


def _words(text: str) -> str:
    return " ".join(text.split())


def _name_of(file: Submission) -> str | None:
    """A file that came without a name may have it for a description."""
    return file.uploaded_as or (file.description if _ENDINGS.search(file.description) else None)


def _latest_moment(row: HistoryItem) -> datetime:
    """Some listings cut off the fraction of a second."""
    return row.submitted_at + timedelta(seconds=not row.submitted_at.microsecond)


class Matcher:
    """It needs the deleted files too, since a row of theirs must not go to a namesake."""

    def __init__(self, files: Collection[Submission], rows: Sequence[HistoryItem]) -> None:
        self._live = {file.id: file for file in files if not file.deleted_at}
        self._by_token = {file.token: file for file in self._live.values()}
        self._by_name, self._by_words = (defaultdict[str, list[Submission]](list) for _ in range(2))
        self._by_score = defaultdict[float | None, list[Submission]](list)
        for file in files:
            self._by_score[file.public_score].append(file)
            if file.origin == "upload":
                self._by_words[_words(file.description)].append(file)
                if name := _name_of(file):
                    self._by_name[_stem(name)].append(file)
        self._unscored = sorted(
            (file for file in self._by_score.pop(None, []) if file.origin != "baseline"),
            key=lambda file: file.created_at,
        )
        self._taken = defaultdict[int | None, set[str]](set)
        """The names of each file's rows."""
        self._rows_by_name = defaultdict[str, list[datetime]](list)
        for row in rows:
            self._rows_by_name[_stem(row.file_name)].append(_latest_moment(row))
            if row.status != "error":
                self._taken[row.submission_id].add(_stem(row.file_name))
        self._score_of = {file.digest: file.public_score for file in files if file.public_score}
        self._last_row = {
            (row.file_name, row.description): _latest_moment(row)
            for row in sorted(rows, key=lambda row: row.submitted_at)
        }

    def by_token(self, row: HistoryItem) -> Submission | None:
        """Find the file by the token in its name, or else by the one in its message."""
        in_name = self._only(TOKEN.findall(row.file_name))
        first, _, rest = _words(row.description).partition(" ")
        leading = self._only(TOKEN.findall(first))
        if leading and first != leading.token and (rest or first != file_name(leading)):
            leading = None
        # A downloaded file may have been changed, and then stored again under the same name.
        namesakes = self._by_name.get(_stem(row.file_name), [])
        if in_name and all(
            file.digest == in_name.digest or file.created_at > row.submitted_at + _SAME_SITTING
            for file in namesakes
        ):
            return leading if leading in namesakes else in_name
        if leading or namesakes or _words(row.description) in self._by_words:
            return leading
        # Further into a message, a token is likely to be only a citation.
        last = _LAST_TOKEN.search(row.description)
        file = self._only(TOKEN.findall(row.description)) if last else None
        is_free = file and not file.uploaded_as and file.id not in self._taken
        return file if file and is_free and file.public_score in (None, row.public_score) else None

    def _only(self, tokens: Iterable[str]) -> Submission | None:
        return self._by_token.get(distinct.pop()) if len(distinct := set(tokens)) == 1 else None

    def by_name(self, row: HistoryItem) -> Submission | None:
        """Find a file of the team's own by name, message and time. Ask for older rows first."""
        stem, message = _stem(row.file_name), _words(row.description)
        exact = [
            file
            for file in (self._by_words.get(message, []) if message else [])
            # A file with no name has that of its first row.
            if stem
            in ({_stem(name)} if (name := _name_of(file)) else self._taken.get(file.id, {stem}))
        ]
        pool = exact or self._by_name.get(stem, [])
        options = self._possible(row, pool) or [
            file for file in exact if file.created_at <= _latest_moment(row)
        ]
        if len({file.digest for file in options}) != 1 or (file := options[-1]).deleted_at:
            return None
        return file if exact or self._has_only_this_row(file, row) else None

    def _has_only_this_row(self, file: Submission, row: HistoryItem) -> bool:
        """Names such as submission.csv say little, so nothing else may speak against the file."""

        def follows(moment: datetime) -> bool:
            return file.created_at <= moment <= file.created_at + _SAME_SITTING

        return (
            (not row.description or file.description in ("", _name_of(file)))
            and follows(_latest_moment(row))
            and sum(map(follows, self._rows_by_name[_stem(row.file_name)])) == 1
            and self._score_of.get(file.digest) in (None, row.public_score)
            and not TOKEN.search(f"{row.file_name} {row.description}")
        )

    def _possible(self, row: HistoryItem, pool: Sequence[Submission]) -> list[Submission]:
        """Keep those that existed by then, and that no other row accounts for."""
        moment, last_row = _latest_moment(row), self._last_row[row.file_name, row.description]
        open_to_it = [
            file
            for file in pool
            if file.id not in self._taken
            or (row.public_score is not None and file.public_score == row.public_score)
        ]
        before = [file for file in open_to_it if file.created_at <= moment]
        after = [file for file in open_to_it if moment < file.created_at <= moment + _SAME_SITTING]
        return before + [file for file in after if not before or file.created_at > last_row]

    def is_at_odds(self, row: HistoryItem, file: Submission) -> bool:
        """Whether a score that was typed for the file differs from the row's."""
        scores = {file.public_score, row.public_score}
        return file.id not in self._taken and None not in scores and len(scores) == 2

    def take(self, row: HistoryItem, file: Submission) -> None:
        row.submission_id = file.id
        if row.status != "error":
            self._taken[file.id].add(_stem(row.file_name))

    def likely(self, row: HistoryItem) -> list[LikelyFile]:
        """List the files that a row may be of, the likeliest first."""
        tokens = TOKEN.findall(f"{row.file_name} {row.description}")
        numbers = map(int, _NUMBERED.findall(row.description))
        end = bisect_right(self._unscored, _latest_moment(row), key=lambda file: file.created_at)
        waiting = self._unscored[max(end - _MOST_LIKELY, 0) : end + 1]
        clues: dict[str, Iterable[Submission | None]] = {
            "same name": self._by_name.get(_stem(row.file_name), []),
            "same message": self._by_words.get(_words(row.description) or "\0", []),
            "same score": self._by_score.get(row.public_score, []),
            "cited": {*map(self._by_token.get, tokens), *map(self._live.get, numbers)},
            "awaits a score": (
                file
                for file in waiting
                if file.public_score is None
                and -_SAME_SITTING < row.submitted_at - file.created_at < _RECENT
            ),
        }
        reasons = defaultdict[Submission, list[str]](list)
        for reason, files in clues.items():
            for file in files:
                if file and not file.deleted_at:
                    reasons[file].append(reason)
        ranked = sorted(
            reasons,
            key=lambda file: (
                reasons[file] == ["same name"] and file.id in self._taken,
                reasons[file] == ["awaits a score"],
                -len(reasons[file]),
                file.origin == "probe",  # A probe's row would most likely have its token.
                abs(file.created_at - row.submitted_at),
            ),
        )
        return [
            LikelyFile(submission=file.id, description=file.description, reasons=reasons[file])
            for file in ranked[:_MOST_LIKELY]
        ]
