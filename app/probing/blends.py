"""Asking for blends, and reading them."""

from sqlalchemy import select

from app.competitions.suitability import BLENDS
from app.core.backend import Scope
from app.core.paging import Order, Paging, page
from app.core.schemas import Page
from app.db.models import Blend
from app.errors import InvalidInputError, NotFoundError
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.methods.probing.blends.method import BlendMethod
from app.probing.evidence import pin
from app.probing.schemas.blends import BLEND, BlendRead, BlendReport, BlendSummary

_FORECASTS = Paging(300)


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


def list_page(scope: Scope, paging: Paging, *, newest_first: bool = False) -> Page[BlendSummary]:
    query = scope.visible(Blend)
    return page(
        scope.session, query, paging, BlendSummary.model_validate, Order(descending=newest_first)
    )


def own_forecasts(scope: Scope) -> list[BlendSummary]:
    """The team's latest blends that have a forecast, the newest first."""
    query = select(Blend).where(scope.own(Blend), Blend.forecast.is_not(None))
    return page(
        scope.session, query, _FORECASTS, BlendSummary.model_validate, Order(descending=True)
    ).items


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
