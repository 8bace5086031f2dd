"""The job that blends a team's files and scores into a submission."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.competitions.catalog import Catalog
from app.core.backend import Scope
from app.db.base import Json
from app.db.models import Blend, Job
from app.jobs.handler import Handler, Work
from app.ledger.new_files import NewFile, keep_files
from app.ledger.vectors import from_vector
from app.methods.arrays import Progress
from app.methods.probing.blends.method import BlendFit, BlendMethod
from app.methods.probing.knowledge import Knowledge
from app.probing.jobs.baselines import Prepared, keep_baselines, prepare
from app.probing.jobs.caveats import caveats, known_split, split_warnings
from app.probing.jobs.knowledge import knowledge_of
from app.probing.schemas.blends import BLEND, BlendReport, BlendResult
from app.probing.schemas.evidence import Pinned


@dataclass(frozen=True)
class Blended:
    report: Json
    members: dict[int | str, float]
    scores: int
    forecast: Json | None
    file: NewFile
    baselines: list[NewFile]


def compute(work: Work[BlendMethod, Pinned], progress: Progress) -> Blended:
    method, catalog, pinned = work.options, work.catalog, work.inputs
    if method.uses_every_score:
        prepared = prepare(work, pinned, progress)
    else:
        prepared = Prepared(knowledge_of(catalog, pinned), [], progress)
    fit = method.fit(prepared.knowledge, prepared.progress)
    scored = [
        each.file.id
        for each in pinned.scored
        if method.train_weight != 1 and (method.uses_every_score or each.file.feature)
    ]
    description = f"{method.method} blend of {len(scored)} scores"
    predictions = from_vector(catalog, fit.predictions, fit.outputs)
    forecast = None
    if fit.forecast:
        found = fit.forecast()
        forecast = {"public": found.public.of(0), "private": found.private.of(0)}
    return Blended(
        _report(catalog, pinned, prepared.knowledge, fit),
        fit.members,
        len(scored),
        forecast,
        NewFile.made_by(work, predictions, "blend", description, scored),
        prepared.baselines,
    )


def _report(catalog: Catalog, pinned: Pinned, knowledge: Knowledge, fit: BlendFit) -> Json:
    columns, names = catalog.feature_columns(), _output_names(catalog)
    probed = {
        each.feature: knowledge.measure(each) for each in knowledge.scored if knowledge.is_of_aucs
    }
    report: Json = caveats(catalog, pinned, fit.posterior).model_dump() | fit.details
    if fit.posterior:
        report["warnings"] += split_warnings(pinned, knowledge)
        report["public_rows"] = known_split(knowledge)
    if fit.share < 1:
        report["warnings"].append(
            "The scores do not show that a larger change would be safe, so this stays"
            f" {'near' if fit.share else 'at'} your best scored file."
        )
    if not (fit.members or fit.columns["coefficient"].any()):
        report["warnings"].append("Every coefficient is zero, so the file is not worth submitting.")
    used = set(knowledge.dataset.kinds if fit.members else ()) | {
        name for name in columns.text if any(each.startswith(f"{name}=") for each in fit.names)
    }
    report |= {
        "train_weight": fit.train_weight,
        "changed_labels": fit.changed_labels,
        "corrections": [
            {"text": names[each.output] + each.text, "size": each.size} for each in fit.corrections
        ],
        "features": [
            {"feature": name, "public_auc": probed.get(name)}
            | {key: values[at] for key, values in fit.columns.items()}
            for at, name in enumerate(fit.names)
        ],
        "skipped": {name: reason for name, reason in columns.skipped.items() if name not in used},
    }
    return BlendReport.model_validate(report).model_dump()


def _output_names(catalog: Catalog) -> Sequence[str]:
    """How a correction says which target or class it is of, where there are several."""
    names = []
    for task_type in catalog.task_types:
        target = [task_type.target] * (len(catalog.task_types) > 1)
        classes = [[each] for each in task_type.classes] if len(task_type.classes) > 2 else [[]]
        names += [" ".join([*target, *each]) for each in classes]
    return [f"{name}: " if name else "" for name in names]


def publish(scope: Scope, job: Job, blended: Blended) -> BlendResult:
    baselines, file = keep_baselines(scope, job, blended.baselines), blended.file
    members = {
        key if isinstance(key, int) else baselines[key]: weight
        for key, weight in blended.members.items()
    }
    draft = replace(file.draft, parents=sorted({*file.draft.parents, *members}))
    (submission,) = keep_files(scope, job, [replace(file, draft=draft)])
    blend = Blend(
        competition_id=scope.competition.id,
        team_id=scope.team.id,
        submission_id=submission.id,
        method=job.options["method"],
        options=job.options,
        tables={name: job.tables[name] for name in ("train", "test")},
        scores=blended.scores,
        forecast=blended.forecast,
        report=blended.report | {"members": {str(key): weight for key, weight in members.items()}},
    )
    scope.session.add(blend)
    scope.session.flush()
    return BlendResult(
        blend=blend.id, submission=submission.id, warnings=blended.report["warnings"]
    )


HANDLER = Handler(BLEND, compute, publish)
