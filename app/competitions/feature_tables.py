"""The features that `train` and `test` have in common, by their names in the test table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from app.competitions.catalog import Catalog
from app.methods.arrays import Floats
from app.methods.inference.dataset import ColumnKind
from app.tables.names import pair_names
from app.tables.stored import StoredTable


@dataclass(frozen=True)
class StoredFeatures:
    table: StoredTable
    own_names: Mapping[str, str]
    kinds: Mapping[str, ColumnKind]

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        frame = self.table.frame({self.own_names[name]: self.kinds[name] for name in names})
        frame.columns = list(names)
        return frame

    def matrix(self, names: Sequence[str], head: int | None = None) -> Floats:
        return self.table.matrix([self.own_names[name] for name in names], head)


def common_features(catalog: Catalog) -> tuple[StoredFeatures, StoredFeatures]:
    types = catalog.types("test")
    in_train = pair_names(types, catalog.types("train"))
    kinds: dict[str, ColumnKind] = {
        name: kind for name, kind in types.items() if name in in_train and kind != "empty"
    }
    return (
        StoredFeatures(catalog.table("train"), in_train, kinds),
        StoredFeatures(catalog.table("test"), {name: name for name in kinds}, kinds),
    )
