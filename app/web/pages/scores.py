"""The pages of the daily round: probes, and the scores that come back."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from fastapi import Request, Response

from app.api.dependencies import TeamAccess
from app.competitions import suitability
from app.competitions.catalog import load_catalog
from app.core.backend import Scope
from app.core.paging import Paging
from app.core.schemas import Page
from app.errors import ConflictError
from app.ledger import submissions
from app.overview import service as overview
from app.probing import class_shares, probes
from app.scores import history, imports
from app.scores import service as scores
from app.scores.schemas import HistoryItemRead
from app.web.pages.listing import Listed
from app.web.rendering import page_router, render_in

router = page_router()

_WAITING_SHOWN = 100
_LATEST = Paging(10, number=1)


def _unsettled(scope: Scope) -> Page[HistoryItemRead]:
    return history.list_page(
        scope, _LATEST, matched=False, by_hand=False, newest_first=True, team=scope.team.id
    )


@router.get("/probes")
def probes_page(request: Request, access: TeamAccess) -> Response:
    with access.read() as scope:
        standing, priors = overview.read(scope), None
        unscored = submissions.Filters("probe", scored=False, team=scope.team.id)
        if "constant" in standing.probes.kinds and standing.probes.scored:
            with suppress(ConflictError):  # The scores so far do not fix the shares.
                priors = class_shares.read(scope, None)
        return render_in(
            request,
            scope,
            "probes",
            overview=standing,
            waiting=submissions.list_page(scope, unscored, Paging(_WAITING_SHOWN)).items,
            unsettled=_unsettled(scope),
            usual_count=probes.usual_count(scope),
            priors=priors,
            objection=suitability.objection(load_catalog(scope), suitability.PROBES["planned"]),
        )


@router.get("/scores")
def scores_page(request: Request, access: TeamAccess, listing: Listed, rows: str = "") -> Response:
    with access.read() as scope:
        scores.require_external(scope)
        page = history.list_page(
            scope,
            listing.paging,
            matched=False if rows else None,
            newest_first=True,
            search=listing.search,
            team=scope.team.id,
        )
        return render_in(
            request,
            scope,
            "scores",
            page=page,
            files=submissions.by_id(scope, [each.submission or 0 for each in page.items]),
            imports=imports.list_page(scope, replace(_LATEST, limit=20)).items,
            changes_of=partial(imports.public_changes, scope),
        )
