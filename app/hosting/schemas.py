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
    rank: int | None = Field(description="Null for a benchmark.")
    team: str = Field(description="The team's name.")
    team_id: int
    score: float
    public_rank: int | None = Field(default=None, description="On the private board.")
    entries: int
    entered_at: datetime = Field(description="When the entry that holds this place came in.")
    benchmark: str | None = Field(
        default=None, description="The description of an entry of the host's."
    )


class TeamResult(ResponseModel):
    rank: int | None = Field(description="On the private board.")
    team: str
    team_id: int
    members: list[str]
    private_score: float | None
    public_rank: int | None
    public_score: float | None
    entries: int
    finals: list[int] = Field(description="Those that count.")
    chosen: list[int]
    deadline: datetime | None = Field(description="If the team has a later one.")


class IdenticalFile(ResponseModel):
    submission: int
    team: str
    team_id: int
    created_at: datetime
    deleted: bool


class IdenticalFiles(ResponseModel):
    files: list[IdenticalFile] = Field(description="The earliest first.")
