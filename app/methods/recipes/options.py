"""Options that several recipes have."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from app.methods.features.events.columns import Events
from app.methods.options import Column, Options, Seed

Columns = Annotated[list[Column], Field(max_length=25_000)]
ColumnOrNone = Annotated[Column | None, BeforeValidator(lambda name: None if name == "" else name)]
ClassShares = dict[Column, Annotated[float, Field(ge=0, le=1e15)]]
WantedShares = ClassShares | Literal["recent", "probed"]


class FoldOptions(Options):
    """Models with the same values here have the same folds, whatever their recipe and seed."""

    folds: int = Field(default=5, ge=2, le=20)
    fold_seed: Seed = 0
    time_column: ColumnOrNone = Field(
        default=None,
        description="Validates on later rows only. By default, a date or a number by which the test"
        " rows follow the training rows, if there is one. Null or empty for none.",
    )
    group_column: Column | None = Field(
        default=None, description="Rows with one value here stay in one fold. It is no feature."
    )
    day_column: ColumnOrNone = Field(
        default=None,
        description="Rows of one day stay in one fold. By default, a date column on whose days rows"
        " are either for training or for testing, if there is one. Null or empty for none.",
    )


class Common(FoldOptions):
    seed: Seed = 0
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=20,
        description="Of the folds. By default 1; 3 for quick recipes on small tables.",
    )
    time_limit: float | None = Field(
        default=None,
        gt=0,
        le=604_800,
        description="`auto` and `boosting` spend so many seconds on trials, and keep the best.",
    )
    extra_rows: bool = Field(
        default=True, description="Learns from `extra_train` too, if there is one."
    )
    ignore_columns: Columns = []
    categorical_columns: Columns = Field(
        default=[], description="Numbers that are codes, beyond those that are recognised as such."
    )
    text_columns: Columns | None = Field(
        default=None, description="By default, the columns that read like prose."
    )
    class_shares: WantedShares | None = Field(
        default=None,
        description="Moves the predictions from the training rows' class shares to given ones,"
        " to the latest fifth's, or to those that constant probes found.",
    )


class TakesEvents(Options):
    events: Events | None = Field(default=None, description="Adds features of the event log.")
