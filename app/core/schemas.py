"""Shapes that many routes share."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

SLUG_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
MAX_ID = 2**63 - 1
ObjectId = Annotated[int, Field(ge=1, le=MAX_ID)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$"),
]
Search = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
Description = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$")]


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a score is a number")
    return value


Score = Annotated[float, BeforeValidator(_not_boolean)]


def with_default(field: str, value: str) -> Callable[[object], object]:
    """Fill in the field that tells a union's members apart, which can have no default."""
    return lambda body: {field: value} | body if isinstance(body, dict) else body


def example(*values: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": list(values)})


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class ResponseModel(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
    )


class Page[Item](ResponseModel):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass it as `?cursor=` for the next page.")


class FaultRead(ResponseModel):
    line: int | None
    column: str | None
    message: str


class ProblemDetails(ResponseModel):
    """An RFC 9457 problem document."""

    model_config = example(
        {
            "type": "about:blank",
            "title": "Unprocessable Content",
            "status": 422,
            "detail": "Line 3, column 'target': 'abc' is not a finite number. Every row needs one.",
            "errors": [
                {
                    "line": 3,
                    "column": "target",
                    "message": "'abc' is not a finite number. Every row needs one.",
                }
            ],
        }
    )

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FaultRead] = []
