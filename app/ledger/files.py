"""From a submission's row to its predictions, its file and its file's name."""

import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

import polars as pl
from pydantic import BaseModel

from app.competitions.catalog import Catalog, load_catalog
from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Submission
from app.errors import ConflictError
from app.ledger.schemas import Shape
from app.ledger.vectors import from_vector
from app.methods.probing.probe_files import ProbeScale, feature_probe
from app.tables.predictions import Predictions

TOKEN = re.compile(r"ll[0-9a-f]{12}")
_CELLS_PER_READ = 2_000_000


def new_file_token() -> str:
    return f"ll{secrets.token_hex(6)}"


def file_name(submission: Submission) -> str:
    """Safe in a header, a zip and a shell, whatever the feature is called."""
    feature = re.sub(r"[^A-Za-z0-9_]+", "_", submission.feature or "").strip("_")[:40]
    return "-".join(filter(None, [submission.origin, feature, submission.token])) + ".csv"


class FileRef(BaseModel, frozen=True, from_attributes=True):
    """Enough of a submission to load its predictions. A job pins these."""

    id: int
    origin: str
    digest: str
    feature: str | None
    recipe: Json | None
    probabilities: str | None = None

    def stored_files(self) -> list[str]:
        return [] if self.feature else [self.digest, self.probabilities or self.digest]


def feature_recipe(catalog: Catalog) -> Json:
    """It is kept with the probe, so that a new training table does not change the file."""
    metric = catalog.roles.metric
    scale = (
        None
        if catalog.task_type.task.judges_order
        else ProbeScale.under(metric, catalog.table("train").truth())
    )
    return {"kind": "feature", "scale": scale and asdict(scale)}


def feature_probes(
    catalog: Catalog, probes: Sequence[tuple[str, Json | None]]
) -> Iterator[Predictions]:
    """Compute probes' predictions from their features and recipes."""
    test = catalog.table("test")
    for some in _batches(catalog, probes):
        features, recipes = zip(*some, strict=True)
        for column, recipe in zip(test.matrix(features).T, recipes, strict=True):
            scale = ProbeScale(**recipe["scale"]) if recipe["scale"] else None
            yield from_vector(catalog, feature_probe(column, scale))


def load_predictions(
    catalog: Catalog, files: Sequence[Submission | FileRef], *, probabilities: bool = False
) -> Iterator[Predictions]:
    """Load each file in turn, if asked with any probabilities that were kept behind its labels."""
    probes = feature_probes(
        catalog, [(file.feature, file.recipe) for file in files if file.feature]
    )
    for some in _batches(catalog, files):
        stored = iter(
            Predictions.load(
                [
                    catalog.folder.fetch((probabilities and file.probabilities) or file.digest)
                    for file in some
                    if not file.feature
                ]
            )
        )
        yield from (next(probes if file.feature else stored) for file in some)


def _batches[Item](catalog: Catalog, files: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Reading many at once is quicker, and reading all at once could take any amount of memory."""
    cells = catalog.table("test").info.rows * catalog.format.width
    size = max(_CELLS_PER_READ // cells, 1)
    return (files[start : start + size] for start in range(0, len(files), size))


def render_files(
    scope: Scope,
    submissions: Sequence[Submission],
    *,
    probabilities: bool = False,
    shape: Shape = "original",
) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content, made only as it is asked for, after the session has closed.

    The original shape is from the tables as they were when the file was made, so it never changes.
    """
    today = load_catalog(scope).versions if shape == "current" else {}
    sample = {name: today[name] for name in today.keys() & {"sample_submission"}}
    runs = [
        (load_catalog(scope, versions), list(run))
        for versions, run in groupby(submissions, key=lambda submission: submission.tables | sample)
    ]

    def render() -> Iterator[tuple[str, bytes]]:
        for catalog, run in runs:
            template = catalog.template()
            for submission, predictions in zip(
                run, load_predictions(catalog, run, probabilities=probabilities), strict=True
            ):
                yield (
                    file_name(submission),
                    template.render(
                        _reshaped(catalog, submission, predictions), probabilities=probabilities
                    ),
                )

    return render()


def _reshaped(catalog: Catalog, submission: Submission, predictions: Predictions) -> Predictions:
    """Give a file the columns of a sample that came after it, such as one for each class."""
    if catalog.versions == submission.tables:
        return predictions
    task_types, parts = catalog.task_types, []
    for task_type, own in zip(task_types, predictions.split(len(task_types)), strict=True):
        if (own.scored.dtypes[0] == pl.String) != task_type.holds_text:
            raise ConflictError(
                f"Submission {submission.id} holds other predictions than the sample does. Upload"
                " it again."
            )
        parts.append(task_type.with_its_columns(own))
    return Predictions.join(parts)
