"""Draws a sweep's Pareto plot."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass

from tilewright.arguments import mistake
from tilewright.sweeping.packages import optional

_TITLES = {"latency_ms": "Modelled latency, ms", "error": "Relative L2 error against exact"}
_MOST_NAMED = 24
_FRONT, _OTHERS = "#2563eb", "#9ca3af"


@dataclass(frozen=True)
class Mark:
    cost: float
    rate: float
    label: str
    on_front: bool


def _overlap(place: tuple[float, float], mark: Mark, width: float, height: float) -> bool:
    return abs(place[0] - mark.cost) < 0.02 * width and abs(place[1] - mark.rate) < 0.02 * height


def draw(marks: Sequence[Mark], cost: str, absent: int, suffix: str) -> bytes:
    """`absent` points have no place in the plot, and its title says so."""
    kind = suffix.lower().removeprefix(".")
    if kind not in ("svg", "png", "pdf"):
        raise mistake("path", "a plot's file must end in .svg, .png or .pdf")
    matplotlib = optional("matplotlib", "the plot", "sweep")
    figures = optional("matplotlib.figure", "the plot", "sweep")
    # A name with dollar signs is no formula.
    settings = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with matplotlib.rc_context(settings | {"svg.hashsalt": "tilewright"}):
        figure = figures.Figure(figsize=(7, 4.5))
        axes = figure.subplots()
        front = sorted((mark for mark in marks if mark.on_front), key=lambda mark: mark.cost)
        others = sorted((mark for mark in marks if not mark.on_front), key=lambda mark: -mark.rate)
        axes.step([m.cost for m in front], [m.rate for m in front], where="post", color=_FRONT)
        for group, colour in ((others, _OTHERS), (front, _FRONT)):
            axes.scatter([m.cost for m in group], [m.rate for m in group], color=colour, zorder=2)
        axes.margins(0.08)
        height = 1.1 * max((mark.rate for mark in marks), default=1)
        axes.set_ylim(0, height)
        width = axes.get_xlim()[1] - axes.get_xlim()[0]
        # Names go in a key beside the plot, because near points would hide each other's.
        numbers: dict[tuple[float, float], list[str]] = {}
        for number, mark in enumerate([*front, *others][:_MOST_NAMED], 1):
            near = (place for place in numbers if _overlap(place, mark, width, height))
            numbers.setdefault(next(near, (mark.cost, mark.rate)), []).append(str(number))
            name = "".join(c if c.isprintable() else "?" for c in f"{number}: {mark.label}")
            top, colour = 1 - 0.042 * number, _FRONT if mark.on_front else "#4b5563"
            axes.text(1.03, top, name, transform=axes.transAxes, color=colour, fontsize=8)
        for place, names in numbers.items():
            axes.annotate(",".join(names), place, (4, 4), textcoords="offset points", fontsize=8)
        note = f"; {absent} of {len(marks) + absent} points have no result" if absent else ""
        axes.set_title(f"Pareto front in blue{note}", fontsize=10)
        axes.set(xlabel=_TITLES.get(cost, cost), ylabel="Modelled samples a second")
        axes.grid(alpha=0.3)
        picture = io.BytesIO()
        undated = {"Date": None} if kind == "svg" else None
        figure.savefig(picture, format=kind, bbox_inches="tight", metadata=undated)
    return picture.getvalue()
