from datetime import datetime
from typing import Literal

from pydantic import Field

from app.core.schemas import ObjectId, RequestModel, ResponseModel, example

Board = Literal["public", "private"]


class FinalsChoice(RequestModel):
    model_config = example({"submissions": [12, 40]})

    submissions: list[ObjectId] = Field(max_length=100)


class FinalsRead(ResponseModel):
    chosen: list[int]
    submissions: list[int] = Field(
        description="Those that count: the chosen ones, made up with the best public ones."
    )


class Standing(ResponseModel):
    rank: int
    team: str = Field(description="The team's name.")
    team_id: int
    score: float
    public_rank: int | None = Field(default=None, description="On the private board.")
    entries: int
    entered_at: datetime = Field(description="When the entry that holds this place came in.")
