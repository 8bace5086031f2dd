"""Class shares from constant files, and moving a file to them."""

import numpy as np

from app.competitions.catalog import Catalog, load_catalog
from app.competitions.suitability import PROBED_SHARES, require
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import ConflictError, InvalidInputError, quote_some
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.ledger import submissions
from app.ledger.files import FileRef
from app.methods.probing.class_shares import solve_shares
from app.methods.recipes.options import WantedShares
from app.methods.scoring.display import score_interval
from app.methods.scoring.log_loss import CLIP
from app.probing import share_windows
from app.probing.evidence import measured_score
from app.probing.schemas.inference import ADJUSTMENT, Adjustment, AdjustmentInputs, PriorsRead
from app.tables.labels import match_columns


def read(scope: Scope, time_column: str | None) -> PriorsRead:
    priors = _probed(scope)
    priors.windows = share_windows.windows(load_catalog(scope), time_column, priors.shares)
    priors.nearest_window = min(priors.windows, key=lambda each: each.distance, default=None)
    return priors


def _probed(scope: Scope) -> PriorsRead:
    catalog = load_catalog(scope)
    require(catalog, PROBED_SHARES)
    classes, rows, intervals, used, unscored = catalog.task_type.classes, [], [], [], []
    query = submissions.live(scope, own=True).where(Submission.recipe.is_not(None))
    for submission in scope.session.scalars(query.order_by(Submission.id)):
        constant = (submission.recipe or {}).get("constant", {})
        columns = match_columns(classes, list(constant))
        if len(columns) < len(classes):
            continue
        if score := measured_score(submission):
            rows.append([constant[columns[name]] for name in classes])
            intervals.append(score_interval(score.score, score.decimals, score.rounding))
            used.append(submission.id)
        elif not submission.held_back:
            unscored.append(submission.id)

    probes = np.reshape(rows, (-1, len(classes)))
    probes = np.maximum(probes / probes.sum(axis=1, keepdims=True), CLIP)
    solved = solve_shares(probes, *np.reshape(intervals, (-1, 2)).T)
    if solved is None:
        step = (
            f"Submit the files {quote_some(unscored)}"
            if unscored
            else "Ask for `constant` probes, submit them"
        )
        raise ConflictError(
            f"The shares of {len(classes)} classes need the scores of {len(classes) - 1} different"
            f" constant files, and {len(used)} so far do not fix them. {step}, and post the scores."
        )
    if not solved.consistent:
        raise ConflictError(
            f"No class shares give the scores of {quote_some(used)}. Check them for a typo."
        )
    return PriorsRead(
        shares=dict(zip(classes, solved.shares, strict=True)), error=solved.error, submissions=used
    )


def settle(
    scope: Scope, catalog: Catalog, wanted: WantedShares, time_column: str | None, field: str
) -> tuple[dict[str, float], list[int]]:
    """The shares in the order of the classes, and the probes that they came from."""
    probes: list[int] = []
    if wanted == "probed":
        probed = _probed(scope)
        wanted, probes = probed.shares, probed.submissions
    elif wanted == "recent":
        wanted = share_windows.recent_shares(catalog, time_column)
    return dict(
        zip(catalog.task_type.classes, _in_order(catalog, wanted, field), strict=True)
    ), probes


def enqueue_adjustment(scope: Scope, submission_id: int, request: Adjustment) -> JobRead:
    submission = submissions.find(scope, submission_id, own=True)
    catalog = jobs.catalog_for_job(scope)
    require(catalog, PROBED_SHARES)
    shares, probes = settle(
        scope, catalog, request.shares or "probed", request.time_column, "shares"
    )
    source = request.source_shares and _in_order(catalog, request.source_shares, "source_shares")
    if source and min(source) == 0:
        raise InvalidInputError("`source_shares` must all be above zero.")
    inputs = AdjustmentInputs(
        file=FileRef.model_validate(submission),
        shares=list(shares.values()),
        source=source or None,
        probes=probes,
    )
    return jobs.enqueue(scope, catalog, ADJUSTMENT, request, inputs)


def _in_order(catalog: Catalog, shares: dict[str, float], field: str) -> list[float]:
    classes = catalog.task_type.classes
    names = match_columns(classes, list(shares))
    if not len(names) == len(classes) == len(shares) or not (total := sum(shares.values())):
        raise InvalidInputError(
            f"`{field}` needs a share for each of {quote_some(classes)}, and no others."
        )
    return [shares[names[name]] / total for name in classes]
