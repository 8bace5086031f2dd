"""The jobs that forecast scores, and that recommend finals by them."""

from app.jobs.handler import Handler, Work, as_it_is
from app.jobs.kinds import NoOptions
from app.methods.arrays import Progress
from app.methods.inference.fit import fit_posterior
from app.methods.inference.forecast import forecast
from app.methods.scoring.display import score_interval
from app.probing.jobs.knowledge import caveats, files_of, knowledge_of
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
_FAR_FROM_LINEAR = 0.2


ForecastWork = Work[NoOptions, ForecastInputs]


def _as_shown(score: PinnedScore) -> Interval:
    centre, width = score_interval(score.score, score.decimals, score.rounding)
    return Interval(mean=centre, low=centre - width / 2, high=centre + width / 2)


def _forecasts(work: ForecastWork, progress: Progress) -> tuple[list[Candidate], Caveats]:
    pinned, files = work.inputs, work.inputs.files
    knowledge = knowledge_of(work.catalog, pinned)
    posterior = fit_posterior(
        knowledge.data, knowledge.scores, progress=lambda share: progress(share / 2)
    )
    known = {
        each.file.digest: each
        for each, trusted in zip(pinned.scored, posterior.trusted, strict=True)
        if trusted
    }

    results, notes = [], caveats(pinned, posterior.contradictions())
    for start in range(0, len(files), _FILES_AT_ONCE):
        batch = files[start : start + _FILES_AT_ONCE]
        found = forecast(posterior, files_of(work.catalog, batch))
        for at, file in enumerate(batch):
            public = Interval(**found.public.of(at))
            if score := known.get(file.digest):
                public = _as_shown(score)
            elif found.nonlinear_shares[at] > _FAR_FROM_LINEAR:
                notes.warnings.append(
                    f"Submission {file.id} is far from linear in the features, so the evidence says"
                    " little about it. Submit it: its own public score will sharpen the forecast."
                )
            results.append(
                Candidate(
                    submission=file.id, public=public, private=Interval(**found.private.of(at))
                )
            )
        progress((1 + len(results) / len(files)) / 2)
    if not known:
        notes.warnings.append(
            "This rests on the training rows alone. Submit `planned` probes to sharpen it."
        )
    return results, notes


def one_forecast(work: ForecastWork, progress: Progress) -> ForecastResult:
    (result,), notes = _forecasts(work, progress)
    return ForecastResult(**dict(result), **dict(notes))


def recommendation(work: ForecastWork, progress: Progress) -> RecommendationResult:
    inputs, sign = work.inputs, work.catalog.roles.metric.sign
    if inputs.files:
        results, notes = _forecasts(work, progress)
    else:
        results = [
            Candidate(submission=each.file.id, public=_as_shown(each), private=None)
            for each in inputs.scored
        ]
        warning = "Private scores cannot be forecast here, so these are the best public ones."
        notes = Caveats(warnings=[warning], contradictions=[])
    results.sort(key=lambda each: -sign * (each.private or each.public).mean)
    finals = [each.submission for each in results[: inputs.finals]]
    notes.warnings += [
        f"Submission {final} has no score yet. Only a submitted file can be a final."
        for final in finals
        if final not in inputs.submitted
    ]
    return RecommendationResult(
        submissions=finals, ranking=results[:_RANKING_LENGTH], **dict(notes)
    )


HANDLERS = (
    Handler(FORECAST, one_forecast, as_it_is),
    Handler(RECOMMENDATION, recommendation, as_it_is),
)
