from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from app.competitions.schemas import Deadline
from app.core.schemas import RequestModel, ResponseModel, example

ShortName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]


class TeamCreate(RequestModel):
    model_config = example({"name": "Gradient Descenders"})

    name: ShortName


class TeamChange(RequestModel):
    """Fields that are left out stay."""

    model_config = example({"deadline": "2030-05-09T23:59:00Z"})

    name: ShortName | None = None
    deadline: Deadline | None = Field(
        default=None, description="A later one for this team. Null ends that."
    )


class TeamRead(ResponseModel):
    id: int
    name: str
    deadline: datetime | None = None
    created_at: datetime


class TeamCreated(TeamRead):
    token: str = Field(description="Shown only here.")
    token_id: int


class TokenRead(ResponseModel):
    id: int
    member: int | None = Field(
        validation_alias="member_id", description="Whose it is, if not the whole team's."
    )
    created_at: datetime


class TokenCreated(TokenRead):
    token: str = Field(description="Shown only here.")


class MemberCreate(RequestModel):
    model_config = example({"name": "laptop"})

    name: ShortName


class MemberRead(ResponseModel):
    id: int
    name: str
    created_at: datetime


class MemberCreated(MemberRead):
    token: str = Field(description="Shown only here.")
