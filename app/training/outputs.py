"""Files that jobs make, other than submissions: predictions of new rows, and event features."""

import io
from pathlib import Path
from typing import Literal

import polars as pl

from app.core.backend import Scope
from app.db.models import Output
from app.errors import NotFoundError
from app.storage import StagedFile

Kind = Literal["predictions", "event_features"]


def add(scope: Scope, kind: Kind, file: StagedFile, cache_key: str | None = None) -> Output:
    """Predictions are kept as CSV, and event features as Parquet."""
    scope.folder.keep(file)
    output = Output(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        kind=kind,
        digest=file.digest,
        cache_key=cache_key,
    )
    scope.session.add(output)
    scope.session.flush()
    return output


def cached(scope: Scope, cache_key: str) -> Output | None:
    query = scope.visible(Output).where(scope.own(Output), Output.cache_key == cache_key)
    return scope.session.scalar(query.limit(1))


def path_of(scope: Scope, output: Output) -> str:
    return f"/v1/competitions/{scope.competition.slug}/outputs/{output.id}/file"


def find(scope: Scope, output_id: int) -> tuple[str, Path]:
    """Its kind and its file."""
    output = scope.session.scalar(scope.visible(Output).where(Output.id == output_id))
    if output is None:
        raise NotFoundError(f"Your team has no output {output_id} in this competition.")
    return output.kind, scope.folder.fetch(output.digest)


def as_csv(path: Path) -> bytes:
    file = io.BytesIO()
    pl.read_parquet(path, glob=False).write_csv(file)
    return file.getvalue()
