from collections import Counter
from typing import get_args

from fastapi import Request, Response
from pydantic import BaseModel

from app.api.dependencies import PathId, TeamAccess
from app.api.routing import attachment
from app.competitions import suitability
from app.competitions.catalog import load_catalog
from app.competitions.extra_rows import EXTRA
from app.core.backend import Scope
from app.core.schemas import Page
from app.ledger import submissions, tracking
from app.ledger.schemas import Origin, SubmissionRead
from app.methods.probing.blends import BLEND_METHODS
from app.methods.recipes import RECIPES
from app.probing import blends
from app.probing.schemas.blends import FeatureReport
from app.tables.exports import spreadsheet_csv
from app.training import models
from app.training.schemas.models import MemberReport
from app.web.charts import probing, training
from app.web.pages.listing import ROWS_PER_PAGE, Listed, Listing
from app.web.rendering import page_router, render_in

router = page_router()

_BLEND_CHARTS = (probing.coefficients, probing.public_against_train, probing.shrinkage)
_MODEL_CHARTS = (training.subset_sizes, training.tuning, training.importances)


def _choices(kinds: tuple[type[BaseModel], ...], field: str) -> dict[str, str]:
    """Each one's name, with the first line of its description."""
    return {
        get_args(kind.model_fields[field].annotation)[0]: (kind.__doc__ or "").splitlines()[0]
        for kind in kinds
    }


def _files(scope: Scope, origin: Origin, listing: Listing) -> Page[SubmissionRead]:
    filters = submissions.Filters(origin, team=listing.team, sort="-id", search=listing.search)
    return submissions.list_page(scope, filters, listing.paging)


def _numbered(members: list[MemberReport]) -> list[tuple[str, MemberReport]]:
    """Tell apart the members of one kind, and put the heaviest first."""
    totals, seen, named = Counter(each.name for each in members), Counter[str](), []
    for each in members:
        seen[each.name] += 1
        named.append(
            (f"{each.name} {seen[each.name]}" if totals[each.name] > 1 else each.name, each)
        )
    return sorted(named, key=lambda pair: -pair[1].weight)


@router.get("/blends")
def blends_page(request: Request, access: TeamAccess, listing: Listed) -> Response:
    with access.read() as scope:
        names = suitability.suited(catalog := load_catalog(scope), suitability.BLENDS)
        suited = tuple(each for each in BLEND_METHODS if each.name() in names)
        return render_in(
            request,
            scope,
            "blends",
            page=(page := _files(scope, "blend", listing)),
            blends=blends.of_submissions(scope, [each.id for each in page.items]),
            methods=_choices(suited, "method"),
            objection=suitability.objection(catalog, suitability.BLENDS["posterior"]),
            forecasts=probing.forecasts(blends.own_forecasts(scope)),
        )


@router.get("/blends/{blend_id}")
def blend_page(request: Request, access: TeamAccess, blend_id: PathId) -> Response:
    with access.read() as scope:
        blend = blends.read(scope, blend_id)
        weights = sorted(blend.members.items(), key=lambda each: -abs(each[1]))[:ROWS_PER_PAGE]
        return render_in(
            request,
            scope,
            "blend",
            blend=blend,
            members=weights,
            files=submissions.by_id(scope, [blend.submission, *(int(key) for key, _ in weights)]),
            largest=sorted(blend.features, key=lambda each: -abs(each.coefficient))[:ROWS_PER_PAGE],
            charts=[chart(blend) for chart in _BLEND_CHARTS],
        )


@router.get("/blends/{blend_id}/features.csv")
def blend_features(access: TeamAccess, blend_id: PathId) -> Response:
    with access.read() as scope:
        features = sorted(
            blends.read(scope, blend_id).features, key=lambda each: -abs(each.coefficient)
        )
    rows = (list(each.model_dump().values()) for each in features)
    content = spreadsheet_csv(list(FeatureReport.model_fields), rows)
    return Response(content, media_type="text/csv", headers=attachment("features.csv"))


@router.get("/models")
def models_page(request: Request, access: TeamAccess, listing: Listed) -> Response:
    with access.read() as scope:
        catalog = load_catalog(scope)
        return render_in(
            request,
            scope,
            "models",
            page=(page := _files(scope, "model", listing)),
            models=models.of_submissions(scope, [each.id for each in page.items]),
            has_extra_rows=EXTRA in catalog.tables,
            recipes=_choices(RECIPES, "recipe"),
            objection=suitability.objection(catalog, suitability.MODELS),
            has_tables={"train", "test"} <= catalog.tables.keys(),
            event_columns=list(catalog.table("events").info.types)
            if "events" in catalog.tables
            else [],
            agreement=training.validation_against_board(tracking.read(scope)),
        )


@router.get("/models/{model_id}")
def model_page(request: Request, access: TeamAccess, model_id: PathId) -> Response:
    with access.read() as scope:
        model = models.read(scope, model_id)
        charts = [chart(model) for chart in _MODEL_CHARTS]
        return render_in(
            request,
            scope,
            "model",
            model=model,
            charts=charts,
            members=_numbered(model.members or []),
            files=submissions.by_id(scope, [model.submission]),
        )
