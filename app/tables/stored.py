"""A parsed table: its description, which the database keeps, and its Parquet file.

The file holds every column as text, and number and date columns as values too. Another table can
later show that a column is text, and then its cells are still there as they were written.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

import polars as pl
from pydantic import BaseModel

from app.methods.arrays import Floats, Hashes, Integers, Mask
from app.tables.frames import sink_parquet, text_key, value_key
from app.tables.grid import Grid
from app.tables.ids import joined
from app.tables.keys import row_numbers
from app.tables.names import pair_names
from app.tables.source import ColumnType, DateOrder

TableName = Literal[
    "train", "train_labels", "extra_train", "test", "sample_submission", "events", "solution"
]


class TargetInfo(BaseModel, frozen=True):
    column: str
    classes: list[str] | None = None
    positive_class: str | None = None
    spellings: dict[str, str] = {}
    """How it writes labels such as `true`, whose case the classes do not keep."""
    several_labels: bool = False
    """Whether some row has more than one label."""
    public_classes: list[str] | None = None
    """Those of a solution's public rows. The others must not show in anything that teams see."""

    @property
    def ordered_classes(self) -> list[str]:
        """The classes in the order of their indices. Of two, the positive one comes last."""
        return sorted(self.classes or [], key=lambda name: name == self.positive_class)


class TableInfo(BaseModel, frozen=True):
    rows: int
    types: dict[str, ColumnType]
    """Every column, in the order of the Parquet file."""
    date_orders: dict[str, DateOrder] = {}
    amounts: list[str] = []
    """Text columns of numbers with a unit."""
    id_column: str | None = None
    key_columns: list[str] = []
    """Those that make an id together, in place of an `id_column`."""
    targets: list[TargetInfo] = []
    weight_column: str | None = None
    joins_labels: bool = False
    """Whether a training table's targets came from `train_labels`."""
    skipped_rows: int = 0
    """The training rows that were left out for having no target."""
    numbers_rows: bool = False
    """Whether a sample's ids only number test rows that have no ids."""
    examples: dict[str, list[str]] = {}
    """A few of a sample's cells, by column. They show what it holds and how that is spelt."""
    unnamed_columns: list[str] = []
    """Those before the header's first name. They are taken for an index, but teams see them too."""
    public_rows: int | None = None
    has_usage: bool = False
    same_rows_as: str | None = None
    """The `rows_key` of earlier versions with the same ids, and in `train` the same targets."""
    was_reordered: bool = False
    """Whether those versions came in different orders. All are stored in that of the first."""

    @property
    def id_columns(self) -> list[str]:
        return [self.id_column] if self.id_column else self.key_columns

    @property
    def dated_id(self) -> bool:
        return self.id_column is not None and self.types[self.id_column] == "date"

    @property
    def other_columns(self) -> list[str]:
        """The columns that may be features."""
        apart = {self.id_column, self.weight_column, *(each.column for each in self.targets)}
        return [name for name in self.types if name not in apart]

    @property
    def prediction_columns(self) -> list[str]:
        return [name for name in self.types if name not in self.id_columns]


class FileHandle(Protocol):
    """A stored file. It may be fetched from elsewhere when its path is asked for."""

    @property
    def name(self) -> str: ...

    def __fspath__(self) -> str: ...


