"""Draws the gains of bench/rebalance.py as an SVG bar chart."""

from __future__ import annotations

import math
from html import escape
from typing import NamedTuple

LEFT, TOP, WIDTH, ROW = 250, 58, 480, 27
OURS, BASELINE, INK, FAINT = "#2563eb", "#a8b3c4", "#1f2937", "#e5e7eb"


class Bar(NamedTuple):
    name: str
    is_newest: bool
    ribbon: float
    optimal: float
    bound: float


def text(x: float, y: float, words: str, extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {extra}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'
    )


def chart_svg(bars: list[Bar]) -> str:
    bars = sorted(bars, key=lambda bar: not bar.is_newest)
    most = math.ceil(max(bar.bound for bar in bars))
    unit, bottom = WIDTH / most, TOP + ROW * len(bars)
    parts = [
        box(0, 0, LEFT + WIDTH + 30, bottom + 28, "white"),
        text(
            12,
            20,
            "Modelled throughput over Tenstorrent's test netlists (the five newest in bold)",
            'font-size="14"',
        ),
    ]
    for x, colour, width, label in (
        (LEFT, OURS, 12, "tilewright"),
        (LEFT + 110, BASELINE, 12, "--policy ribbon"),
        (LEFT + 250, INK, 2, "search bound"),
    ):
        parts += [box(x, 32, width, 12, colour), text(x + width + 5, 42, label)]
    for gain in range(most + 1):
        parts.append(
            box(LEFT + gain * unit, TOP - 4, 1, bottom - TOP + 4, INK if gain == 1 else FAINT)
        )
        parts.append(text(LEFT + gain * unit, bottom + 16, f"{gain}x", 'text-anchor="middle"'))
    for index, bar in enumerate(bars):
        y = TOP + index * ROW
        weight = 'font-weight="bold"' if bar.is_newest else ""
        parts += [
            text(LEFT - 8, y + 14, bar.name, f'text-anchor="end" {weight}'),
            box(LEFT, y, bar.optimal * unit, 14, OURS),
            text(
                LEFT + bar.optimal * unit - 4,
                y + 11,
                f"{bar.optimal:.2f}",
                'text-anchor="end" fill="white"',
            ),
            box(LEFT, y + 15, bar.ribbon * unit, 6, BASELINE),
            box(LEFT + bar.bound * unit, y, 2, 21, INK),
        ]
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 28}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )
