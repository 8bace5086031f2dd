"""What suits a competition. Refusals, the overview and the forms all ask `objection`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from app.competitions.catalog import Catalog
from app.errors import InvalidInputError
from app.methods.inference.targets import READINGS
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
    """It reads public scores as one of these, which needs unweighted rows."""
    task_types: Collection[TaskTypeName] = ()
    two_classes: bool = False
    """Whether it takes no more than two."""
    computes_scores: bool = False
    one_target: bool = False
    numeric_features: bool = False
    learns_targets: bool = False
    """Whether it is fitted to the training rows' targets, of which each row must have one."""


_ANY_MEASURE = tuple(READINGS)
_OF_A_LINE = ("auc", "log_loss", "brier", "squared_error", "relative_error", "quantile_error")
"""Those under which any straight line in the features makes a valid file."""
_MOST_LABELS = 20

PROBES: dict[ProbeKind, Use] = {
    "planned": Use("Planned probes", _ANY_MEASURE),
    "feature": Use(
        "Feature probes", _OF_A_LINE, two_classes=True, one_target=True, numeric_features=True
    ),
    "constant": Use("Constant probes", ["log_loss"], one_target=True),
    "row_sum": Use("Row-sum probes", ["auc"], one_target=True, numeric_features=True),
}
BLENDS = {
    method.name(): Use(
        f"`{method.name()}` blends",
        method.measures,
        one_target=not method.uses_every_score,
        numeric_features=not method.uses_every_score,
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
    "quiz": Use("Quiz ensembles", ["squared_error"], one_target=True),
}
POSTERIOR = Use("Forecasts of any file", _ANY_MEASURE)
FORECASTS = Use("Forecasts", computes_scores=True)
SIMULATED_REHEARSALS = Use(
    "Simulations", (*_OF_A_LINE, "confusion"), two_classes=True, one_target=True
)
SIMULATIONS = Use("Calibrated simulations", ["auc"], one_target=True, numeric_features=True)
REHEARSALS = Use("Rehearsals", _ANY_MEASURE)
PROBED_SHARES = Use("Class shares", ["log_loss"], one_target=True)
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
    if use.one_target and len(roles.targets) > 1:
        return f"{use.what} need one target, not {len(roles.targets)}."
    if use.measures and roles.weight_column:
        return f"{use.what} need rows that all count alike, and these are weighted."
    classes = max(len(each.classes) for each in catalog.task_types) if use.measures else 0
    if use.two_classes and classes > 2:
        return f"{use.what} need two classes, not {classes}."
    if classes > _MOST_LABELS and metric.task_type == "labels":
        return f"{use.what} need at most {_MOST_LABELS} classes under {metric.name}, not {classes}."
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
    return "Submit your own models' files; Leadline keeps and compares their scores."
