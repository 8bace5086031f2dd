"""What every recipe takes and gives."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self, get_args

import numpy as np
import polars as pl

from app.errors import InvalidInputError
from app.methods.arrays import Floats, Progress
from app.methods.features.events.columns import EVENT_COUNT, Events
from app.methods.features.survey import Survey, survey
from app.methods.recipes.options import Common, TakesEvents
from app.methods.task import Task
from app.methods.transforms import NormalScores
from app.methods.validation.cross import (
    Fit,
    Inverted,
    Learn,
    Validated,
    cross_validate,
    mean_importances,
)
from app.methods.validation.folds import Folds
from app.methods.validation.rows import Rows


@dataclass(frozen=True)
class DataSummary:
    """What is known of the training table before any features are built."""

    task: Task
    """As the learner sees it, once the metric has transformed the target."""
    rows: int
    numbers: int
    categories: int
    dates: int
    texts: int
    splits: int
    timed_by_dates: bool
    has_events: bool

    @property
    def is_mostly_text(self) -> bool:
        return self.numbers + self.categories < 2 * self.texts


class Recipe(Common):
    """A way to train a model. A subclass's fields are its options in the API, the CLI and forms.

    It declares `recipe` as a `Literal` of its name, and the first line of its docstring describes
    it to users. Most recipes are simpler to write as a `Learner`. The pipeline around a recipe
    transforms the target and fits the decision rule, so a recipe only ever learns classes or a
    value. It must give the same model for the same rows and `seed`, on any number of threads.
    """

    repeats_on_small_tables: ClassVar[bool] = False
    """Whether it is quick enough to have its folds repeated by default."""
    fits_weights: ClassVar[bool] = False
    """Whether learning heeds the rows' weights. Validation always does."""
    extrapolates: ClassVar[bool] = False
    """Whether an unusual row can get a value far beyond those that it was trained on."""

    recipe: str

    @classmethod
    def like(cls, other: Recipe) -> Self:
        """Make one with those of the other's options that it has too, and defaults for the rest."""
        (name,) = get_args(cls.model_fields["recipe"].annotation)
        return cls.model_validate(
            other.model_dump(include=set(cls.model_fields)) | {"recipe": name}
        )

    def summary(self, types: Mapping[str, pl.DataType], rows: Rows, folds: Folds) -> DataSummary:
        surrogate = rows.task.metric.surrogate(rows.targets, rows.task.classes)
        kinds = [kind for name, kind in types.items() if name not in (self.text_columns or [])]
        return DataSummary(
            Task(surrogate.metric, 0) if surrogate else rows.task,
            len(rows),
            numbers=sum(kind.is_numeric() for kind in kinds),
            categories=sum(kind == pl.String for kind in kinds),
            dates=sum(kind.is_temporal() for kind in kinds),
            texts=len(types) - len(kinds),
            splits=folds.count,
            timed_by_dates=types.get(self.time_column or "", pl.Null()).is_temporal(),
            has_events=self.event_log is not None,
        )

    @property
    def event_log(self) -> Events | None:
        return self.events if isinstance(self, TakesEvents) else None

    def survey(self, rows: Rows) -> Survey:
        return self.survey_features(rows.features)

    def survey_features(self, features: pl.DataFrame) -> Survey:
        names = features.columns
        # Event features come last. Some are numbered, but none is a code or one of a family.
        plain = names[names.index(EVENT_COUNT) :] if self.event_log else []
        return survey(features, set(self.categorical_columns), self.text_columns or [], set(plain))

    def objection(self, summary: DataSummary) -> str | None:
        """Why it cannot do this task, if it cannot."""
        return None

    def suits(self, summary: DataSummary) -> bool:
        """Whether it earns its time in `auto`."""
        return self.objection(summary) is None

    @abstractmethod
    def validate_on(self, rows: Rows, folds: Folds, progress: Progress) -> Validated:
        """Predict each fold without its targets, and say how to fit the final model."""


class Learner(Recipe):
    """A recipe that is one procedure from rows to a model, run anew in every fold."""

    @abstractmethod
    def learn(self, rows: Rows, progress: Progress) -> Fit:
        """Fit a model to all of these rows.

        They may be few, and may lack some classes; the outputs still need a column for each.
        Raise `NothingToLearnError` if no feature is of use. It may run in several threads at once.
        """

    def folds_side_by_side(self, rows: Rows) -> bool:
        """Say whether to run folds at once, because one cannot keep the cores busy."""
        return False

    def learn_in_fold(self, rows: Rows, progress: Progress) -> Fit:
        """It may take less trouble, which errs on the side of a modest score."""
        return self.learn(rows, progress)

    def validate_on(self, rows: Rows, folds: Folds, progress: Progress) -> Validated:
        def in_fold(some: Rows, progress: Progress) -> Fit:
            try:
                return self._on_its_scale(self.learn_in_fold, some, progress)
            except NothingToLearnError:
                return Fit(Constant(some.task.baseline(some.targets)))

        held_out, importances = cross_validate(
            in_fold, rows, folds, progress, side_by_side=self.folds_side_by_side(rows)
        )

        def finish(progress: Progress) -> Fit:
            fit = self._on_its_scale(self.learn, rows, progress)
            return replace(fit, importances=mean_importances([*importances, fit.importances]))

        return Validated(held_out, finish)

    def _on_its_scale(self, learn: Learn, rows: Rows, progress: Progress) -> Fit:
        """Under a metric of quantiles, give it a target whose mean is its median."""
        needs_help = rows.task.metric.quantile is not None
        if needs_help and (transform := NormalScores.if_far_from_normal(rows.targets)):
            scaled = replace(rows, targets=transform.of_targets(rows.targets))
            return Inverted.of(learn(scaled, progress), transform)
        return learn(rows, progress)


class NothingToLearnError(InvalidInputError):
    def __init__(self) -> None:
        super().__init__(
            "No feature that this recipe can use varies among the training rows. Check the tables."
        )


def require_signal(rows: Rows, columns: int) -> None:
    if not columns or len(rows) < 4 or not np.ptp(rows.targets):
        raise NothingToLearnError


@dataclass(frozen=True)
class Constant:
    prediction: Floats

    def predict(self, features: pl.DataFrame) -> Floats:
        return np.tile(self.prediction, (features.height, 1))
