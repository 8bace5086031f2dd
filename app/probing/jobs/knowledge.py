"""From a job's pinned tables and scores to what the methods take."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from app.competitions.catalog import Catalog
from app.competitions.feature_tables import common_features
from app.competitions.rows import labelled_rows, settle_validation
from app.ledger.files import FileRef, load_predictions
from app.ledger.vectors import as_outputs, as_vector
from app.methods.inference.data import Files, Member
from app.methods.inference.dataset import Dataset
from app.methods.inference.timeline import Timeline
from app.methods.probing.knowledge import Knowledge, Scored
from app.methods.recipes.options import FoldOptions
from app.probing.schemas.evidence import Pinned, PinnedMember
from app.tables.predictions import Predictions

_FROM_THE_BOARD = ("probe", "blend")


def dataset_of(catalog: Catalog) -> Dataset:
    rows = labelled_rows(catalog, settle_validation(catalog, FoldOptions()), pl.DataFrame())
    targets = (
        rows[0].targets if len(rows) == 1 else np.column_stack([each.targets for each in rows])
    )
    return replace(_unlabelled(catalog), targets=targets, groups=rows[0].groups)


def timeline_of(catalog: Catalog) -> Timeline | None:
    return _unlabelled(catalog).timeline


def _unlabelled(catalog: Catalog) -> Dataset:
    train, test = common_features(catalog)
    return Dataset(np.zeros(train.table.info.rows), test.table.info.rows, test.kinds, train, test)


def files_of(catalog: Catalog, files: Sequence[FileRef]) -> Files:
    return Files(
        load=lambda: (as_vector(catalog, each) for each in load_predictions(catalog, files)),
        foreign=[file.origin not in _FROM_THE_BOARD for file in files],
    )


def knowledge_of(catalog: Catalog, pinned: Pinned) -> Knowledge:
    """Gather the tables and the scores. Only the posterior needs the members too."""
    places = {each.file.digest: at for at, each in enumerate(pinned.scored)}
    return Knowledge(
        tasks=[each.task for each in catalog.task_types],
        dataset=dataset_of(catalog),
        public_rows=catalog.public_rows or 0,
        score_decimals=pinned.score_decimals,
        scored=[
            Scored(
                each.score,
                each.decimals,
                each.rounding,
                each.file.feature,
                places.get(twin_of(each.file) or ""),
            )
            for each in pinned.scored
        ],
        files=files_of(catalog, [each.file for each in pinned.scored]),
        public_order=catalog.public_order(),
    )


def twin_of(file: FileRef) -> str | None:
    """For a probe of the board's split, the digest of the file that it copies."""
    return (file.recipe or {}).get("twin")


def members_of(catalog: Catalog, pinned: Pinned) -> list[Member]:
    places = {each.file.digest: at for at, each in enumerate(pinned.scored)}
    files = load_predictions(catalog, [each.file for each in pinned.members], probabilities=True)

    def member(own: PinnedMember, file: Predictions) -> Member:
        recipe, held_out = own.file.recipe or {}, load_out_of_fold(catalog, own)
        # What is learnt from the training rows holds only if they are in the same form.
        if held_out and file.has_probabilities != held_out.has_probabilities:
            held_out = None if file.has_probabilities else held_out.without_probabilities()
        return Member(
            key=own.file.id,
            test=as_outputs(catalog, file),
            out_of_fold=as_outputs(catalog, held_out) if held_out else None,
            scored_at=places.get(own.file.digest),
            baseline=recipe.get("learner") if held_out and not own.is_outdated else None,
            uncertainty=recipe.get("uncertainty", 0),
            follows_board=own.file.origin in (*_FROM_THE_BOARD, "adjustment") or "quiz" in recipe,
        )

    return list(map(member, pinned.members, files, strict=True))


def load_out_of_fold(catalog: Catalog, member: PinnedMember) -> Predictions | None:
    if member.out_of_fold is None:
        return None
    return Predictions.load([catalog.folder.fetch(member.out_of_fold)])[0]
