"""Hard voting: each member gives its whole weight to its likeliest class."""

import numpy as np

from app.methods.arrays import Floats


def vote_shares(members: Floats, weights: Floats) -> Floats:
    """Give each class's share of the votes, from probabilities by member, row and class."""
    chosen = members.argmax(axis=2)[..., None] == np.arange(members.shape[2])
    shares = np.tensordot(weights, chosen, 1)
    shares[np.isnan(members).any(axis=(0, 2))] = np.nan
    return shares


def smoothed_vote(members: Floats, weights: Floats) -> Floats:
    """Add half a soft vote, which breaks the ties and keeps every class possible.

    >>> smoothed_vote(np.array([[[0.6, 0.4]], [[0.1, 0.9]]]), np.array([0.5, 0.5]))
    array([[0.47, 0.53]])
    """
    half = 0.5 / len(members)
    return (vote_shares(members, weights) + half * np.tensordot(weights, members, 1)) / (1 + half)