@dataclass(frozen=True)
class StoredTable:
    file: FileHandle
    info: TableInfo

    def __hash__(self) -> int:
        return hash(self.file)

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def digest(self) -> str:
        return self.file.name

    @property
    def rows_key(self) -> str:
        """Predictions for one version hold for every other that has the same key."""
        return self.info.same_rows_as or self.digest

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.info.types)}

    def _read(self, columns: Sequence[pl.Expr], head: int | None = None) -> pl.DataFrame:
        return pl.scan_parquet(self.path, glob=False, n_rows=head).select(columns).collect()

    def with_rows(self, rows: Integers, out: Path) -> StoredTable:
        """Write these of its rows, in this order, as a table of their own."""
        sink_parquet(pl.read_parquet(self.path, glob=False)[rows].lazy(), out)
        return StoredTable(out, self.info.model_copy(update={"rows": len(rows)}))

    def text(self, name: str) -> pl.Series:
        return self._read([pl.col(text_key(self._positions[name]))]).to_series()

    def equals(self, name: str, value: str) -> Mask:
        return self._read([pl.col(text_key(self._positions[name])) == value]).to_series().to_numpy()

    def ids(self) -> pl.Series:
        """The ids by which tables are matched. Without any, they are the rows' numbers from 0."""
        info = self.info
        if info.key_columns:
            parts = (pl.col(text_key(self._positions[name])) for name in info.key_columns)
            return self._read([joined(parts)]).to_series()
        ids = self.text(info.id_column) if info.id_column else None
        if ids is not None and info.numbers_rows:
            ids = row_numbers(ids)
        return pl.int_range(info.rows, eager=True).cast(pl.String) if ids is None else ids

    def written_ids(self, names: Sequence[str]) -> list[pl.Series]:
        """The id columns as they were written, under these names."""
        if not self.info.id_columns:
            return [self.ids().alias(names[0] if len(names) == 1 else "id")]
        own = self.info.id_columns
        return [self.text(column).alias(name) for column, name in zip(own, names, strict=True)]

    def matrix(self, names: Sequence[str], head: int | None = None) -> Floats:
        """Number columns, with NaN for a gap. Each column is contiguous."""
        gaps = pl.repeat(None, min(self.info.rows, head or self.info.rows), dtype=pl.Float64)
        columns = [
            (
                pl.col(value_key(self._positions[name]))
                if self.info.types[name] == "number"
                else gaps
            ).alias(str(index))
            for index, name in enumerate(names)
        ]
        return self._read(columns, head).to_numpy(order="fortran", writable=True)

    def frame(self, types: Mapping[str, ColumnType], head: int | None = None) -> pl.DataFrame:
        """Columns in the types given, with null for a gap. An infinite number is a gap."""
        cells = pl.scan_parquet(self.path, glob=False, n_rows=head).with_row_index()
        columns = [
            self._as(name, wanted).alias(str(at)) for at, (name, wanted) in enumerate(types.items())
        ]
        query = cells.select("index", *columns).with_columns(pl.col(pl.String).str.normalize("NFC"))
        frame = query.collect().drop("index")
        frame.columns = list(types)
        return frame

    def frame_like(self, types: Mapping[str, ColumnType], head: int | None = None) -> pl.DataFrame:
        """Read columns by their names in another table. Those that this one lacks are all gaps."""
        pairs = pair_names(types, self.info.types)
        held = self.frame({twin: types[name] for name, twin in pairs.items()}, head)
        gaps = pl.repeat(None, self.info.rows, eager=True)[:head]
        empty = {"number": pl.Float64(), "date": pl.Datetime("us")}
        return pl.DataFrame(
            [
                (
                    held.get_column(pairs[name])
                    if name in pairs
                    else gaps.cast(empty.get(kind, pl.String()))
                ).alias(name)
                for name, kind in types.items()
            ]
        )

    def cells(self, rows: Integers) -> dict[str, pl.Series]:
        """Some rows, in the table's order, with numbers as such and all else as text."""
        columns = [
            self._as(name, "number" if kind == "number" else "text").alias(str(at))
            for at, (name, kind) in enumerate(self.info.types.items())
        ]
        columns += map(pl.col, self.info.unnamed_columns)
        cells = pl.scan_parquet(self.path, glob=False).with_row_index()
        some = cells.filter(pl.col("index").is_in(pl.Series(rows, dtype=pl.UInt32).implode()))
        return dict(
            zip(
                [*self.info.types, *self.info.unnamed_columns],
                some.select(columns).collect(engine="streaming"),
                strict=True,
            )
        )

    def row_hashes(self, types: Mapping[str, ColumnType]) -> Hashes:
        """Equal for rows that are equal in these columns, in this table or another."""
        columns = (
            self._as(name, kind).alias(str(at)) for at, (name, kind) in enumerate(types.items())
        )
        rows = pl.scan_parquet(self.path, glob=False).with_row_index().with_columns(columns)
        hashes = rows.select(pl.struct(map(str, range(len(types)))).hash())
        return hashes.collect(engine="streaming").to_series().to_numpy()

    def scan(self, name: str, wanted: ColumnType) -> pl.LazyFrame:
        """One column, for tables that are too large to read whole."""
        return pl.scan_parquet(self.path, glob=False).select(self._as(name, wanted))

    def gaps(self, name: str, wanted: ColumnType) -> int:
        return int(self.scan(name, wanted).null_count().collect(engine="streaming").item())

    def _as(self, name: str, wanted: ColumnType) -> pl.Expr:
        position, held = self._positions[name], self.info.types[name]
        if wanted in ("text", "empty"):
            return pl.col(text_key(position))
        value = pl.col(value_key(position)) if held == wanted else pl.lit(None)
        if wanted == "date":
            return value.cast(pl.Datetime("us"))
        return pl.when(value.cast(pl.Float64).is_finite()).then(value.cast(pl.Float64))

    def truth(self, at: int = 0) -> Floats:
        """A target's values, or each row's first label as an index into `ordered_classes`."""
        target = self.info.targets[at]
        if target.classes is None:
            return self.matrix([target.column])[:, 0]
        labels = self.text(target.column)
        if target.several_labels:
            labels = labels.str.split(" ").list.first()
        return (
            labels.cast(pl.Enum(target.ordered_classes)).to_physical().cast(pl.Float64).to_numpy()
        )

    def weights(self) -> Floats | None:
        column = self.info.weight_column
        return self.matrix([column])[:, 0] if column else None


@dataclass(frozen=True)
class ParsedTable:
    """A table that was just uploaded, with its cells, by which a later check can name a line."""

    table: StoredTable
    grid: Grid
    id_column: str | None
    """The grid's column of ids."""
