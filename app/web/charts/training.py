"""Plots of models, and of the rows that they learn from."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from app.db.base import Json
from app.ledger.schemas import Tracking
from app.probing.schemas.inference import SharePeriod
from app.training.schemas.models import ModelRead
from app.web.charts.chart import Chart, axis, line, name_axis, points, whiskers
from app.web.formats import label, value

_IMPORTANCES_SHOWN = 20
_MOST_LINES = 12
_OUTCOMES = ("score", "loss", "score_deviation")
_LOG_AXIS_SPAN = 30


def importances(model: ModelRead) -> Chart | None:
    largest = dict(islice(model.importances.items(), _IMPORTANCES_SHOWN))
    if not largest:
        return None
    bars = points("Importance", largest.values(), range(len(largest)), largest, hoverinfo="x+text")
    return Chart(
        "Importances",
        f"The {len(largest)} largest, as shares of the whole.",
        [bars | {"type": "bar", "orientation": "h"}],
        axis("Share", tickformat=".0%", hoverformat=".2%"),
        name_axis(list(largest)),
    )


def subset_sizes(model: ModelRead) -> Chart | None:
    if not (sizes := model.sizes):
        return None
    counts, has_auc = [each.size for each in sizes], sizes[0].auc is not None
    traces = [
        line(label(name), counts, (getattr(each, name) for each in sizes))
        for name in (("auc", "sensitivity", "specificity") if has_auc else ("score",))
    ]
    deviations = [each.auc_deviation if has_auc else each.score_deviation for each in sizes]
    traces[0]["error_y"] = whiskers(deviations, deviations)
    chosen = next(each.size for each in sizes if each.selected)
    return Chart(
        f"{'AUC' if has_auc else 'Score'} against subset size",
        f"Means and deviations over the outer resamples. It kept {chosen} features.",
        traces,
        _fitting_axis("Features kept", counts),
        axis("On the rows left out"),
    )


def tuning(model: ModelRead) -> Chart | None:
    """Against the setting that took the most values, with a line for each choice of the others."""
    rows = [row for row in model.tuning if "error" not in row]
    outcome = next((name for name in _OUTCOMES if rows and name in rows[0]), None)
    if len(rows) < 2 or outcome is None:
        return None
    distinct = {name: {value(row.get(name)) for row in rows} for name in rows[0]}
    varied = [name for name in distinct if name not in _OUTCOMES and len(distinct[name]) > 1]
    numeric = [name for name in varied if all(isinstance(row[name], int | float) for row in rows)]
    if not varied:
        return None
    along = max(numeric or varied, key=lambda name: len(distinct[name]))

    def others(row: Json) -> str:
        return ", ".join(f"{name} {value(row[name])}" for name in varied if name != along)

    lines = defaultdict(list)
    for row in sorted(rows, key=lambda row: row[along]) if numeric else rows:
        lines[others(row)].append(row)
    is_scattered = len(lines) > _MOST_LINES or len(lines) == len(rows)
    traces = [
        (points if is_scattered else line)(
            name, (row[along] for row in own), (row[outcome] for row in own), map(others, own)
        )
        for name, own in ({"": rows} if is_scattered else lines).items()
    ]
    x = _fitting_axis(label(along), [row[along] for row in rows]) if numeric else axis(label(along))
    note = "Each setting that was tried. These scores guided the choice, so they flatter it."
    return Chart("Tuning", note, traces, x, axis(label(outcome)))


def _fitting_axis(title: str, values: Sequence[float]) -> Json:
    is_wide = 0 < min(values) * _LOG_AXIS_SPAN <= max(values)
    return (
        axis(title, type="log", dtick="D2", minorloglabels="complete") if is_wide else axis(title)
    )


def validation_against_board(tracking: Tracking) -> Chart | None:
    if not (files := tracking.files):
        return None
    validated, public = [each.cv_score for each in files], [each.public_score for each in files]
    names = [f"{each.description[:60]} #{each.submission}" for each in files]
    ends = [min(*validated, *public), max(*validated, *public)]
    traces = [
        points("Submissions", validated, public, names, marker={"size": 10}),
        line("Equal scores", ends, ends, mode="lines", line={"dash": "dot"}, hoverinfo="skip"),
    ]
    x, y = axis("Validation score"), axis("Public score")
    return Chart("Does validation track the board?", tracking.message, traces, x, y)


def class_shares(periods: Sequence[SharePeriod]) -> Chart | None:
    if len(periods) < 2:
        return None
    latest, starts = periods[-1].shares, [each.start.isoformat() for each in periods]
    commonest = sorted(latest, key=lambda name: -latest[name])[:_MOST_LINES]
    traces = [line(name, starts, (each.shares[name] for each in periods)) for name in commonest]
    note = "Among the training rows, in periods of about equally many."
    y = axis("Share", tickformat=".0%", hoverformat=".1%", rangemode="tozero")
    return Chart(
        "Class shares over time",
        note,
        traces,
        axis("Start of the period", hoverformat="%e %b %Y"),
        y,
    )
