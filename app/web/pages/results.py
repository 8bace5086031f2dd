from typing import get_args

from fastapi import Request, Response
from pydantic import BaseModel

from app.api.dependencies import PathId, TeamAccess
from app.competitions import suitability
from app.competitions.catalog import load_catalog
from app.core.paging import Paging
from app.ledger import submissions
from app.methods.probing.blends import BLEND_METHODS
from app.methods.recipes import RECIPES
from app.probing import blends
from app.training import models
from app.web.charts import probing, training
from app.web.rendering import ROWS_PER_PAGE, page_router, render_in

router = page_router()

_POINTS = Paging(300)
_BLEND_CHARTS = (probing.coefficients, probing.public_against_train, probing.shrinkage)
_MODEL_CHARTS = (training.subset_sizes, training.tuning, training.importances)


def _choices(kinds: tuple[type[BaseModel], ...], field: str) -> dict[str, str]:
    """Each one's name, with the first line of its description."""
    return {
        get_args(kind.model_fields[field].annotation)[0]: (kind.__doc__ or "").splitlines()[0]
        for kind in kinds
    }


@router.get("/blends")
def blends_page(request: Request, access: TeamAccess, cursor: str = "") -> Response:
    with access.read() as scope:
        names = suitability.suited(catalog := load_catalog(scope), suitability.BLENDS)
        suited = tuple(each for each in BLEND_METHODS if each.name() in names)
        return render_in(
            request,
            scope,
            "blends",
            page=blends.list_page(scope, Paging(ROWS_PER_PAGE, cursor), newest_first=True),
            methods=_choices(suited, "method"),
            objection=suitability.objection(catalog, suitability.BLENDS["posterior"]),
            forecasts=probing.forecasts(blends.own_forecasts(scope)),
        )


@router.get("/blends/{blend_id}")
def blend_page(request: Request, access: TeamAccess, blend_id: PathId) -> Response:
    with access.read() as scope:
        blend = blends.read(scope, blend_id)
        weights = sorted(blend.members.items(), key=lambda each: -abs(each[1]))[:ROWS_PER_PAGE]
        filters = submissions.Filters(ids=[int(key) for key, _ in weights])
        files = {
            str(each.id): submissions.view(scope, each)
            for each in (submissions.list_all(scope, filters) if weights else [])
        }
        return render_in(
            request,
            scope,
            "blend",
            blend=blend,
            members=[(key, weight, files.get(key)) for key, weight in weights],
            largest=sorted(blend.features, key=lambda each: -abs(each.coefficient))[:ROWS_PER_PAGE],
            charts=[chart(blend) for chart in _BLEND_CHARTS],
        )


@router.get("/models")
def models_page(request: Request, access: TeamAccess, cursor: str = "") -> Response:
    with access.read() as scope:
        validated = submissions.Filters(scored=True, team=scope.team.id, sort="-cv_score")
        catalog = load_catalog(scope)
        return render_in(
            request,
            scope,
            "models",
            page=models.list_page(scope, Paging(ROWS_PER_PAGE, cursor), newest_first=True),
            recipes=_choices(RECIPES, "recipe"),
            objection=suitability.objection(catalog, suitability.MODELS),
            has_tables={"train", "test"} <= catalog.tables.keys(),
            event_columns=list(catalog.table("events").info.types)
            if "events" in catalog.tables
            else [],
            agreement=training.validation_against_board(
                submissions.list_page(scope, validated, _POINTS).items
            ),
        )


@router.get("/models/{model_id}")
def model_page(request: Request, access: TeamAccess, model_id: PathId) -> Response:
    with access.read() as scope:
        model = models.read(scope, model_id)
        charts = [chart(model) for chart in _MODEL_CHARTS]
        return render_in(request, scope, "model", model=model, charts=charts)
