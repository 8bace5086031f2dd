"""What the board corrected, in a user's terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Floats, Integers
from app.methods.inference.beliefs import Belief
from app.methods.inference.corrections.model import CorrectedModel
from app.methods.inference.corrections.terms import Term
from app.methods.inference.targets import Target

_NOTICEABLE = 0.04
"""In deviations of the noise."""
_MOST_COLUMNS, _MOST_SHOWN = 3, 8


@dataclass(frozen=True)
class Correction:
    text: str
    size: float
    """Its root mean square, in deviations of the noise."""
    output: int
    """The value or class that it is of, counted through all the targets."""


@dataclass(frozen=True)
class _Output:
    """One value or class, before the scores and after them."""

    target: Target
    before: Floats
    after: Floats
    unit: float

    def amount(self, change: float) -> str:
        """Word a change in the mean prediction."""
        direction = "higher" if change > 0 else "lower"
        if not self.target.task.is_regression:
            return f"{_rounded(100 * change)} percentage points {direction}"
        if self.before.min() >= 0 and self.before.mean() > 0:
            return f"{_rounded(100 * change / self.before.mean())}% {direction}"
        return f"{_rounded(change)} {direction}"


def _rounded(value: float) -> str:
    return np.format_float_positional(abs(value), 2, fractional=False, trim="-")


def corrections_of(model: CorrectedModel, beliefs: Sequence[Belief]) -> list[Correction]:
    """Compare a blend with its start, and give the largest differences first."""
    found, rows, outputs = list[Correction](), model.board.private.pool.rows, []
    for target, before, after in zip(
        model.targets.each, model.first_beliefs(), beliefs, strict=True
    ):
        old, new = (each.outputs()[rows, -target.outputs :].T for each in (before, after))
        for first, last in zip(old, new, strict=True):
            unit = np.sqrt(np.mean(last * (1 - last))) if target.task.classes else after.unit
            if target.task.is_regression:
                unit = np.mean(target.restored(last + unit) - target.restored(last - unit)) / 2
            outputs.append(
                _Output(target, target.restored(first), target.restored(last), max(unit, 1e-300))
            )
    for at, output in enumerate(outputs):
        found += (
            Correction(text, float(size / output.unit), at)
            for text, size in _parts(model, output)
            if size >= _NOTICEABLE * output.unit
        )
    return sorted(found, key=lambda each: -each.size)[:_MOST_SHOWN]


def _parts(model: CorrectedModel, output: _Output) -> Iterator[tuple[str, float]]:
    """Take the level, the stretch and then each column's part out of the change, in turn."""
    change, rows = output.after - output.before, model.board.private.pool.rows
    centred = output.before - output.before.mean()
    level, stretch = change.mean(), change @ centred / max(centred @ centred, 1e-300)
    if not output.target.task.judges_order:
        yield f"{output.amount(level)} overall", abs(level)
        more = "more" if stretch > 0 else "less"
        yield f"{_rounded(100 * stretch)}% {more} spread out", abs(stretch) * centred.std()
    left, terms = change - level - stretch * centred, list(model.basis.terms)
    times = [term for term in terms if term.group == "time"]
    for _ in range(min(_MOST_COLUMNS + len(times), len(terms))):
        # Other columns follow time, so it has the first say.
        term = times.pop() if times else max(terms, key=lambda each: _means(each, rows, left).var())
        terms = [each for each in terms if each is not term]
        part = _means(term, rows, left)
        left = left - part
        if np.ptp(part):
            yield _wording(model, output, term, part), float(part.std())


def _means(term: Term, rows: Integers | slice, values: Floats) -> Floats:
    codes = term.codes[rows]
    return np.asarray((np.bincount(codes, values) / (np.bincount(codes) + 5))[codes])


def _wording(model: CorrectedModel, output: _Output, term: Term, part: Floats) -> str:
    codes = term.codes[model.board.private.pool.rows]
    if term.levels:
        code = int(np.argmax(np.bincount(codes, part**2)))
        return f"{output.amount(part[codes == code][0])} where {term.column} is {term.levels[code]}"
    known = codes[codes > 0]
    low, high = np.quantile(known, [1 / 3, 2 / 3]) if len(known) else (0, 0)
    names = [f"where {term.column} is {each}" for each in ("low", "middling", "high", "missing")]
    if term.group == "time":
        names[:3] = (
            f"in the {each} rows by {term.column}" for each in ("earlier", "middle", "later")
        )
    thirds = np.where(codes == 0, 3, (codes > low).astype(int) + (codes > max(high, low)))
    if not (thirds == 2).any():  # A column of two values has no middle.
        thirds[thirds == 1] = 2
    counts = np.maximum(np.bincount(thirds, minlength=4), 1)
    sums = np.bincount(thirds, part, 4)
    third = int(np.argmax(sums**2 / counts))
    return f"{output.amount(sums[third] / counts[third])} {names[third]}"
