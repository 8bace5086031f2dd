import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.methods.scoring.registry import METRICS
from app.methods.task import Task
from app.methods.validation.folds import bootstrap
from app.methods.validation.rows import Rows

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


@pytest.mark.parametrize(("metric", "classes"), [("auc", 2), ("rmse", 0)])
def test_repeats_differ_and_begin_with_the_plain_folds(metric, classes):
    rows = Rows(pl.DataFrame(), np.arange(60.0) % (classes or 60), Task(METRICS[metric](), classes))
    once, thrice = (rows.folds(5, repeats).of_rows for repeats in (1, 3))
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
