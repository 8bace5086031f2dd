import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.methods.effort import unreported
from app.methods.features.events.columns import EVENT_COUNT
from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from app.methods.validation.cross import cross_score
from app.methods.validation.folds import bootstrap
from app.methods.validation.rows import Rows
from app.training.models import RECIPE
from tests.tasks import QUICK, posts

AUC = Task(METRICS["auc"](), 2)
LABELS = st.lists(st.integers(0, 2), min_size=12, max_size=80).map(
    lambda each: np.array(each, float)
)


def rows_of(targets, **options):
    return Rows(pl.DataFrame(), targets, Task(METRICS["log_loss"](), 3), **options)


@settings(max_examples=40)
@given(LABELS, st.integers(2, 6))
def test_stratified_folds_hold_each_row_out_once_and_share_each_class(targets, count):
    splits = rows_of(targets).folds(count).splits()
    assert sorted(np.concatenate([each.held_out for each in splits])) == list(range(len(targets)))
    for split in splits:
        assert sorted([*split.train, *split.held_out]) == list(range(len(targets)))
    counts = [np.bincount(targets[each.held_out].astype(int), minlength=3) for each in splits]
    assert np.ptp(counts, axis=0).max() <= 1


@settings(max_examples=40)
@given(LABELS, st.integers(0, 100))
def test_groups_stay_whole_and_time_runs_forward(targets, seed):
    keys = np.r_[np.arange(4), np.random.default_rng(seed).integers(9, size=len(targets) - 4)]
    grouped = rows_of(targets, groups=keys).folds(3).splits()
    assert len(grouped) == 3
    for split in grouped:
        assert not set(keys[split.train]) & set(keys[split.held_out])
    for split in rows_of(targets, times=keys * 1.0).folds(3).splits():
        assert set(split.train) == set(np.flatnonzero(keys < keys[split.held_out].min()))


@pytest.mark.parametrize("targets", [np.arange(60) % 2 * 1.0, np.arange(60) * 1.0])
def test_repeats_differ_and_begin_with_the_plain_folds(targets):
    once, thrice = (rows_of(targets).folds(5, repeats).of_rows for repeats in (1, 3))
    assert (thrice[0] == once[0]).all()
    assert (thrice[1] != thrice[0]).mean() > 0.5


def test_the_bootstrap_keeps_class_sizes_and_groups():
    random, strata, groups = np.random.default_rng(0), np.arange(300) % 3 == 0, np.arange(300) // 3
    drawn = bootstrap(np.ones(300), strata, None, 200, random)
    assert (drawn[:, strata].sum(axis=1) == 100).all()
    assert (drawn == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)
    assert not bootstrap(drawn[0], strata, None, 20, random)[:, drawn[0] == 0].any()
    assert not np.ptp(
        bootstrap(np.ones(300), strata, groups, 5, random).reshape(5, 100, 3), axis=2
    ).any()


NOISE_OPTIONS = QUICK | {
    "event_forest": {"trees": 40, "select_features": True, "events": {"entity": "a", "time": "b"}},
    "text_ensemble": {"members": ["logistic", "tfidf_odds"], "top_features": {"logistic": 20}},
}


@pytest.mark.parametrize("recipe", NOISE_OPTIONS)
def test_noise_scores_as_chance(recipe):
    """So many features and values that selecting or encoding outside the fold would score 0.7."""
    random, scores = np.random.default_rng(1), []
    options = NOISE_OPTIONS[recipe] | {"recipe": recipe, "text_columns": ["body"]}
    for seed in range(2):
        numbers = pl.DataFrame(random.normal(size=(200, 150)), [f"n{at}x" for at in range(150)])
        words = pl.DataFrame(
            random.integers(20, size=(200, 25)).astype(str), [f"w{at}x" for at in range(25)]
        )
        features = pl.concat(
            [posts(200, seed=seed).select("body"), words, numbers], how="horizontal"
        )
        rows = Rows(features.rename({"n0x": EVENT_COUNT}), random.permutation(200) % 2 * 1.0, AUC)
        folds = rows.folds(3)
        validated = RECIPE.validate_python(options).validate_on(rows, folds, unreported)
        scores.append(cross_score(validated.held_out, rows, folds).score)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)
