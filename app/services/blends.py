"""Asking for blends, and reading them."""

from sqlalchemy import select

from app.db.models import Blend
from app.errors import InvalidInputError, NotFoundError
from app.methods.probing.blends.method import BlendMethod
from app.queue import Lane
from app.schemas.blends import BlendRead, BlendReport, BlendSummary
from app.schemas.common import Page
from app.schemas.jobs import JobRead
from app.services import jobs
from app.services.backend import Scope
from app.services.evidence import pin, require_numeric_features
from app.services.paging import Order, Paging, page

_FORECASTS = Paging(300)


def enqueue(scope: Scope, method: BlendMethod) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    what, train_only = f"`{method.method}` blends", method.train_weight == 1
    inputs = pin(scope, catalog, what, method.metrics, weighs_scores=not train_only)
    if not method.uses_every_score:
        features = require_numeric_features(catalog)
        if not train_only and not any(
            each["file"]["feature"] in features for each in inputs["scored"]
        ):
            raise InvalidInputError(
                f"A `{method.method}` blend needs the public score of at least one feature probe."
                " Post some scores, or pass `train_weight: 1` to use the training rows alone."
            )
    elif method.train_weight == 0 and not inputs["scored"]:
        raise InvalidInputError("`train_weight: 0` uses the public scores alone. Post some first.")
    return jobs.enqueue(
        scope, catalog, kind="blend", lane=Lane.QUICK, options=method, inputs=inputs
    )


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
