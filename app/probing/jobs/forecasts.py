"""The jobs that forecast scores, and that recommend finals by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from app.competitions.suitability import POSTERIOR, objection
from app.core.backend import Scope
from app.db.models import Job
from app.errors import InvalidInputError
from app.jobs.handler import Handler, Work
from app.jobs.kinds import NoOptions
from app.ledger.files import FileRef
from app.ledger.new_files import NewFile
from app.methods.arrays import Progress
from app.methods.inference.forecast import forecast
from app.methods.inference.intervals import Forecasts
from app.methods.probing import fitting
from app.methods.scoring.display import score_interval
from app.probing.jobs.baselines import keep_baselines, prepare
from app.probing.jobs.caveats import caveats, split_warnings
from app.probing.jobs.knowledge import files_of
from app.probing.jobs.validation import ValidationEvidence
from app.probing.schemas.blends import Interval
from app.probing.schemas.evidence import Caveats, PinnedScore
from app.probing.schemas.inference import (
    FORECAST,
    RECOMMENDATION,
    Candidate,
    ForecastInputs,
    ForecastResult,
    RecommendationResult,
)

_FILES_AT_ONCE = 100
_RANKING_LENGTH = 50

ForecastWork = Work[NoOptions, ForecastInputs]


@dataclass(frozen=True)
class _Forecaster:
    forecast: Callable[[Sequence[FileRef]], Forecasts]
    files: list[FileRef]
    """Those of the job's that it can forecast."""
    trusted: dict[str, PinnedScore]
    """By digest."""
    caveats: Caveats
    baselines: list[NewFile]

    def candidate(self, file: FileRef, found: Forecasts, at: int) -> Candidate:
        score = self.trusted.get(file.digest)
        public = _as_shown(score) if score else Interval(**found.public.of(at))
        return Candidate(
            submission=file.id, public=public, private=Interval(**found.private.of(at))
        )


def _as_shown(score: PinnedScore) -> Interval:
    centre, width = score_interval(score.score, score.decimals, score.rounding)
    return Interval(mean=centre, low=centre - width / 2, high=centre + width / 2)


def _forecaster(work: ForecastWork, progress: Progress) -> _Forecaster:
    catalog, pinned = work.catalog, work.inputs
    if objection(catalog, POSTERIOR):
        evidence = ValidationEvidence.of(catalog, pinned)
        scores = {each.file.digest: each for each in pinned.scored}
        files = [each for each in pinned.files if evidence.knows(each)]
        return _Forecaster(evidence.forecast, files, scores, caveats(catalog, pinned, None), [])
    prepared = prepare(work, pinned, progress)
    posterior = fitting.fit(prepared.knowledge, progress=prepared.progress)
    pairs = zip(pinned.scored, posterior.trusted, strict=True)
    scores = {each.file.digest: each for each, trusted in pairs if trusted}
    notes = caveats(catalog, pinned, posterior)
    notes.warnings += split_warnings(pinned, prepared.knowledge)
    if not scores:
        notes.warnings.append(
            "This rests on the training rows alone. Submit `planned` probes to sharpen it."
        )
    return _Forecaster(
        lambda some: forecast(posterior, files_of(catalog, some)),
        pinned.files,
        scores,
        notes,
        prepared.baselines,
    )


def _unknown(work: ForecastWork, forecaster: _Forecaster, files: Sequence[FileRef]) -> list[str]:
    known = {
        each.file.digest for each in work.inputs.members if each.out_of_fold
    } | forecaster.trusted.keys()
    return [
        f"Submission {file.id} has neither a score nor out-of-fold predictions, so the evidence"
        " says little about it. Either would sharpen its forecast."
        for file in files
        if file.origin == "upload" and file.digest not in known
    ]


def one_forecast(work: ForecastWork, progress: Progress) -> tuple[ForecastResult, list[NewFile]]:
    forecaster = _forecaster(work, progress)
    if not (files := forecaster.files):
        raise InvalidInputError(
            "Under this metric, a forecast needs the file's public score, or its out-of-fold"
            " predictions for the rows that the other files have. It has neither."
        )
    found, notes = forecaster.candidate(files[0], forecaster.forecast(files), 0), forecaster.caveats
    notes.warnings += _unknown(work, forecaster, files)
    return ForecastResult(**dict(found), **dict(notes)), forecaster.baselines


def recommendation(
    work: ForecastWork, progress: Progress
) -> tuple[RecommendationResult, list[NewFile]]:
    inputs, sign = work.inputs, work.catalog.roles.metric.sign
    if not inputs.files:
        return _by_public_scores(inputs, sign), []
    forecaster = _forecaster(work, progress)
    files, shown = forecaster.files, max(_RANKING_LENGTH, inputs.finals)
    if len(files) > _FILES_AT_ONCE:
        batches = (files[at : at + _FILES_AT_ONCE] for at in range(0, len(files), _FILES_AT_ONCE))
        means = np.concatenate([forecaster.forecast(each).private.mean for each in batches])
        files = [files[at] for at in np.argsort(-sign * means, kind="stable")[:_FILES_AT_ONCE]]
    found, notes = forecaster.forecast(files), forecaster.caveats
    finals = [files[at] for at in found.private.best_set(inputs.finals)]
    ranked = np.argsort(-sign * found.private.mean, kind="stable")[:shown].tolist()
    notes.warnings += _unknown(work, forecaster, [files[at] for at in ranked[:5]])
    notes.warnings += [
        f"Submission {final.id} is a hedge. Others are expected to score better, but it errs"
        " differently from the first final, and so has the best chance to beat it."
        for final in finals
        if final not in [files[at] for at in ranked[: inputs.finals]]
    ]
    notes.warnings += [
        f"Submission {final.id} has no score yet. Only a submitted file can be a final."
        for final in finals
        if final.id not in inputs.submitted
    ]
    result = RecommendationResult(
        submissions=[each.id for each in finals],
        ranking=[forecaster.candidate(files[at], found, at) for at in ranked],
        **dict(notes),
    )
    return result, forecaster.baselines


def _by_public_scores(inputs: ForecastInputs, sign: int) -> RecommendationResult:
    ranking = [
        Candidate(submission=each.file.id, public=_as_shown(each), private=None)
        for each in sorted(inputs.scored, key=lambda each: -sign * each.score)
    ]
    warning = (
        "These are the best public scores. Here a forecast of private ones needs a metric that"
        " Leadline can compute, out-of-fold predictions and the `public_fraction`."
    )
    return RecommendationResult(
        submissions=[each.submission for each in ranking[: inputs.finals]],
        ranking=ranking[:_RANKING_LENGTH],
        warnings=[warning],
        contradictions=[],
    )


def publish[Result: BaseModel](
    scope: Scope, job: Job, outcome: tuple[Result, list[NewFile]]
) -> Result:
    keep_baselines(scope, job, outcome[1])
    return outcome[0]


HANDLERS = (
    Handler(FORECAST, one_forecast, publish),
    Handler(RECOMMENDATION, recommendation, publish),
)
