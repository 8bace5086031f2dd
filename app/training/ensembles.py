"""Asking for an ensemble."""

from app.competitions.catalog import Catalog
from app.competitions.suitability import ENSEMBLES, require
from app.core.backend import Scope
from app.db.models import Submission
from app.errors import InvalidInputError, quote_some
from app.jobs import service as jobs
from app.jobs.schemas import JobRead
from app.ledger import submissions
from app.ledger.files import FileRef
from app.ledger.out_of_fold import usable_digest
from app.probing.evidence import measured_score, require_public_rows
from app.probing.schemas.evidence import PinnedScore
from app.training.schemas.ensembles import ENSEMBLE, EnsembleInputs, EnsembleRequest


def enqueue(scope: Scope, request: EnsembleRequest) -> JobRead:
    catalog = jobs.catalog_for_job(scope)
    require(catalog, ENSEMBLES[request.method])
    members = [submissions.find(scope, each, own=True) for each in request.submissions]
    _require_fitting_files(catalog, request, members)
    digests = {member.id: usable_digest(catalog, member) for member in members}
    lacking = [member for member, digest in digests.items() if digest is None]
    if lacking and request.method in ("greedy", "stack"):
        raise InvalidInputError(
            f"`{request.method}` learns from out-of-fold predictions of the current training table,"
            f" and the submissions {quote_some(lacking)} have none, or only for other rows."
            " Upload some, or use `mean`."
        )
    inputs = EnsembleInputs(
        files=list(map(FileRef.model_validate, members)),
        out_of_fold=[]
        if lacking or catalog.has_several_labels
        else list(filter(None, digests.values())),
        scored=_scores(catalog, members) if request.method == "quiz" else [],
    )
    return jobs.enqueue(scope, catalog, ENSEMBLE, request, inputs)


def _require_fitting_files(
    catalog: Catalog, request: EnsembleRequest, members: list[Submission]
) -> None:
    task_type = catalog.task_type
    bare = [member.id for member in members if task_type.holds_text and not member.probabilities]
    if bare and (request.method in ("mean", "geometric") or request.soft):
        raise InvalidInputError(
            f"The submissions {quote_some(bare)} hold only labels, which cannot be averaged. Upload"
            " their probabilities, or use `vote`, `greedy` or `stack`."
        )
    if request.soft is False and task_type.metric.task_type == "regression":
        raise InvalidInputError("A hard vote is between classes. For values, use `mean`.")


def _scores(catalog: Catalog, members: list[Submission]) -> list[PinnedScore]:
    scored = []
    for member in members:
        if not (score := measured_score(member)):
            raise InvalidInputError(
                f"Submission {member.id} has no measured public score, which a quiz ensemble"
                " needs. Submit it and post its score, or leave it out."
            )
        scored.append(score)
    require_public_rows(catalog)
    return scored
