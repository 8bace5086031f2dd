"""Asking for blends, and reading them."""

from app.db.models import Blend
from app.errors import InvalidInputError, NotFoundError
from app.methods.probing.blends.method import BlendMethod
from app.queue import Lane
from app.schemas.blends import BlendRead, BlendReport, BlendSummary
from app.schemas.common import Page
from app.schemas.jobs import JobRead
from app.services import jobs, probes
from app.services.backend import Scope
from app.services.catalog import load_catalog
from app.services.paging import Paging, page


def enqueue(scope: Scope, method: BlendMethod) -> JobRead:
    catalog = load_catalog(scope)
    jobs.require_allowed(scope, catalog)
    probes.require_auc(catalog, f"`{method.method}` blends")
    catalog.table("train")
    features = catalog.feature_columns().train_names
    if not features:
        raise InvalidInputError("There is nothing to blend: no numeric column is in both tables.")
    scored = [
        {"submission": probe.id, "feature": feature, "score": probe.public_score}
        for feature, probe in probes.probed(scope).items()
        if feature in features and probe.public_score is not None and not probe.held_back
    ]
    if method.train_weight != 1:
        if not scored:
            raise InvalidInputError(
                f"A `{method.method}` blend needs the public score of at least one feature probe."
                " Post some scores, or pass `train_weight: 1` to use the training rows alone."
            )
        if catalog.public_rows is None:
            raise InvalidInputError(
                "Weighing public scores needs the number of public rows."
                " Set the competition's `public_fraction`."
            )
    return jobs.enqueue(
        scope, catalog, kind="blend", lane=Lane.QUICK, options=method, inputs={"scored": scored}
    )


def list_page(scope: Scope, paging: Paging) -> Page[BlendSummary]:
    return page(scope.session, scope.visible(Blend), paging, BlendSummary.model_validate)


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
