"""Plots of what probes have taught."""

from collections.abc import Sequence

import numpy as np

from app.db.base import Json
from app.methods.probing import curves
from app.probing.schemas.blends import BlendRead, BlendSummary
from app.web.charts.chart import Chart, Trace, axis, line, name_axis, points, whiskers

_COEFFICIENTS_SHOWN = 30
_CURVE_POINTS = 101


def coefficients(blend: BlendRead) -> Chart | None:
    if blend.members:
        return None
    largest = sorted(blend.features, key=lambda each: -abs(each.coefficient))[:_COEFFICIENTS_SHOWN]
    names, sizes = [each.feature for each in largest], [each.coefficient for each in largest]
    trace = points("Coefficient", sizes, range(len(names)), names, hoverinfo="x+text")
    note = f"The {len(names)} largest of {len(blend.features):,}"
    if intervals := [
        (each.coefficient - each.low, each.high - each.coefficient)
        for each in largest
        if each.low is not None and each.high is not None
    ]:
        trace["error_x"] = whiskers(*zip(*intervals, strict=True))
        note += ", with 90% intervals"
    return Chart("Coefficients", f"{note}.", [trace], axis("Coefficient"), name_axis(names))


def public_against_train(blend: BlendRead) -> Chart | None:
    probed = [each for each in blend.features if each.public_auc and each.train_auc is not None]
    if not probed:
        return None
    real = points(
        "Real",
        (each.train_auc for each in probed),
        (each.public_auc for each in probed),
        (f"Feature {each.feature}" for each in probed),
    )
    if blend.calibration is None:
        return _auc_chart([real], "One point a feature. A `calibrated` blend adds a simulation.")
    note = "The simulation that looks most like this competition, beside the real features."
    return _auc_chart([real, _simulated(blend.calibration)], note)


def simulation(result: Json) -> Chart:
    return _auc_chart([_simulated(result)], "One draw from the simulated world.")


def _simulated(calibration: Json) -> Trace:
    example = calibration["example"]
    marker = {"symbol": "circle-open"}
    return points("Simulated", example["train_auc"], example["public_auc"], marker=marker)


def _auc_chart(traces: list[Trace], note: str) -> Chart:
    return Chart("Public against train AUC", note, traces, axis("Train AUC"), axis("Public AUC"))


def shrinkage(blend: BlendRead) -> Chart | None:
    features = [each for each in blend.features if each.raw is not None]
    if not features:
        return None
    raw = np.array([each.raw for each in features])
    grid = np.linspace(-1, 1, _CURVE_POINTS) * np.abs(raw).max()
    traces = [
        points(
            "This blend",
            raw.tolist(),
            (each.coefficient for each in features),
            (f"Feature {each.feature}" for each in features),
        )
    ]
    if blend.curve:
        traces.append(line("Learnt curve", *np.transpose(blend.curve).tolist(), mode="lines"))
    traces += [
        line(name, grid.tolist(), curve(grid).tolist(), mode="lines", line={"dash": "dot"})
        for name, curve in (("curve_50", curves.curve_50), ("curve_300", curves.curve_300))
    ]
    note = "Small raw coefficients are mostly noise, so they shrink the most."
    return Chart("Shrinkage", note, traces, axis("Raw coefficient"), axis("Final coefficient"))


def forecasts(newest_first: Sequence[BlendSummary]) -> Chart | None:
    latest = {each.scores: each.forecast for each in reversed(newest_first) if each.forecast}
    if not latest:
        return None
    spent = sorted(latest)
    private = [latest[count].private for count in spent]
    trace = line(
        "Forecast",
        spent,
        (each.mean for each in private),
        error_y=whiskers(
            (each.mean - each.low for each in private), (each.high - each.mean for each in private)
        ),
    )
    note = "Of each `posterior` blend, with 90% intervals. Once it levels off, probes add little."
    x = axis("Scores used", zeroline=False)
    return Chart("Forecast private score", note, [trace], x, axis("Private score"))


def rehearsal(result: Json) -> Chart:
    days = result["curve"]
    traces = [
        line(
            board.capitalize(),
            (day["probes"] for day in days),
            (day[board] for day in days),
            (f"Day {day['day']}" for day in days),
        )
        for board in ("private", "public")
    ]
    if reference := result.get("reference"):
        ends = [days[0]["probes"], days[-1]["probes"]]
        name, dots = "A boosted model, private", {"dash": "dot"}
        traces.append(line(name, ends, [reference["private"]] * 2, mode="lines", line=dots))
    note = "The blend's scores, day by day. Where public runs ahead, the board is being overfitted."
    return Chart("Rehearsal", note, traces, axis("Probes spent"), axis("Score"))
