"""From a submission's row to its predictions, its file and its file's name."""

import re
import secrets
from collections.abc import Iterator, Sequence
from itertools import groupby

from app.db.models import Submission
from app.methods.probing.features import filled
from app.services.backend import Scope
from app.services.catalog import Catalog, load_catalog
from app.tables.predictions import Predictions

TOKEN = re.compile(r"ll[0-9a-f]{12}")
_CELLS_PER_READ = 2_000_000


def new_file_token() -> str:
    return f"ll{secrets.token_hex(6)}"


def file_name(submission: Submission) -> str:
    """Safe in a header, a zip and a shell, whatever the feature is called."""
    feature = re.sub(r"[^A-Za-z0-9_]+", "_", submission.feature or "").strip("_")[:40]
    return "-".join(filter(None, [submission.origin, feature, submission.token])) + ".csv"


def feature_probes(catalog: Catalog, features: Sequence[str]) -> Iterator[Predictions]:
    test = catalog.table("test")
    batch = max(_CELLS_PER_READ // test.info.rows, 1)
    for start in range(0, len(features), batch):
        for column in test.matrix(features[start : start + batch]).T:
            yield Predictions.single(filled(column))


def load_predictions(catalog: Catalog, submissions: Sequence[Submission]) -> Iterator[Predictions]:
    features = [submission.feature for submission in submissions if submission.feature]
    probes = feature_probes(catalog, features)
    for submission in submissions:
        yield (
            next(probes)
            if submission.feature
            else Predictions.load(catalog.folder / submission.digest)
        )


def render_files(scope: Scope, submissions: Sequence[Submission]) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content, made only as it is asked for, after the session has closed.

    A file takes its shape from the tables as they were when it was made, so it never changes.
    """
    runs = [
        (load_catalog(scope, versions), list(run))
        for versions, run in groupby(submissions, key=lambda submission: submission.tables)
    ]

    def render() -> Iterator[tuple[str, bytes]]:
        for catalog, run in runs:
            template = catalog.template()
            for submission, predictions in zip(run, load_predictions(catalog, run), strict=True):
                yield file_name(submission), template.render(predictions)

    return render()
