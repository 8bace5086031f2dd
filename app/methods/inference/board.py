"""Which test rows a score may come from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Floats, Integers

# A host's "about 30%" is seldom exact, so no set of rows is taken as quite certain.
_LEAST_POOL = 1.03


@dataclass(frozen=True, eq=False)
class Pool:
    """Test rows from which scored ones are drawn. Where they are many, a sample stands for all."""

    rows: Integers | slice
    size: int
    """Of the sample."""
    total: float

    @classmethod
    def whole(cls, rows: int) -> Self:
        return cls(slice(None), rows, rows)

    @classmethod
    def of(cls, rows: Integers, most: int, total: float) -> Self:
        if len(rows) > most:
            rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        return cls(rows, len(rows), total)


@dataclass(frozen=True)
class Part:
    """The public rows or the private ones: so many, drawn from a pool."""

    pool: Pool
    scored: float

    def shared_luck(self, other: Part) -> float:
        """The covariance of two parts' means of a row's value, over that value's variance.

        What one part of a pool draws, the other cannot.
        """
        if other.pool is not self.pool:
            return 0.0
        of_sample = 1 / self.pool.size - 2 / self.pool.total
        return max(of_sample + 1 / self.scored, 0) if other is self else of_sample


@dataclass(frozen=True)
class Board:
    public: Part
    private: Part
    beyond: Floats | None = None
    """If the public rows come first: each row's distance past them, in their own numbers."""

    @classmethod
    def drawn(cls, test_rows: int, public_rows: float, most: int) -> Self:
        """A board whose public rows are drawn at random. A pool has at `most` so many rows."""
        pool = Pool.whole(test_rows)
        if test_rows > most:
            pool = Pool.of(np.arange(test_rows), most, test_rows)
        public = Part(pool, public_rows or 1)
        return cls(
            public, Part(pool, test_rows - public_rows) if test_rows - public_rows >= 1 else public
        )

    @classmethod
    def in_order(cls, order: Floats, public_rows: float, most: int) -> Self:
        """A board whose public rows are the first in this order. Ties may fall either way."""
        count, ordered = max(round(public_rows), 1), np.sort(order)
        if count >= len(order) or ordered[0] == ordered[-1]:
            return cls.drawn(len(order), public_rows, most)

        # Rows that tie at the border are shared out at random, and are luck as a draw's rows are.
        ranked = np.lexsort((np.random.default_rng(0).random(len(order)), order))
        ties = (order == ordered[count]).sum() * (ordered[count] == ordered[count - 1])

        def part(rows: Integers) -> Part:
            total = max(len(rows) + ties / 4, _LEAST_POOL * len(rows))
            return Part(Pool.of(np.sort(rows), most, total), len(rows))

        places = (np.searchsorted(ordered, order) + np.searchsorted(ordered, order, "right")) / 2
        return cls(
            part(ranked[:count]),
            part(ranked[count:]),
            np.maximum(places / count - 1, 0) * (order > ordered[count - 1]),
        )
