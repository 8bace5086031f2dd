"""A table with text as blocks of counts, and the matrices that members make of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from app.methods.arrays import Floats, Integers, Singles
from app.methods.features.categories import information_gains
from app.methods.features.survey import Survey
from app.methods.features.text.indicators import Indicators
from app.methods.features.text.words import Pairs, Tokens, Vocabulary, letter_counts, product

Kind = Literal["words", "text", "stems", "lead", "pairs", "letters", "indicators"]
Key = tuple[Kind, str]
"""A kind of block. Only `words` has one for each text column; the others read all as one text."""
Blocks = dict[Key, csr_array]

INDICATORS: Key = ("indicators", "")

_INDICATOR_WEIGHT = 0.1


@dataclass(frozen=True)
class Reader:
    """It is learnt from the features alone, with no targets."""

    kinds: set[Kind]
    columns: list[str]
    """The shortest first, since that is the title."""
    vocabulary: Vocabulary
    pairs: Pairs | None
    indicators: Indicators

    @classmethod
    def learn(cls, features: pl.DataFrame, found: Survey, kinds: set[Kind]) -> tuple[Self, Blocks]:
        columns = sorted(found.prose, key=lambda name: features[name].str.len_bytes().sum())
        vocabulary, tokens = Vocabulary.learn(_cells(features, columns))
        pairs = Pairs.learn(tokens.joined(len(columns))) if "pairs" in kinds else None
        reader = cls(kinds, columns, vocabulary, pairs, Indicators.learn(features, found))
        return reader, reader._blocks(features, tokens)

    def read(self, features: pl.DataFrame) -> Blocks:
        return self._blocks(features, self.vocabulary.tokens(_cells(features, self.columns)))

    def _blocks(self, features: pl.DataFrame, cells: Tokens) -> Blocks:
        count, text = len(self.columns), cells.joined(len(self.columns))
        blocks = {INDICATORS: self.indicators.encode(features)}
        if "words" in self.kinds:
            counts, firsts = cells.counts(), count * np.arange(features.height)
            blocks |= {
                ("words", name): csr_array(counts[firsts + at])
                for at, name in enumerate(self.columns)
            }
        makers: dict[Kind, Callable[[], csr_array]] = {
            "text": text.counts,
            "stems": lambda: product(text.counts(), self.vocabulary.stems()),
            "lead": text.lead_counts,
            "letters": lambda: letter_counts(features[self.columns[0]]),
        }
        if self.pairs:
            makers["pairs"] = partial(self.pairs.counts, text)
        return blocks | {(kind, ""): make() for kind, make in makers.items() if kind in self.kinds}

    def name_of(self, key: Key, column: int) -> str:
        """Name a word or an indicator."""
        if key == INDICATORS:
            return self.indicators.names[column]
        return f"{key[1]}: {self.vocabulary.words[column]}"


def _cells(features: pl.DataFrame, columns: list[str]) -> pl.Series:
    """Row by row."""
    by_column = pl.concat([features[name].alias("text") for name in columns])
    return by_column.gather(np.arange(len(by_column)).reshape(len(columns), -1).T.ravel())


def take(blocks: Blocks, keys: list[Key], rows: Integers) -> Blocks:
    return {key: csr_array(blocks[key][rows]) for key in keys}


def _with_data(matrix: csr_array, data: Singles) -> csr_array:
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _joined(blocks: list[csr_array]) -> csr_array:
    return csr_array(hstack(blocks, format="csr"))


def presence(blocks: Blocks, keys: list[Key]) -> csr_array:
    counts = _joined([blocks[key] for key in keys])
    return _with_data(counts, np.ones(counts.nnz, np.float32))


def likelihood_ratios(present: csr_array, targets: Floats, classes: int) -> Floats:
    """Dunning's G² for each feature: twice the log-likelihood ratio against its independence."""
    of_class = np.equal.outer(targets, np.arange(classes)).astype(np.float32)
    with_it = (present.T @ of_class).astype(np.float64)
    overall = of_class.sum(axis=0, dtype=np.float64)

    return 2 * len(targets) * information_gains(with_it, overall)


@dataclass(frozen=True)
class Binary:
    """Whether a row has each of the features that tell most about the classes."""

    keys: list[Key]
    kept: Integers

    @classmethod
    def learn(cls, blocks: Blocks, targets: Floats, classes: int, count: int) -> Self:
        present = presence(blocks, list(blocks))
        ratios = likelihood_ratios(present, targets, classes)
        return cls(list(blocks), np.sort(np.argsort(-ratios, kind="stable")[:count]))

    def matrix(self, blocks: Blocks) -> csr_array:
        return csr_array(presence(blocks, self.keys)[:, self.kept])


@dataclass(frozen=True)
class TfIdf:
    """Logarithms of counts times inverse document frequencies, each text block of length one."""

    weights: dict[Key, Singles]

    @classmethod
    def learn(cls, blocks: Blocks) -> Self:
        weights = {}
        for key, counts in blocks.items():
            rows, columns = counts.shape
            documents = np.bincount(counts.indices, minlength=columns)
            rarity = (np.log((1 + rows) / (1 + documents)) + 1) * (documents > 0)
            weights[key] = rarity.astype(np.float32)
        return cls(weights)

    def matrix(self, blocks: Blocks) -> csr_array:
        return _joined([self._block(key, blocks[key]) for key in self.weights])

    def _block(self, key: Key, counts: csr_array) -> csr_array:
        if key == INDICATORS:
            return _with_data(counts, _INDICATOR_WEIGHT * counts.data)
        data = (1 + np.log(counts.data)) * self.weights[key][counts.indices]
        lengths = np.sqrt(_with_data(counts, data * data).sum(axis=1)) + np.float32(1e-9)
        return _with_data(counts, data / np.repeat(lengths, np.diff(counts.indptr)))
