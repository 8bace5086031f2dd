"""Paging by position in the order, so that new rows neither repeat nor hide old ones."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import Field, FiniteFloat, TypeAdapter
from sqlalchemy import Select, SQLColumnExpression, null
from sqlalchemy.orm import Session

from app.errors import InvalidInputError
from app.schemas.common import MAX_ID, Page

Row = TypeVar("Row")
Item = TypeVar("Item")

_Position = tuple[FiniteFloat | None, Annotated[int, Field(ge=0, le=MAX_ID)]]
_POSITION = TypeAdapter[_Position](_Position)


@dataclass(frozen=True)
class Paging:
    limit: int
    cursor: str | None = None

    @property
    def position(self) -> _Position | None:
        try:
            return _POSITION.validate_json(base64.b16decode(self.cursor)) if self.cursor else None
        except ValueError as error:
            raise InvalidInputError("`cursor` is not a `next_cursor` from this list.") from error


def _cursor(value: float | None, last: int) -> str:
    return base64.b16encode(_POSITION.dump_json((value, last))).decode()


def ordered(
    query: Select[Row], by: SQLColumnExpression[float | None] | None, *, descending: bool
) -> Select[Row]:
    """By id, or else by a value, with nulls last and ties in order of id."""
    key = query.selected_columns["id"]
    if by is None:
        return query.order_by(key.desc() if descending else key)
    return query.order_by((by.desc() if descending else by.asc()).nulls_last(), key)


def page(
    session: Session,
    query: Select[Row],
    paging: Paging,
    view: Callable[[Row], Item],
    *,
    by: SQLColumnExpression[float | None] | None = None,
    descending: bool = False,
) -> Page[Item]:
    key = query.selected_columns["id"]
    if position := paging.position:
        value, last = position
        if by is None:
            query = query.where(key < last if descending else key > last)
        elif value is None:
            query = query.where(by.is_(None), key > last)
        else:
            beyond = by < value if descending else by > value
            query = query.where(beyond | by.is_(None) | ((by == value) & (key > last)))
    query = ordered(query, by, descending=descending).limit(paging.limit + 1)
    rows: Sequence[Any] = session.execute(query.add_columns(null() if by is None else by)).all()
    shown, more = rows[: paging.limit], len(rows) > paging.limit
    cursor = _cursor(shown[-1][1], shown[-1][0].id) if more else None
    return Page(items=[view(row[0]) for row in shown], next_cursor=cursor)


def page_of_list(items: Sequence[Item], paging: Paging) -> Page[Item]:
    start = paging.position[1] if paging.position else 0
    end = start + paging.limit
    cursor = _cursor(None, end) if end < len(items) else None
    return Page(items=list(items[start:end]), next_cursor=cursor)
