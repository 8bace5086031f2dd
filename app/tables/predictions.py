"""A file's predictions, as they are stored."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import polars as pl

from app.methods.arrays import Floats

ONLY_COLUMN = "prediction"
# Control characters keep these columns apart from any that are named after a class.
COMPANION = "\x02companion"
_PROBABILITY_OF = "\x01"
_OF_TARGET = "\x1f"


@dataclass(frozen=True)
class Predictions:
    """Columns in the order of the test rows, or of the training rows with null for those lacking.

    One target has `ONLY_COLUMN` or a column for each class. Labels may come with the probabilities
    that they were made from, and a file may have a `COMPANION`: a label beside a probability, or
    the reverse. Several targets' columns are marked with the target's position.
    """

    columns: pl.DataFrame

    @classmethod
    def single(cls, values: Floats | pl.Series) -> Self:
        return cls(pl.DataFrame({ONLY_COLUMN: values}))

    @classmethod
    def join(cls, targets: Sequence[Self]) -> Self:
        if len(targets) == 1:
            return targets[0]
        return cls(
            pl.DataFrame(
                [
                    column.alias(f"{at}{_OF_TARGET}{column.name}")
                    for at, each in enumerate(targets)
                    for column in each.columns
                ]
            )
        )

    def split(self, targets: int) -> list[Predictions]:
        if targets == 1:
            return [self]
        return [Predictions(self._marked(f"{at}{_OF_TARGET}")) for at in range(targets)]

    def _marked(self, mark: str) -> pl.DataFrame:
        marked = (column for column in self.columns if column.name.startswith(mark))
        return pl.DataFrame([column.alias(column.name.removeprefix(mark)) for column in marked])

    @property
    def scored(self) -> pl.DataFrame:
        """One target's columns that the metric reads."""
        others = (_PROBABILITY_OF, COMPANION)
        return pl.DataFrame([each for each in self.columns if not each.name.startswith(others)])

    @property
    def probabilities(self) -> pl.DataFrame:
        """The probabilities behind one target's labels, by class. There may be no columns."""
        return self._marked(_PROBABILITY_OF)

    def with_probabilities(self, by_class: Mapping[str, Floats | pl.Series]) -> Predictions:
        added = [pl.Series(_PROBABILITY_OF + name, values) for name, values in by_class.items()]
        return Predictions(self.columns.hstack(added))

    def without_probabilities(self) -> Predictions:
        kept = (column for column in self.columns if _PROBABILITY_OF not in column.name)
        return Predictions(pl.DataFrame(list(kept)))

    @property
    def has_probabilities(self) -> bool:
        return any(_PROBABILITY_OF in name for name in self.columns.columns)

    @classmethod
    def load(cls, paths: Sequence[Path]) -> list[Predictions]:
        return list(map(cls, pl.collect_all(pl.scan_parquet(path, glob=False) for path in paths)))

    def save(self, path: Path) -> None:
        # Compressing would slow every upload, and only a constant file gains much by it.
        packing: Literal["zstd", "uncompressed"] = "zstd" if self.is_constant() else "uncompressed"
        self.columns.write_parquet(path, compression=packing, statistics=False)

    def is_constant(self) -> bool:
        frame = self.columns
        return frame.row(0) == frame.row(-1) and frame.min().row(0) == frame.max().row(0)

    def digest(self) -> str:
        """Hash the values, so that equal predictions are known whatever file they came in."""
        digest = hashlib.sha256()
        for column in sorted(self.columns, key=lambda column: column.name):
            digest.update(column.name.encode())
            if column.dtype == pl.String:
                digest.update(column.str.join("\0").item().encode())
            else:
                digest.update((column.to_numpy() + 0.0).data)  # -0.0 + 0.0 is 0.0
        return digest.hexdigest()
