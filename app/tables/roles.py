"""What a reader must know about the competition: which columns are what."""

from dataclasses import dataclass

from app.methods.scoring.metric import Metric


@dataclass(frozen=True)
class Roles:
    metric: Metric
    id_columns: tuple[str, ...] = ("id",)
    """Several make one id together. With none, a row is known by its number."""
    targets: tuple[str, ...] = ("target",)
    weight_column: str | None = None
    positive_class: str | None = None
    other_classes: tuple[str, ...] = ()
    """Those of the other tables. A table that has only two of many classes is not binary."""
    is_partial: bool = False
    """Whether the table only adds rows to another, so that it may have any of the classes."""
