"""A competition made from the training rows alone, on which a team can rehearse."""

from dataclasses import replace

import numpy as np

from app.errors import InvalidInputError
from app.methods.arrays import Integers
from app.methods.inference.dataset import Dataset
from app.methods.inference.feature_table import rows_of
from app.methods.probing.rehearsal import Truth

FEWEST_ROWS = 200

_LEAST_SHARE, _MOST_SHARE = 0.3, 0.45
_MOST_PUBLIC = 0.5


def held_out(
    dataset: Dataset, public_rows: float, seed: int, *, earliest: bool
) -> tuple[Dataset, Truth]:
    """Hold out the latest rows if the test rows come later, and else whole groups or random rows.

    As many are public as on the real board, but at most half.
    """
    count, random, timeline = len(dataset.targets), np.random.default_rng(seed), dataset.timeline
    if count < FEWEST_ROWS:
        raise InvalidInputError(
            f"Holding rows out needs {FEWEST_ROWS} training rows, and there are {count}. Rehearse"
            " against a `simulation`."
        )
    if earliest and timeline is None:
        raise InvalidInputError(
            "No column puts the test rows in order of time, so none are the earliest."
        )
    order = random.permutation(count)
    if timeline and timeline.is_later:
        order = order[np.argsort(timeline.train[order], kind="stable")]
    elif dataset.groups is not None:
        groups = np.unique(dataset.groups, return_inverse=True)[1]
        order = np.argsort(random.permutation(groups.max() + 1)[groups], kind="stable")
    share = np.clip(dataset.test_rows / (count + dataset.test_rows), _LEAST_SHARE, _MOST_SHARE)
    train, test = (np.sort(each) for each in np.split(order, [round((1 - share) * count)]))
    places = random.permutation(len(test))
    if timeline and earliest:
        places = np.argsort(np.lexsort((places, timeline.train[test])))
    public = places < np.clip(public_rows, 1, _MOST_PUBLIC * len(test))
    return _of_rows(dataset, train, test), Truth(dataset.targets[test], public, ~public)


def _of_rows(dataset: Dataset, train: Integers, test: Integers) -> Dataset:
    if not (features := dataset.train.frame(list(dataset.kinds))).width:
        raise InvalidInputError("`train` and `test` have no feature in common.")
    return replace(
        Dataset.of_frames(
            rows_of(features, train), dataset.targets[train], rows_of(features, test)
        ),
        groups=None if dataset.groups is None else dataset.groups[train],
    )
