"""Setting files' out-of-fold predictions beside their public scores, under any metric."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.competitions.catalog import Catalog
from app.competitions.truth import TrueRows, for_metric
from app.errors import InvalidInputError
from app.ledger.files import FileRef
from app.ledger.out_of_fold import predicted_rows
from app.methods.inference.intervals import Forecasts
from app.methods.inference.validation import Looks, forecast_from_validation
from app.methods.scoring.display import score_interval
from app.probing.jobs.knowledge import load_out_of_fold, timeline_of
from app.probing.schemas.evidence import Pinned

_SAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class ValidationEvidence:
    catalog: Catalog
    looks: dict[str, Looks]
    """By each file's digest."""
    rows: int

    @classmethod
    def of(cls, catalog: Catalog, pinned: Pinned) -> Self:
        """Only scores of the same rows can be compared, so it takes those that most files have."""
        train, task_types = catalog.table("train"), catalog.task_types
        files = {
            each.file.digest: held_out
            for each in pinned.members
            if (held_out := load_out_of_fold(catalog, each))
        }
        ((commonest, _),) = Counter(
            predicted_rows(each).tobytes() for each in files.values()
        ).most_common(1)
        rows = np.flatnonzero(np.frombuffer(commonest, dtype=bool))
        some = np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLED_ROWS])
        whole, sample = (
            TrueRows.of(train, type(task_types[0]), each, each) for each in (rows, some)
        )
        public = {
            each.file.digest: score_interval(each.score, each.decimals, each.rounding)
            for each in pinned.scored
        }
        looks = {digest: Looks(None, None, score) for digest, score in public.items()}
        for digest, file in files.items():
            if predicted_rows(file)[rows].all():
                predictions = for_metric(task_types, file, train)
                if not (evaluation := sample.evaluate(task_types, predictions)).is_defined:
                    raise InvalidInputError("The out-of-fold predictions' rows have no score.")
                values = evaluation.pseudo_values()
                influences = (values - values.mean()) * np.sqrt(len(some)) / len(values)
                score = whole.evaluate(task_types, predictions).score()
                looks[digest] = Looks(score, influences, public.get(digest))
        return cls(catalog, looks, len(rows))

    def knows(self, file: FileRef) -> bool:
        return file.digest in self.looks

    def forecast(self, files: Sequence[FileRef]) -> Forecasts:
        catalog, public_rows = self.catalog, self.catalog.public_rows or 1
        timeline, test_rows = timeline_of(catalog), catalog.table("test").info.rows
        found = forecast_from_validation(
            catalog.roles.metric,
            list(self.looks.values()),
            (self.rows, public_rows, test_rows - public_rows or test_rows),
            is_later=timeline is not None and timeline.is_later,
        )
        places = {digest: at for at, digest in enumerate(self.looks)}
        return found.of_some([places[each.digest] for each in files])
