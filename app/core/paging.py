"""Paging by position in the order, so that new rows neither repeat nor hide old ones."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, FiniteFloat, TypeAdapter
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    SQLColumnExpression,
    and_,
    func,
    literal,
    null,
    or_,
    select,
    true,
    tuple_,
)
from sqlalchemy.orm import Session

from app.core.schemas import MAX_ID, Page
from app.errors import InvalidInputError

_Count = Annotated[int, Field(ge=0, le=MAX_ID)]
_Position = tuple[FiniteFloat | None, _Count, list[_Count]]
"""The last row's value, id and groups."""
_POSITION = TypeAdapter[_Position](_Position)
_NOT_A_CURSOR = "`cursor` is not a `next_cursor` from this list."


@dataclass(frozen=True)
class Paging:
    limit: int
    cursor: str | None = None
    number: int | None = None
    """The dashboard goes by a page's number, from 1, and gets a `NumberedPage`."""

    def start(self, total: int) -> int:
        """A number past the end gives the last page, as a list may have shrunk."""
        return min((self.number or 1) - 1, max(total - 1, 0) // self.limit) * self.limit

    @property
    def position(self) -> _Position | None:
        try:
            return _POSITION.validate_json(base64.b16decode(self.cursor)) if self.cursor else None
        except ValueError as error:
            raise InvalidInputError(_NOT_A_CURSOR) from error


class NumberedPage[Item](Page[Item]):
    start: int
    total: int
    limit: int


def _cursor(value: float | None, last: int, groups: Sequence[int] = ()) -> str:
    return base64.b16encode(_POSITION.dump_json((value, last, list(groups)))).decode()


@dataclass(frozen=True)
class Order:
    """By id, or else by a value, with nulls last and ties in order of id."""

    by: SQLColumnExpression[float | None] | None = None
    descending: bool = False
    groups: Sequence[SQLColumnExpression[int]] = ()
    """These come before the value, the largest first."""

    def apply[Row](self, query: Select[Row]) -> Select[Row]:
        key = query.selected_columns["id"]
        if self.by is None:
            return query.order_by(key.desc() if self.descending else key)
        value = self.by.desc() if self.descending else self.by.asc()
        return query.order_by(*(group.desc() for group in self.groups), value.nulls_last(), key)

    def after[Row](self, query: Select[Row], position: _Position) -> Select[Row]:
        (value, last, groups), key, by = position, query.selected_columns["id"], self.by
        if len(groups) != len(self.groups):
            raise InvalidInputError(_NOT_A_CURSOR)
        if by is None:
            return query.where(key < last if self.descending else key > last)
        if value is None:
            later = by.is_(None) & (key > last)
        else:
            beyond = by < value if self.descending else by > value
            later = beyond | by.is_(None) | ((by == value) & (key > last))
        if groups:
            own, theirs = (
                tuple_(*self.groups),
                tuple_(*(literal(each, BigInteger) for each in groups)),
            )
            later = (own < theirs) | ((own == theirs) & later)
        return query.where(later)


OLDEST_FIRST = Order()


def page[Row, Item](
    session: Session,
    query: Select[Row],
    paging: Paging,
    view: Callable[[Row], Item],
    order: Order = OLDEST_FIRST,
) -> Page[Item]:
    if paging.number:
        total = session.scalar(select(func.count()).select_from(query.subquery())) or 0
        some = order.apply(query).offset(start := paging.start(total)).limit(paging.limit)
        items = list(map(view, session.scalars(some).all()))
        return NumberedPage(
            items=items, next_cursor=None, start=start, total=total, limit=paging.limit
        )
    if position := paging.position:
        query = order.after(query, position)
    query = order.apply(query).limit(paging.limit + 1)
    keys = (null() if order.by is None else order.by, *order.groups)
    rows: Sequence[Any] = session.execute(query.add_columns(*keys)).all()
    shown, cursor = rows[: paging.limit], None
    if len(rows) > paging.limit:
        last, value, *groups = shown[-1]
        cursor = _cursor(value, last.id, groups)
    return Page(items=[view(row[0]) for row in shown], next_cursor=cursor)


def page_of_list[Item](items: Sequence[Item], paging: Paging) -> Page[Item]:
    if paging.number:
        start = paging.start(len(items))
        some = list(items[start : start + paging.limit])
        return NumberedPage(
            items=some, next_cursor=None, start=start, total=len(items), limit=paging.limit
        )
    start = paging.position[1] if paging.position else 0
    end = start + paging.limit
    cursor = _cursor(None, end) if end < len(items) else None
    return Page(items=list(items[start:end]), next_cursor=cursor)


def mentions(search: str, *columns: SQLColumnExpression[Any]) -> ColumnElement[bool]:
    """Whether each of the words is in one of the columns, in any case."""
    places = (
        or_(*(each.icontains(word, autoescape=True) for each in columns)) for word in search.split()
    )
    return and_(true(), *places)
