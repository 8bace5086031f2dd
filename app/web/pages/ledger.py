from contextlib import suppress
from typing import Literal, cast, get_args

from fastapi import Request, Response

from app.api.dependencies import PathId, TeamAccess
from app.competitions import suitability
from app.competitions.catalog import load_catalog, metric_of
from app.core.paging import Paging
from app.errors import ConflictError
from app.hosting import standings
from app.ledger import submissions
from app.ledger.schemas import Origin, SubmissionRead, SubmissionSort
from app.overview import service as overview
from app.probing import class_shares, probes
from app.teams import service as teams
from app.web.rendering import ROWS_PER_PAGE, page_router, render_in
from leadline import kaggle

router = page_router()

_WAITING_SHOWN = 100

Order = Literal["newest", "public_score", "private_score", "cv_score"]


def _submit_line(slug: str, submission: SubmissionRead) -> str:
    return kaggle.submit_line(
        slug, submission.file_name, submission.file_name, submission.description
    )


@router.get("/probes")
def probes_page(request: Request, access: TeamAccess) -> Response:
    with access.read() as scope:
        standing, priors = overview.read(scope), None
        unscored = submissions.Filters("probe", scored=False, team=scope.team.id)
        waiting = submissions.list_page(scope, unscored, Paging(_WAITING_SHOWN)).items
        if "constant" in standing.probes.kinds and standing.probes.scored:
            with suppress(ConflictError):  # The scores so far do not fix the shares.
                priors = class_shares.read(scope, None)
        return render_in(
            request,
            scope,
            "probes",
            overview=standing,
            waiting=waiting,
            lines=[_submit_line(scope.competition.slug, each) for each in waiting],
            usual_count=probes.usual_count(scope),
            priors=priors,
            objection=suitability.objection(load_catalog(scope), suitability.PROBES["planned"]),
        )


@router.get("/submissions")
def submissions_page(
    request: Request,
    access: TeamAccess,
    origin: Origin | Literal[""] = "",
    order: Order = "newest",
    cursor: str = "",
) -> Response:
    with access.read() as scope:
        best_first = "-" * metric_of(scope.competition).higher_is_better + order
        sort = cast(SubmissionSort, "-id" if order == "newest" else best_first)
        filters = submissions.Filters(origin or None, sort=sort)
        page = submissions.list_page(scope, filters, Paging(ROWS_PER_PAGE, cursor))
        return render_in(
            request,
            scope,
            "submissions",
            page=page,
            origin=origin,
            origins=get_args(Origin),
            order=order,
            ensembles=suitability.suited(load_catalog(scope), suitability.ENSEMBLES),
            names=teams.names(scope, {each.team for each in page.items}),
            finals=standings.finals(scope) if scope.competition.hosted else None,
        )


@router.get("/submissions/{submission_id}")
def submission_page(request: Request, access: TeamAccess, submission_id: PathId) -> Response:
    with access.read() as scope:
        submission = submissions.detail(scope, submissions.find(scope, submission_id))
        return render_in(
            request,
            scope,
            "submission",
            submission=submission,
            names=teams.names(scope, {submission.team}),
            kinds=suitability.suited(catalog := load_catalog(scope), suitability.PROBES),
            can_validate=not suitability.objection(catalog, suitability.VALIDATION_SCORES),
            line=_submit_line(scope.competition.slug, submission),
        )
