"""From a job's pinned tables and scores to what the methods take."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from app.db.base import Json
from app.methods.arrays import Floats
from app.methods.inference.design import Dataset
from app.methods.inference.problem import Files
from app.methods.probing.knowledge import Knowledge, Scored
from app.services.catalog import Catalog
from app.services.evidence import Pinned
from app.services.probabilities import as_vector
from app.services.submission_files import FileRef, load_predictions

_LINEAR_ORIGINS = ("probe", "blend")


def dataset_of(catalog: Catalog) -> Dataset:
    columns, train, test = catalog.feature_columns(), catalog.table("train"), catalog.table("test")

    def numbers(names: Sequence[str]) -> tuple[Floats, Floats]:
        return train.matrix([columns.train_names[name] for name in names]), test.matrix(names)

    def categories() -> Iterator[tuple[str, pl.Series, pl.Series]]:
        for name, train_name in columns.text.items():
            yield name, train.text(train_name), test.text(name)

    return Dataset(train.truth(), test.info.rows, list(columns.train_names), numbers, categories)


def files_of(catalog: Catalog, files: Sequence[FileRef]) -> Files:
    return Files(
        load=lambda: (as_vector(catalog, each) for each in load_predictions(catalog, files)),
        foreign=[file.origin not in _LINEAR_ORIGINS for file in files],
    )


def knowledge_of(catalog: Catalog, pinned: Pinned) -> Knowledge:
    return Knowledge(
        metric=catalog.task.metric.name,
        dataset=dataset_of(catalog),
        public_rows=catalog.public_rows or 0,
        score_decimals=pinned.score_decimals,
        scored=[
            Scored(each.score, each.decimals, each.rounding, each.file.feature)
            for each in pinned.scored
        ],
        files=files_of(catalog, [each.file for each in pinned.scored]),
    )


def doubts(pinned: Pinned, contradictions: Mapping[int, float]) -> Json:
    """The part of a result that reports the scores which a fit left out."""
    found = [
        {
            "submission": pinned.scored[at].file.id,
            "public_score": pinned.scored[at].score,
            "expected": expected,
        }
        for at, expected in contradictions.items()
    ]
    warning = (
        "The score {public_score} of submission {submission} contradicts the rest, which imply"
        " {expected:.4g}. It was left out. Check it for a typo."
    )
    return {"contradictions": found, "warnings": [warning.format(**each) for each in found]}
