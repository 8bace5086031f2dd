"""Asking for blends, and reading them."""

from collections.abc import Sequence

from sqlalchemy import select

from app.competitions.suitability import BLENDS
from app.core.backend import Scope
from app.core.paging import Paging, page
from app.core.schemas import Page
from app.db.models import Blend, Submission
from app.errors import InvalidInputError, NotFoundError
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.ledger.outdated import Changes
from app.methods.probing.blends.method import BlendMethod
from app.probing.evidence import pin
from app.probing.schemas.blends import BLEND, BlendRead, BlendReport, BlendSummary

_FORECASTS = 100


def enqueue(scope: Scope, method: BlendMethod) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    train_only = method.train_weight == 1
    pinned = pin(scope, catalog, BLENDS[method.method], weighs_scores=not train_only)
    if not method.uses_every_score:
        features = catalog.feature_columns().train_names
        if not train_only and not any(each.file.feature in features for each in pinned.scored):
            raise InvalidInputError(
                f"A `{method.method}` blend needs the public score of at least one feature probe."
                " Post some scores, or pass `train_weight: 1` to use the training rows alone."
            )
    elif method.train_weight == 0 and not pinned.scored:
        raise InvalidInputError("`train_weight: 0` uses the public scores alone. Post some first.")
    return jobs.enqueue(scope, catalog, BLEND, method, pinned)


def list_page(scope: Scope, paging: Paging) -> Page[BlendSummary]:
    return page(scope.session, scope.visible(Blend), paging, BlendSummary.model_validate)


def of_submissions(scope: Scope, ids: Sequence[int]) -> dict[int, BlendSummary]:
    rows = scope.session.scalars(scope.visible(Blend).where(Blend.submission_id.in_(ids)))
    return {each.submission_id: BlendSummary.model_validate(each) for each in rows}


def own_forecasts(scope: Scope) -> list[BlendSummary]:
    """List the team's latest blends that have a forecast that still holds, the newest first."""
    query = (
        select(Blend, Submission)
        .join(Submission)
        .where(scope.own(Blend), Blend.forecast.is_not(None))
    )
    rows, changes = (
        scope.session.execute(query.order_by(Blend.id.desc()).limit(_FORECASTS)),
        Changes(scope),
    )
    return [
        BlendSummary.model_validate(blend) for blend, file in rows.all() if not changes.behind(file)
    ]


def read(scope: Scope, blend_id: int) -> BlendRead:
    blend = scope.session.scalar(scope.visible(Blend).where(Blend.id == blend_id))
    if blend is None:
        raise NotFoundError(f"Your team has no blend {blend_id} in this competition.")
    report = BlendReport.model_validate(blend.report)
    return BlendRead(
        **dict(BlendSummary.model_validate(blend)),
        **dict(report),
        coefficients={each.feature: each.coefficient for each in report.features},
    )
