"""From a job's pinned tables and scores to what the methods take."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from app.competitions.catalog import Catalog
from app.ledger.files import FileRef, load_predictions
from app.ledger.vectors import as_vector
from app.methods.arrays import Floats
from app.methods.inference.data import Files
from app.methods.inference.design import Dataset
from app.methods.probing.knowledge import Knowledge, Scored
from app.probing.schemas.evidence import Caveats, Contradiction, Pinned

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
        metric=catalog.roles.metric,
        dataset=dataset_of(catalog),
        public_rows=catalog.public_rows or 0,
        score_decimals=pinned.score_decimals,
        scored=[
            Scored(each.score, each.decimals, each.rounding, each.file.feature)
            for each in pinned.scored
        ],
        files=files_of(catalog, [each.file for each in pinned.scored]),
    )


def caveats(pinned: Pinned, contradictions: Mapping[int, float]) -> Caveats:
    """The part of a result that reports the scores which a fit left out."""
    found = [
        Contradiction(
            submission=pinned.scored[at].file.id,
            public_score=pinned.scored[at].score,
            expected=expected,
        )
        for at, expected in contradictions.items()
    ]
    warnings = [
        f"The score {each.public_score} of submission {each.submission} contradicts the rest, which"
        f" imply {each.expected:.4g}. It was left out. Check it for a typo."
        for each in found
    ]
    return Caveats(contradictions=found, warnings=warnings)
