"""A plot with its caption, and the few kinds of trace that plots are made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

Trace = dict[str, Any]

_LABEL_CHARACTERS = 28


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    traces: list[Trace]
    x: dict[str, Any]
    y: dict[str, Any]

    @property
    def figure(self) -> dict[str, Any]:
        return {"data": self.traces, "layout": {"xaxis": self.x, "yaxis": self.y}}


def plain(text: object) -> str:
    """Plotly reads tags in text, and `%{}` in a trace's name."""
    return escape(str(text), quote=False).replace("%", "&#37;")


def axis(title: str, **options: object) -> dict[str, Any]:
    return {"title": {"text": plain(title)}, **options}


def shortened(names: Sequence[str]) -> list[str]:
    """Cut long names in the middle, and number any that then look alike.

    >>> shortened([f"mean of the bids of each device for each {each}" for each in ("hour", "day")])
    ['mean of the b… for each hour', 'mean of the b…e for each day']
    >>> shortened([f"the mean of {each} bids of each device" for each in ("a few", "a lot")])[1]
    'the mean of a…of each device (2)'
    """
    half = _LABEL_CHARACTERS // 2
    short = [
        name if len(name) <= _LABEL_CHARACTERS else f"{name[: half - 1]}…{name[-half:]}"
        for name in names
    ]
    return [
        f"{each} ({at + 1})" if short.count(each) > 1 else each for at, each in enumerate(short)
    ]


def name_axis(names: Sequence[str]) -> dict[str, Any]:
    """Label marks at 0, 1, 2, downwards. Names such as "33" must not be taken for numbers."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(plain, shortened(names)))}
    return ticks | {"showgrid": False, "zeroline": False, "range": [len(names) - 0.4, -0.6]}


def points(
    name: str, x: Iterable[Any], y: Iterable[Any], text: Iterable[str] = (), **options: object
) -> Trace:
    trace: Trace = {"name": plain(name), "mode": "markers", "x": list(x), "y": list(y)}
    if labels := list(map(plain, text)):
        trace["hovertext"] = labels
    return trace | options


def line(
    name: str, x: Iterable[Any], y: Iterable[Any], text: Iterable[str] = (), **options: object
) -> Trace:
    return points(name, x, y, text, mode="lines+markers") | options


def whiskers(below: Iterable[float | None], above: Iterable[float | None]) -> dict[str, Any]:
    return {"arrayminus": list(below), "array": list(above), "thickness": 1, "width": 2}
