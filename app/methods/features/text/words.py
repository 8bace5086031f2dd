"""Counting words, pairs of words and runs of letters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from app.methods.arrays import Integers
from app.methods.effort import in_parallel

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
TOKEN = rf"[\w&&[^{_UNSPACED}]]+[#+]*|\S"
"""A word, with the signs of C# and C++. Any other character stands alone: a bracket in code, an
emoji, or a character of a script that has no spaces, whose words the pairs then catch."""

_ROWS_AT_ONCE = 2000
_LEAD_WORDS = 30
_STEM_LETTERS = 5
_HEADLINE_LETTERS = 150
_LETTER_RUNS = (3, 4, 5)
_LETTER_BUCKETS = 2**18
_MOST_PAIRS = 1_000_000


@dataclass(frozen=True)
class Tokens:
    """Every row's words in order, as positions in a vocabulary. Words outside it come after."""

    words: np.typing.NDArray[np.int32]
    starts: Integers
    known: int

    def joined(self, cells: int) -> Tokens:
        """Join each run of so many rows into one."""
        return Tokens(self.words, self.starts[::cells], self.known)

    def counts(self) -> csr_array:
        return _counted(self.words, self.starts, self.known)

    def lead_counts(self) -> csr_array:
        """Count each row's first words, which often say what it is about."""
        lengths = np.minimum(np.diff(self.starts), _LEAD_WORDS)
        starts = np.r_[0, lengths.cumsum()]
        places = np.arange(starts[-1]) + np.repeat(self.starts[:-1] - starts[:-1], lengths)
        return _counted(self.words[places], starts, self.known)

    def pairs(self) -> Integers:
        """A key for each word and the next. It is -1 at a row's end and at unknown words."""
        following = np.roll(self.words, -1)
        keys = self.words.astype(np.int64) * self.known + following
        keys[(self.words == self.known) | (following == self.known)] = -1
        keys[self.starts[self.starts > 0] - 1] = -1
        return keys


def _counted(columns: np.typing.NDArray[np.int32], starts: Integers, known: int) -> csr_array:
    """Entries of column `known` are left out."""
    present = columns < known
    starts = starts - np.searchsorted(np.flatnonzero(~present), starts)
    index = np.int32 if len(columns) < 2**31 else np.int64
    parts: Any = np.ones(starts[-1], np.float32), columns[present], starts.astype(index)
    # Going through columns sorts each row in linear time.
    counts = csr_array(parts, shape=(len(starts) - 1, known)).tocsc()
    counts.sum_duplicates()
    return counts.tocsr()


def _split(texts: pl.Series) -> tuple[pl.Series, np.typing.NDArray[np.uint32], Integers]:
    """The distinct words in no set order, every word's position in them, and each row's start."""
    categories = pl.Categories.random()

    def some(start: int) -> tuple[pl.Series, pl.Series]:
        cells = texts.slice(start, _ROWS_AT_ONCE).fill_null("")
        words = cells.str.to_lowercase().str.extract_all(TOKEN)
        return words.explode().drop_nulls().cast(pl.Categorical(categories)), words.list.len()

    words, lengths = zip(*in_parallel(some, range(0, len(texts), _ROWS_AT_ONCE)), strict=True)
    starts = np.r_[0, pl.concat(lengths).to_numpy().cumsum(dtype=np.int64)]
    return categories.to_series(), pl.concat(words).to_physical().to_numpy(), starts


@dataclass(frozen=True)
class Vocabulary:
    words: pl.Series
    """Those that occur more than once, sorted."""

    @classmethod
    def learn(cls, texts: pl.Series) -> tuple[Self, Tokens]:
        distinct, positions, starts = _split(texts)
        vocabulary = cls(
            distinct.filter(np.bincount(positions, minlength=len(distinct)) > 1).sort()
        )
        return vocabulary, vocabulary._tokens(distinct, positions, starts)

    def stems(self) -> csr_array:
        """Words by stems. A word's first letters, with digits alike, do for any language."""
        stems = self.words.str.replace_all(r"\d+", "0").str.head(_STEM_LETTERS).rank("dense")
        columns = stems.to_numpy().astype(np.int32) - 1
        return _counted(columns, np.arange(len(columns) + 1), int(columns.max(initial=-1)) + 1)

    def tokens(self, texts: pl.Series) -> Tokens:
        return self._tokens(*_split(texts))

    def _tokens(
        self, distinct: pl.Series, positions: np.typing.NDArray[np.uint32], starts: Integers
    ) -> Tokens:
        known = self.words.to_frame("word").with_row_index()
        found = distinct.to_frame("word").join(known, on="word", how="left", maintain_order="left")
        places = found["index"].fill_null(len(self.words)).to_numpy().astype(np.int32)
        return Tokens(places[positions], starts, len(self.words))


@dataclass(frozen=True)
class Pairs:
    keys: Integers
    """Of the pairs that occur more than once, or of the commonest million."""

    @classmethod
    def learn(cls, tokens: Tokens) -> Self:
        keys, counts = np.unique(tokens.pairs(), return_counts=True)
        fewest = np.sort(counts)[-_MOST_PAIRS] if len(counts) > _MOST_PAIRS else 1
        return cls(keys[(counts > fewest) & (keys >= 0)])

    def counts(self, tokens: Tokens) -> csr_array:
        known = pl.DataFrame({"key": self.keys}).with_row_index()
        pairs = pl.DataFrame({"key": tokens.pairs()})
        found = pairs.join(known, on="key", how="left", maintain_order="left")["index"]
        columns = found.fill_null(len(self.keys)).to_numpy().astype(np.int32)
        return _counted(columns, tokens.starts, len(self.keys))


def letter_counts(texts: pl.Series) -> csr_array:
    """Hashed runs of letters within each text's first words. They can read a word that is new."""
    distinct, positions, starts = _split(texts.str.head(_HEADLINE_LETTERS))
    word = pl.col("word")
    padded = (" " + distinct + " ").to_frame("word").lazy().with_row_index()
    runs = pl.concat(
        padded.with_columns(at=pl.int_ranges(word.str.len_chars().cast(pl.Int64) - size + 1))
        .explode("at")
        .drop_nulls()
        .select("index", bucket=word.str.slice("at", size).hash() % _LETTER_BUCKETS)
        for size in _LETTER_RUNS
    ).collect()
    rows, columns = (each.to_numpy().astype(np.int32) for each in runs)
    of_words = csr_array(
        (np.ones(len(rows), np.float32), (rows, columns)), (len(distinct), _LETTER_BUCKETS)
    )
    return product(_counted(positions.astype(np.int32), starts, len(distinct)), of_words)


def product(counts: csr_array, mapping: csr_array) -> csr_array:
    """Multiply, and sort the rows so that later sums are made in one order."""
    return csr_array((counts @ mapping).tocsc())
