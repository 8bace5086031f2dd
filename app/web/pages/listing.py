"""What a page's list is asked to show: which of its pages, words to search for, and a team."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Depends, Query

from app.core.paging import Paging
from app.core.schemas import MAX_ID, ObjectId, Search

ROWS_PER_PAGE = 50


@dataclass(frozen=True)
class Listing:
    paging: Paging
    search: str
    team: int | None

    def mentioned_in(self, text: str) -> bool:
        return all(word in text.casefold() for word in self.search.casefold().split())


async def _listing(
    page: Annotated[int, Query(ge=1, le=MAX_ID)] = 1,
    search: Search = "",
    team: ObjectId | Literal[""] = "",
) -> Listing:
    return Listing(Paging(ROWS_PER_PAGE, number=page), search, team or None)


Listed = Annotated[Listing, Depends(_listing)]
