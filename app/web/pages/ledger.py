from typing import Literal, cast, get_args
from urllib.parse import urlencode

from fastapi import Request, Response

from app.api.dependencies import PathId, TeamAccess
from app.competitions import suitability
from app.competitions.catalog import load_catalog, metric_of
from app.hosting import standings
from app.jobs import service as jobs
from app.ledger import submissions
from app.ledger.schemas import Origin, SubmissionSort
from app.web.pages.listing import Listed
from app.web.rendering import page_router, render_in

router = page_router()

_PARENTS_SHOWN = 12

Order = Literal["newest", "public_score", "private_score", "cv_score"]


@router.get("/submissions")
def submissions_page(
    request: Request,
    access: TeamAccess,
    listing: Listed,
    origin: Origin | Literal[""] = "",
    order: Order = "newest",
) -> Response:
    with access.read() as scope:
        best_first = "-" * metric_of(scope.competition).higher_is_better + order
        sort = cast(SubmissionSort, "-id" if order == "newest" else best_first)
        filters = submissions.Filters(
            origin or None, team=listing.team, sort=sort, search=listing.search
        )
        catalog, whose = load_catalog(scope), listing.team if scope.is_admin else scope.team.id
        return render_in(
            request,
            scope,
            "submissions",
            page=submissions.list_page(scope, filters, listing.paging),
            origins=get_args(Origin),
            export=urlencode({name: each for name, each in vars(filters).items() if each}),
            ensembles=suitability.suited(catalog, suitability.ENSEMBLES),
            can_validate=not suitability.objection(catalog, suitability.VALIDATION_SCORES),
            finals=standings.finals_by_team(scope, whose) if catalog.hosted else {},
        )


@router.get("/submissions/{submission_id}")
def submission_page(request: Request, access: TeamAccess, submission_id: PathId) -> Response:
    with access.read() as scope:
        submission = submissions.detail(scope, submissions.find(scope, submission_id))
        is_ensemble, catalog = submission.origin == "ensemble", load_catalog(scope)
        parents = submission.parents if is_ensemble else submission.parents[-_PARENTS_SHOWN:]
        finals = standings.finals_by_team(scope, submission.team) if catalog.hosted else {}
        return render_in(
            request,
            scope,
            "submission",
            submission=submission,
            parents=parents,
            files=submissions.by_id(scope, [*parents, submission.duplicate_of or 0]),
            ensemble=jobs.find(scope, submission.job).result
            if is_ensemble and submission.job
            else None,
            is_final=any(submission.id in each.submissions for each in finals.values()),
            kinds=suitability.suited(catalog, suitability.PROBES),
            can_forecast=not suitability.objection(catalog, suitability.FORECASTS),
            can_validate=not suitability.objection(catalog, suitability.VALIDATION_SCORES),
        )
