"""What a kind of job declares, for the API, the worker and the clean-up alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, TypeAdapter

from app.core.queue import Lane
from app.tables.stored import TableName


class Inputs(BaseModel, frozen=True):
    """What a job pins when it is enqueued, beside its tables. It is stored as JSON.

    A job that waits through an upgrade is read by the new code, so a new field needs a default.
    """

    def stored_files(self) -> Iterable[str]:
        """The digests of the files that the job reads. They are kept until it has ended."""
        return ()


class NoOptions(BaseModel):
    pass


USUAL_TABLES: tuple[TableName, ...] = ("train", "test", "sample_submission")


@dataclass(frozen=True)
class JobKind[OptionsT: BaseModel, InputsT: Inputs, ResultT: BaseModel]:
    name: str
    options: type[OptionsT]
    inputs: type[InputsT]
    result: type[ResultT]
    lane: Lane = Lane.QUICK
    tables: tuple[TableName, ...] = USUAL_TABLES
    """Those whose files it reads."""

    @cached_property
    def _options(self) -> TypeAdapter[OptionsT]:
        return TypeAdapter(self.options)

    def read_options(self, stored: dict[str, Any]) -> OptionsT:
        return self._options.validate_python(stored)
