"""What suits a competition. Refusals, the overview and the forms all ask `objection`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from app.competitions.catalog import Catalog
from app.errors import InvalidInputError
from app.methods.inference.data import READINGS
from app.methods.probing.blends import BLEND_METHODS
from app.methods.scoring.metric import TaskTypeName
from app.methods.scoring.registry import METRICS

ProbeKind = Literal["planned", "feature", "constant", "row_sum"]
EnsembleMethod = Literal["mean", "rank", "geometric", "vote", "greedy", "stack", "quiz"]


@dataclass(frozen=True)
class Use:
    """Something that a team can ask for, and what it needs of the competition."""

    what: str
    """In the plural, as the subject of a refusal."""
    measures: Collection[str] = ()
    """It reads public scores as one of these, which needs one target and unweighted rows."""
    task_types: Collection[TaskTypeName] = ()
    any_classes: bool = False
    """Whether it can read scores where there are more than two classes."""
    computes_scores: bool = False
    one_target: bool = False
    numeric_features: bool = False
    learns_targets: bool = False
    """Whether it is fitted to the training rows' targets, of which each row must have one."""


_ANY_MEASURE = tuple(READINGS)

PROBES: dict[ProbeKind, Use] = {
    "planned": Use("Planned probes", _ANY_MEASURE),
    "feature": Use("Feature probes", _ANY_MEASURE, numeric_features=True),
    "constant": Use("Constant probes", ["log_loss"], any_classes=True),
    "row_sum": Use("Row-sum probes", ["auc"], numeric_features=True),
}
BLENDS = {
    method.name(): Use(
        f"`{method.name()}` blends", method.measures, numeric_features=not method.uses_every_score
    )
    for method in BLEND_METHODS
}
ENSEMBLES: dict[EnsembleMethod, Use] = {
    "mean": Use("Means"),
    "rank": Use("Rank ensembles", task_types=["scores"]),
    "geometric": Use("Geometric means"),
    "vote": Use("Votes"),
    "greedy": Use("Greedy ensembles", computes_scores=True, learns_targets=True),
    "stack": Use("Stacks", computes_scores=True, learns_targets=True),
    "quiz": Use("Quiz ensembles", ["squared_error"]),
}
FORECASTS = Use("Forecasts", _ANY_MEASURE)
SIMULATIONS = Use("Calibrated simulations", ["auc"], numeric_features=True)
REHEARSALS = Use("Rehearsals", _ANY_MEASURE)
PROBED_SHARES = Use("Class shares", ["log_loss"], any_classes=True)
MOVED_SHARES = Use("`class_shares`", task_types=["probabilities", "labels"], one_target=True)
MODELS = Use("Models", computes_scores=True, learns_targets=True)
VALIDATION_SCORES = Use("Out-of-fold predictions", computes_scores=True)
HOSTING = Use("Solutions", computes_scores=True)


def objection(catalog: Catalog, use: Use) -> str | None:
    """Say why it does not suit the competition, if it does not."""
    metric, roles = catalog.roles.metric, catalog.roles
    if use.computes_scores and not metric.is_computable:
        return (
            f"{use.what} need a metric that Leadline can compute. Under `{metric.name}`, scores"
            " are only recorded."
        )
    if use.learns_targets and catalog.has_several_labels:
        return f"{use.what} learn one label for each row, and `train` has rows with several."
    if use.task_types and catalog.task_type.metric.task_type not in use.task_types:
        suited = (
            name
            for name, each in METRICS.items()
            if getattr(each, "task_type", None) in use.task_types
        )
        return f"{use.what} need the metric {' or '.join(suited)}, not {metric.name}."
    if use.measures and not (metric.evidence and metric.evidence.measure in use.measures):
        suited = (
            name
            for name, each in METRICS.items()
            if each.evidence and each.evidence.measure in use.measures
        )
        return f"{use.what} need the metric {' or '.join(suited)}, not {metric.name}."
    if (use.measures or use.one_target) and len(roles.targets) > 1:
        return f"{use.what} need one target, not {len(roles.targets)}."
    if use.measures and roles.weight_column:
        return f"{use.what} need rows that all count alike, and these are weighted."
    if use.measures and not use.any_classes and (classes := len(catalog.task_type.classes)) > 2:
        return f"{use.what} need two classes, not {classes}."
    if use.numeric_features and not (
        "test" in catalog.tables and catalog.feature_columns().train_names
    ):
        return f"{use.what} need a numeric column that is in both `train` and `test`."
    return None


def suited[Name](catalog: Catalog, uses: Mapping[Name, Use]) -> list[Name]:
    return [name for name, use in uses.items() if objection(catalog, use) is None]


def require(catalog: Catalog, use: Use) -> None:
    if use.numeric_features and not objection(catalog, replace(use, numeric_features=False)):
        catalog.table("test")  # That it has yet to be uploaded is the better thing to say.
    if reason := objection(catalog, use):
        raise InvalidInputError(f"{reason} {_instead(catalog)}" if use.measures else reason)


def _instead(catalog: Catalog) -> str:
    kinds = suited(catalog, PROBES)
    if "planned" in kinds:
        return "Submit `planned` probes, and use the `posterior` blend."
    if "constant" in kinds:
        return "Submit `constant` probes to learn the class shares."
    return "Submit your own models' files; Leadline keeps and compares their scores."
