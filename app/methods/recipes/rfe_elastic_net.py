"""Zach Mayer's entry in Kaggle's first "Don't Overfit!": feature elimination around glmnet."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from app.methods.arrays import Floats, Progress
from app.methods.effort import in_parallel, steps, unreported
from app.methods.estimators.elastic_net import FOR_KEEPING, Problems, fit_elastic_nets
from app.methods.estimators.elimination import Elimination, Ranking, Search, eliminate, mean_known
from app.methods.recipes.linear import LinearRecipe, Standardised
from app.methods.recipes.recipe import DataSummary
from app.methods.validation.cross import Fit
from app.methods.validation.rows import Rows

Alphas = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1, max_length=21)]
Lambdas = Annotated[
    list[Annotated[float, Field(ge=0, le=1e6)]], Field(min_length=1, max_length=200)
]
Resamples = Annotated[
    int | None, Field(ge=1, le=200, description="By default 25, and fewer for large tables.")
]

_USUAL_RESAMPLES = 25
_SMALL_TABLE_CELLS = 200_000
_MOST_FITS = 2_000_000
_MOST_FITS_PER_RESAMPLE = 50_000


@dataclass(frozen=True)
class Effort:
    outer: int
    inner: int
    final_lambdas: list[float]


class RfeElasticNet(LinearRecipe):
    """Recursive feature elimination in a bootstrap, with the elastic net tuned in an inner one."""

    recipe: Literal["rfe_elastic_net"]
    ranking: Literal["auto", "magnitude", "negative", "positive"] = Field(
        default="auto", description="`negative` keeps the most negative coefficients."
    )
    sizes: list[Annotated[int, Field(ge=1, le=10**6)]] | None = Field(
        default=None, min_length=1, max_length=200, description="The numbers of features to try."
    )
    outer_resamples: Resamples = None
    inner_resamples: Resamples = None
    alphas: Alphas = Field(default=[0], description="As in glmnet: 0 is ridge, 1 is lasso.")
    lambdas: Lambdas = [0.01, 0.02]
    final_alphas: Alphas = [0, 1]
    final_lambdas: Lambdas = [step / 200 for step in range(51)]

    @model_validator(mode="after")
    def _within_reason(self) -> Self:
        inner = self.inner_resamples or _USUAL_RESAMPLES
        fits = inner * len(self.sizes or range(20)) * len(self.alphas) * len(self.lambdas)
        if fits > _MOST_FITS_PER_RESAMPLE or fits * (self.outer_resamples or 25) > _MOST_FITS:
            raise ValueError(
                f"a search can have {_MOST_FITS:,} fits, and {_MOST_FITS_PER_RESAMPLE:,} in an"
                " outer resample. Ask for fewer sizes, resamples or penalties"
            )
        return self

    def suits(self, summary: DataSummary) -> bool:
        cells = summary.rows * (summary.numbers + 10 * summary.categories)
        return super().suits(summary) and cells <= 2 * _SMALL_TABLE_CELLS

    def learn(self, rows: Rows, progress: Progress) -> Fit:
        return self._learn(rows, progress, in_fold=False)

    def learn_in_fold(self, rows: Rows, progress: Progress) -> Fit:
        return self._learn(rows, progress, in_fold=True)

    def _effort(self, cells: int, *, in_fold: bool) -> Effort:
        """More rows make each resample dearer and its verdict surer."""
        usual = int(np.clip(_USUAL_RESAMPLES * np.sqrt(_SMALL_TABLE_CELLS / cells), 2, 25))
        outer, inner = self.outer_resamples or usual, self.inner_resamples or usual
        if in_fold:
            thinned = self.final_lambdas[:: max(len(self.final_lambdas) // 10, 1)]
            return Effort(min(outer, 10), max(inner // 8, 1), thinned)
        return Effort(outer, inner, self.final_lambdas)

    def _learn(self, rows: Rows, progress: Progress, *, in_fold: bool) -> Fit:
        standardised, matrix, rows = Standardised.learn(rows, self)
        search = Search(matrix.astype(np.float32), rows)
        effort, width = self._effort(matrix.size, in_fold=in_fold), matrix.shape[1]
        sizes = sorted({min(size, width) for size in self.sizes or _usual_sizes(width)})
        penalties = np.array(list(product(self.alphas, self.lambdas)), dtype=np.float64)
        searching, tuning = steps(progress, [2, 1])

        def run(ranking: Ranking, penalties: Floats, progress: Progress) -> Elimination:
            return eliminate(
                search,
                ranking,
                sizes,
                penalties,
                outer=effort.outer,
                inner=effort.inner,
                seed=self.seed,
                progress=progress,
            )

        if self.ranking == "auto":
            middling = penalties[[len(penalties) // 2]]
            trials = {each: run(each, middling, unreported) for each in get_args(Ranking)}
            ranking: Ranking = max(trials, key=lambda each: _merits(trials[each]).max())
        else:
            ranking = self.ranking
        found = run(ranking, penalties, searching)
        size = _chosen_size(found)
        subset = np.isin(np.arange(width), found.order[:size])[None]

        grid = np.array(list(product(self.final_alphas, effort.final_lambdas)), dtype=np.float64)
        resamples = search.resamples(np.ones(len(rows)), effort.inner, [self.seed, 0, 1])
        merits = np.vstack(
            in_parallel(
                lambda each: search.tune(each[None], subset, grid)[0], list(resamples), tuning
            )
        )
        best = grid[[mean_known(merits).argmax()]]
        (coefficients,) = fit_elastic_nets(
            matrix,
            rows.targets,
            Problems.every(np.ones((1, len(rows))), subset, best),
            binary=not rows.task.is_regression,
            precision=FOR_KEEPING,
        )
        names, scale = standardised.encoders.names, standardised.scale
        details: dict[str, object] = {
            "chosen": {"ranking": ranking, "size": size, "alpha": best[0, 0], "lambda": best[0, 1]},
            "sizes": _size_table(found, rows, scale, size),
            "selected": [names[index] for index in found.order[:size]],
            "tuning": [
                {"alpha": alpha, "lambda": strength}
                | _summary("score", _scores(column, rows, scale))
                for (alpha, strength), column in zip(grid.tolist(), merits.T, strict=True)
            ],
        }
        return standardised.fit(coefficients, details)


def _usual_sizes(features: int) -> list[int]:
    """List the sixteen sizes of the "Don't Overfit!" write-up, and a few smaller ones."""
    few = np.geomspace(min(2, features), max(features / 4, 1), 6)[:-1]
    return [max(round(size), 1) for size in (*few, *np.linspace(features / 4, features, 16))]


def _merits(found: Elimination) -> Floats:
    return mean_known(found.measures["merit"])


def _chosen_size(found: Elimination) -> int:
    """The best size if it clearly beats the largest. The best of many noisy scores is flattered."""
    merits, best = found.measures["merit"], int(_merits(found).argmax())
    gains = np.nan_to_num(merits[:, best] - merits[:, -1])
    return found.sizes[best if gains.mean() > gains.std() / 2 else -1]


def _scores(merits: Floats, rows: Rows, scale: float) -> Floats:
    """AUC, log loss or root mean squared error."""
    if rows.task.is_regression:
        return scale * np.sqrt(-merits)
    return np.abs(merits)


def _summary(name: str, values: Floats) -> dict[str, float | None]:
    known = values[~np.isnan(values)]
    return {
        name: float(known.mean()) if len(known) else None,
        f"{name}_deviation": float(known.std(ddof=1)) if len(known) > 1 else None,
    }


def _size_table(
    found: Elimination, rows: Rows, scale: float, chosen: int
) -> list[dict[str, object]]:
    measures = dict(found.measures)
    measures["score"] = _scores(measures.pop("merit"), rows, scale)
    table: list[dict[str, object]] = []
    for at, size in enumerate(found.sizes):
        table.append({"size": size, "selected": size == chosen})
        for name, values in measures.items():
            table[-1] |= _summary(name, values[:, at])
    return table
