"""A competition's rules, tables, teams and boards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from typing_extensions import Unpack

from leadline import types
from leadline.files import Place, Table
from leadline.routes import Reading, Routes, as_query

TableName = Literal[
    "train", "train_labels", "extra_train", "test", "sample_submission", "events", "solution"
]


class Hosting(Routes):
    def rules(self) -> types.CompetitionRead:
        return self._call("GET", "")

    def change_rules(
        self, *, confirm: bool = False, **rules: Unpack[types.Rules]
    ) -> types.CompetitionRead:
        """Closing a board that has entries, or altering its outcome, needs `confirm`."""
        return self._call("PATCH", "", rules, confirm=confirm or None)

    def delete(self) -> None:
        """Delete the competition with its teams, scores and files, for good."""
        self._call("DELETE", "")

    def upload_table(
        self,
        name: TableName,
        table: Table,
        *,
        confirm: bool = False,
        skip_unlabelled: bool = False,
        **reading: Unpack[Reading],
    ) -> types.TableRead:
        """A table that seems to give the solution away to teams needs `confirm`.

        `skip_unlabelled` leaves out the training rows that have no target, rather than refuse them.
        """
        flags = {"confirm": confirm or None, "skip_unlabelled": skip_unlabelled or None}
        options = flags | as_query(reading)
        return self._call("PUT", f"tables/{name}", file=table, **options)

    def tables(self) -> Iterator[types.TableRead]:
        return self._pages("tables")

    def table(self, name: TableName) -> types.TableRead:
        return self._call("GET", f"tables/{name}")

    def save_table(self, name: TableName, target: Place) -> Path:
        """The bytes that were uploaded, but teams get only the table out of an archive."""
        return self._save(f"tables/{name}/file", target)

    def delete_table(self, name: TableName) -> None:
        self._call("DELETE", f"tables/{name}")

    def add_member(self, name: str) -> types.MemberCreated:
        """Add a person to the caller's own team."""
        return self._call("POST", "members", {"name": name})

    def members(self) -> Iterator[types.MemberRead]:
        return self._pages("members")

    def remove_member(self, member: int) -> None:
        self._call("DELETE", f"members/{member}")

    def create_team(self, name: str) -> types.TeamCreated:
        return self._call("POST", "teams", {"name": name})

    def teams(self) -> Iterator[types.TeamRead]:
        return self._pages("teams")

    def add_roster(
        self, table: Table, *, new_tokens: bool = False, **reading: Unpack[Reading]
    ) -> bytes:
        """Add teams from a table of `team`, `member` or both, and give their tokens as CSV."""
        path = f"{self.path}/roster"
        return self._client.request(
            "POST", path, file=table, new_tokens=new_tokens, **as_query(reading)
        ).content

    def change_team(
        self, team: int, *, confirm: bool = False, **changes: Unpack[types.TeamChange]
    ) -> types.TeamRead:
        return self._call("PATCH", f"teams/{team}", changes, confirm=confirm)

    def remove_team(self, team: int, *, confirm: bool = False) -> None:
        """Its submissions go with it, so if it has any this needs `confirm`."""
        self._call("DELETE", f"teams/{team}", confirm=confirm)

    def results(self) -> Iterator[types.TeamResult]:
        return self._pages("results")

    def save_results(self, target: Place) -> Path:
        return self._save("results.csv", target)

    def identical_files(self) -> Iterator[types.IdenticalFiles]:
        return self._pages("identical-files")

    def issue_token(self, team: int) -> types.TokenCreated:
        return self._call("POST", f"teams/{team}/tokens")

    def tokens(self, team: int) -> Iterator[types.TokenRead]:
        return self._pages(f"teams/{team}/tokens")

    def revoke_token(self, team: int, token: int) -> None:
        self._call("DELETE", f"teams/{team}/tokens/{token}")

    def leaderboard(
        self, board: Literal["public", "private"] = "public"
    ) -> Iterator[types.Standing]:
        return self._pages("leaderboard", board=board)

    def finals(self) -> types.FinalsRead:
        return self._call("GET", "finals")

    def choose_finals(self, submissions: Sequence[int]) -> types.FinalsRead:
        return self._call("PUT", "finals", {"submissions": submissions})
