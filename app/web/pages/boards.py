from fastapi import Request, Response

from app.api.dependencies import TeamAccess
from app.competitions import deadlines
from app.competitions.catalog import metric_of
from app.core.paging import page_of_list
from app.hosting import standings
from app.hosting.schemas import Board
from app.jobs import service as jobs
from app.ledger import submissions
from app.ledger.outdated import behind_result
from app.probing.schemas.inference import RECOMMENDATION, RecommendationResult
from app.web.pages.listing import Listed
from app.web.rendering import page_router, render_in

router = page_router()


@router.get("/leaderboard")
def leaderboard_page(
    request: Request, access: TeamAccess, listing: Listed, board: Board | None = None
) -> Response:
    with access.read() as scope:
        board = board or ("private" if deadlines.has_ended(scope) else "public")
        rows = standings.leaderboard(scope, board)
        found = [each for each in rows if listing.mentioned_in(each.benchmark or each.team)]
        return render_in(
            request,
            scope,
            "leaderboard",
            board=board,
            page=page_of_list(found, listing.paging),
            own=next((each for each in rows if each.team_id == scope.team.id and each.rank), None),
            sees_private=deadlines.sees_private(scope),
        )


@router.get("/finals")
def finals_page(request: Request, access: TeamAccess, listing: Listed) -> Response:
    with access.read() as scope:
        finals = standings.finals(scope) if scope.competition.hosted else None
        job = jobs.latest_of(scope, RECOMMENDATION)
        advice = RecommendationResult.model_validate(job.result) if job else None
        ids = [each.submission for each in advice.ranking] + advice.submissions if advice else []
        entries = submissions.Filters(
            team=scope.team.id,
            sort="-public_score"
            if metric_of(scope.competition).higher_is_better
            else "public_score",
            search=listing.search,
            entered=True,
        )
        return render_in(
            request,
            scope,
            "finals",
            finals=finals,
            page=submissions.list_page(scope, entries, listing.paging),
            advice=advice,
            outdated=behind_result(scope, job) if job else [],
            files=submissions.by_id(
                scope, ids + (finals.submissions + finals.chosen if finals else [])
            ),
        )
