"""Recording the scores that an outside leaderboard gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.competitions.catalog import Catalog, load_catalog, metric_of
from app.core.backend import Access, Scope
from app.db.models import HistoryItem, Submission
from app.errors import MAX_FAULTS, ConflictError, Fault, refuse
from app.ledger import submissions
from app.ledger.files import feature_probes, feature_recipe
from app.probing import probes
from app.scores.schemas import ScoresRecorded
from app.tables.scores import HistoryRow, ScoreFile, ScoreRow

CORRECTED = "corrected"


@dataclass(frozen=True)
class NamedFeatures:
    catalog: Catalog
    features: dict[str, str]
    """The test table's name for each feature that the rows name."""
    digests: dict[str, str]
    """Those of the probes that did not exist when the rows were checked."""


def require_external(scope: Scope) -> None:
    if scope.competition.hosted:
        raise ConflictError("This competition is hosted and scores files itself. Submit the file.")


def boards_of(row: ScoreRow | HistoryRow | HistoryItem) -> dict[str, float]:
    given = {"public": row.public_score, "private": row.private_score}
    return {board: score for board, score in given.items() if score is not None}


def require_possible(scope: Scope, rows: Sequence[ScoreRow | HistoryRow | HistoryItem]) -> None:
    metric = metric_of(scope.competition)
    faults = [
        Fault(
            f"{score:g} is impossible: {metric.name} is {metric.range_in_words}.",
            getattr(row, "line", None),
            f"{board}_score",
        )
        for row in rows
        for board, score in boards_of(row).items()
        if not metric.can_produce(score)
    ]
    if faults:
        raise refuse(*faults[:MAX_FAULTS])


def find_features(access: Access, rows: Sequence[ScoreRow]) -> NamedFeatures | None:
    """The work that needs no write lock."""
    if not (named := [(row.feature, row.line) for row in rows if row.feature]):
        return None
    with access.read() as scope:
        require_external(scope)
        catalog = load_catalog(scope)
        found = probes.find_features(catalog, named)
        new = set(found) - probes.probed(scope, set(found)).keys()
    features = {name: feature for (name, _), feature in zip(named, found, strict=True)}
    return NamedFeatures(catalog, features, _digests(catalog, new))


def _digests(catalog: Catalog, features: set[str]) -> dict[str, str]:
    if not features:
        return {}
    names, recipe = list(features), feature_recipe(catalog)
    files = feature_probes(catalog, [(name, recipe) for name in names])
    return {name: file.digest() for name, file in zip(names, files, strict=True)}


def record(
    scope: Scope, file: ScoreFile, named: NamedFeatures | None, *, replace: bool
) -> ScoresRecorded:
    rows = file.scores
    require_external(scope)
    require_possible(scope, rows)
    by_feature, unasked = _probes_for(scope, named, rows) if named else ({}, set())
    by_id = submissions.own_by_id(scope, [row.submission for row in rows if row.submission])
    outcome, seen = ScoresRecorded(unscored=file.unscored), dict[tuple[int, str], float]()
    newly_scored = []
    for row in rows:
        submission = by_feature[row.feature] if row.feature else by_id.get(row.submission or 0)
        if submission is None:
            raise submissions.no_such_submission(row.submission or 0)
        for board, score in boards_of(row).items():
            if seen.setdefault((submission.id, board), score) != score:
                message = f"{submission.description} has two {board} scores here. Keep one."
                raise refuse(Fault(message, row.line))
        if submission.public_score is None and submission.feature not in unasked:
            newly_scored.append(submission)
        if apply(scope, submission, boards_of(row), replace=replace):
            outcome.recorded += 1
        else:
            outcome.unchanged += 1
    # More scores than a day allows, and those of probes that were never handed out, are old ones.
    if len(newly_scored) <= (scope.competition.daily_limit or len(rows)):
        for submission in newly_scored:
            submission.submitted_at = submission.submitted_at or scope.moment
    return outcome


def _probes_for(
    scope: Scope, named: NamedFeatures, rows: Sequence[ScoreRow]
) -> tuple[dict[str, Submission], set[str]]:
    """A score for a feature makes its probe if there is none. Also give the features of those."""
    catalog = named.catalog
    known = probes.probed(scope, set(named.features.values()))
    given = {named.features[row.feature]: row.public_score for row in rows if row.feature}
    # A score that is sent again must not go to the probe of a column that has changed since.
    for feature, former in probes.of_former_columns(scope):
        if feature in given and (feature not in known or former.public_score == given[feature]):
            known[feature] = former
    new = [feature for feature in dict.fromkeys(named.features.values()) if feature not in known]
    if new:
        digests = named.digests | _digests(catalog, set(new) - named.digests.keys())
        in_order = {feature: digests[feature] for feature in new}
        known |= probes.add_probes(
            scope, in_order, feature_recipe(catalog), tables=catalog.versions
        )
    return {name: known[feature] for name, feature in named.features.items()}, set(new)


def apply(
    scope: Scope, submission: Submission, scores: Mapping[str, float], *, replace: bool
) -> bool:
    """Set the scores, by board, and say whether any changed."""
    if not replace:
        require_no_other(submission, scores)
    changed = [
        submissions.set_score(scope, submission, *each, CORRECTED) for each in scores.items()
    ]
    return any(changed)


def require_no_other(submission: Submission, scores: Mapping[str, float]) -> None:
    for board, score in scores.items():
        if (old := getattr(submission, f"{board}_score")) not in (None, score):
            raise ConflictError(
                f"Submission {submission.id} ({submission.description}) has the {board}"
                f" score {old}, not {score}. Pass `?replace=true` to correct it."
            )
