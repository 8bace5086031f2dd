from datetime import datetime
from typing import Literal

from pydantic import Field

from app.core.schemas import ResponseModel, example


class TableRead(ResponseModel):
    model_config = example(
        {
            "name": "train",
            "version": 1,
            "rows": 250,
            "skipped_rows": 0,
            "columns": 4,
            "types": {"age": "number", "city": "text"},
            "classes": ["0", "1"],
            "positive_class": "1",
            "created_at": "2030-02-08T09:00:00Z",
        }
    )

    name: str
    version: int
    rows: int
    skipped_rows: int = Field(
        description="Those left out by `skip_unlabelled`, or as repeats of training rows."
    )
    columns: int = Field(description="How many, with the id and the target.")
    types: dict[str, Literal["number", "date", "text", "empty"]] = Field(
        description="Each feature's type, as settled across the tables that hold it."
    )
    classes: list[str] | None
    positive_class: str | None
    created_at: datetime
    warnings: list[str] = Field(default=[], description="What an upload means for older files.")
