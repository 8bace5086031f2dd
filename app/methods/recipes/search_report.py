"""A search's trials as its report has them, and the way back from there for a refit."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import TypeAdapter

from app.methods.arrays import Floats, Integers
from app.methods.options import Options
from app.methods.recipes.recipe import Recipe
from app.methods.search.blending import Blender
from app.methods.search.candidates import Additive, Boosting, Candidate, ExtraTrees
from app.methods.search.driver import Outcome
from app.methods.search.trials import Trial
from app.methods.validation.cross import Fit

Score = Callable[[Floats, Integers | None], float | None]
"""It scores a learner's outputs by the competition's metric, on some rows or on all."""

_FOR_A_REFIT = ("seed", "more_rounds_for_all")
_CANDIDATES = TypeAdapter[Candidate](Additive | Boosting | ExtraTrees)


def written(settings: Options) -> dict[str, Any]:
    """A write-up's recipe takes its options from the search's, so its name is enough."""
    if isinstance(settings, Recipe):
        return {"recipe": settings.recipe}
    return settings.model_dump(mode="json")


def read_candidate(settings: Mapping[str, Any]) -> Candidate:
    return _CANDIDATES.validate_python(settings)


def _shown(settings: Options) -> dict[str, Any]:
    """Leave out what is switched off, and what only a refit needs."""
    fields = written(settings)
    fields |= fields.pop("trees") if isinstance(settings, Boosting) else {}
    fields["columns"] = len(fields.get("columns", ()))
    return {name: each for name, each in fields.items() if each and name not in _FOR_A_REFIT}


def tuning_row(
    number: int, settings: Options, outcome: Outcome[Trial], score: Score
) -> dict[str, object]:
    row: dict[str, object] = {"trial": number, "settings": _shown(settings)}
    if trial := outcome.result:
        row |= {"settings": _shown(trial.settings), "score": score(trial.out_of_fold, None)}
    else:
        row["error"] = outcome.error
    return row | {"seconds": round(outcome.seconds, 2), "worker": outcome.worker}


def member_rows(results: Blender, kept: Blender, score: Score) -> list[dict[str, object]]:
    numbers = (each.number for each in kept.trials)
    weights = dict(zip(numbers, kept.blend.shares.tolist(), strict=True))
    return [
        {
            "name": each.name,
            "cv_score": score(each.out_of_fold, results.known),
            "weight": weights.get(each.number, 0),
            "chosen": each.fitted.details.get("chosen", {})
            if isinstance(each.fitted, Fit)
            else _shown(each.settings),
        }
        for each in results.trials
    ]
