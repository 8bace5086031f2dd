"""Where a team stands, and what it should do next."""

from sqlalchemy import func, select

from app.competitions import service as competitions
from app.competitions.catalog import load_catalog
from app.competitions.suitability import BLENDS, ENSEMBLES, MODELS, PROBES, objection, suited
from app.core.backend import Scope
from app.db.models import Blend, Submission, Team
from app.errors import significant
from app.jobs import service as jobs
from app.ledger import quota, submissions
from app.ledger.outdated import Changes, asked_at, has_scores_since
from app.overview.schemas import Action, Coverage, NextStep, Overview
from app.probing.schemas.probes import PLANNED_PROBES, PlannedProbesResult
from app.scores import imports


def read(scope: Scope) -> Overview:
    catalog, is_probe = load_catalog(scope), Submission.origin == "probe"
    scored = Submission.public_score.is_not(None)
    counts = select(
        func.count(),
        func.count().filter(is_probe, scored),
        func.count().filter(is_probe, ~scored),
        func.count(Submission.feature).filter(scored),
        func.count().filter(scored, ~Submission.held_back),
    ).where(scope.own(Submission), Submission.deleted_at.is_(None))
    total, probes_scored, waiting, features_scored, measured = scope.session.execute(counts).one()
    features = len(catalog.feature_columns().train_names) if "test" in catalog.tables else 0
    higher, doubted = catalog.roles.metric.higher_is_better, _contradicted(scope)
    overview = Overview(
        competition=competitions.view(scope),
        team=scope.team.id,
        tables=[*catalog.tables, *["solution"] * (catalog.hosted and scope.is_admin)],
        may_run_jobs=jobs.may_run_jobs(scope),
        quota=quota.read(scope),
        submissions=total,
        best_public=submissions.best_by(
            scope,
            "-public_score" if higher else "public_score",
            scored,
            ~Submission.held_back,
            Submission.id.not_in(doubted),
        ),
        best_validated=submissions.best_by(
            scope, "-cv_score" if higher else "cv_score", Submission.cv_score.is_not(None)
        ),
        probes=Coverage(
            kinds=suited(catalog, PROBES),
            scored=probes_scored,
            waiting=waiting,
            features=features,
            features_scored=features_scored,
        ),
        blends=suited(catalog, BLENDS),
        ensembles=suited(catalog, ENSEMBLES),
        trains_models=objection(catalog, MODELS) is None,
        next_step=NextStep(action="wait", message=""),
    )
    action, message = (
        _hosted_step(scope, overview)
        if catalog.hosted and "test" in catalog.tables
        else _set_up_step(scope, overview) or _daily_step(scope, overview, measured)
    )
    if doubted:
        message += f" The score of #{doubted[0]} contradicts the rest, so check it for a typo."
    overview.next_step = NextStep(action=action, message=message)
    return overview


def _contradicted(scope: Scope) -> list[int]:
    """List the files whose reported scores the latest blend left out, unless since corrected."""
    if scope.competition.hosted:
        return []
    latest = (
        select(Blend.report["contradictions"]).where(scope.own(Blend)).order_by(Blend.id.desc())
    )
    found = {
        each["submission"]: each["public_score"]
        for each in scope.session.scalar(latest.limit(1)) or []
    }
    files = submissions.own_by_id(scope, list(found))
    return [key for key, file in files.items() if file.public_score == found[key]]


def _hosted_step(scope: Scope, overview: Overview) -> tuple[Action, str]:
    rules = overview.competition
    if rules.ended:
        return "wait", "The competition has closed. The private leaderboard is final."
    if rules.closed:
        return "wait", (
            "The deadline has passed, but a team has a later one. Private scores show at"
            f" {rules.last_deadline:%F %H:%M} UTC."
        )
    teams = select(Team.id).filter_by(competition_id=scope.competition.id).limit(1)
    if scope.is_admin:
        if scope.session.scalar(teams) is None:
            return "teams", "Add the teams, and give each its token."
        return "wait", "The competition is open, and the teams can submit."
    if overview.quota.remaining == 0:
        return "wait", "Today's submissions are used up. The quota resets at 00:00 UTC."
    return "submit", "Submit a file. It is scored at once."


def _set_up_step(scope: Scope, overview: Overview) -> tuple[Action, str] | None:
    needed = (
        ["test"] if overview.competition.hosted or not overview.trains_models else ["train", "test"]
    )
    if lacking := " and ".join(f"`{name}`" for name in needed if name not in overview.tables):
        if scope.is_admin:
            return "tables", f"Upload {lacking}."
        return "wait", f"The admin has yet to upload {lacking}."
    if "planned" in overview.probes.kinds and overview.competition.public_fraction is None:
        if scope.is_admin:
            return (
                "rules",
                "Set `public_fraction`, the share of test rows that the public score uses.",
            )
        return "wait", "The admin has yet to set the share of public rows."
    return None


def _daily_step(scope: Scope, overview: Overview, measured: int) -> tuple[Action, str]:
    probes = overview.probes
    futile = _futile_round(scope) if "planned" in probes.kinds else None
    if probes.waiting > (len(futile.submissions) if futile else 0):
        files = "waiting probe" if probes.waiting == 1 else f"{probes.waiting:,} waiting probes"
        if (last := imports.latest(scope)) and last.is_cut_short:
            return "score", (
                f"The last listing was cut short. Import one made with `--page-size 200`, and then"
                f" submit whatever is left of the {files}."
            )
        return "score", f"Submit the {files}, and bring back the scores."
    if "planned" not in probes.kinds:
        if not overview.trains_models:
            return "submit", "Store a file of your own, submit it, and bring back its score."
        if measured > 1:
            return "train", "Train another model, make an ensemble, or have finals recommended."
        return "train", "Train a model, or upload a file of your own."
    if probes.scored and (reason := _reason_to_blend(scope)):
        return "blend", reason
    if futile:
        return "train", (
            f"More probes are not worth their quota: a round would gain about"
            f" {significant(futile.expected_gain, 2)}. Add another model, and then blend."
        )
    if overview.quota.remaining == 0:
        return "wait", "Today's submissions are used up. The quota resets at 00:00 UTC."
    if not overview.submissions:
        return (
            "probe",
            "Get today's probes. Upload or train your best model first, if you have one.",
        )
    return "probe", "Get today's probes."


def _reason_to_blend(scope: Scope) -> str | None:
    blends = submissions.live(scope, own=True).where(Submission.origin == "blend")
    if latest := scope.session.scalar(blends.order_by(Submission.id.desc()).limit(1)):
        if changes := Changes(scope).behind(latest):
            return f"Your latest blend is out of date. {' '.join(changes)} Blend again."
        if not has_scores_since(scope, asked_at(scope, latest), Submission.id != latest.id):
            return None
    return "There are new scores. Blend them into a better file."


def _futile_round(scope: Scope) -> PlannedProbesResult | None:
    """The latest round of planned probes, if it was not worth its quota and no model is newer."""
    job = jobs.latest_of(scope, PLANNED_PROBES)
    if job is None or (result := PlannedProbesResult.model_validate(job.result)).worthwhile:
        return None
    newer = submissions.live(scope, own=True).where(
        Submission.origin.in_(["upload", "model"]), Submission.created_at > job.created_at
    )
    return None if scope.session.scalar(newer.limit(1)) else result
