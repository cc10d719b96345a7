"""The result of a sweep."""

from __future__ import annotations

import csv
import html
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, overload

from tilewright.arguments import as_path, as_text, mistake
from tilewright.options import PathLike
from tilewright.results import Record
from tilewright.sweeping import plot
from tilewright.sweeping.folder import write_whole
from tilewright.sweeping.measure import FIGURES, OK, Result
from tilewright.sweeping.points import Point, cell, label

_RATE = "samples_per_second"
_PRINTED = {
    _RATE: ("modelled samples/s", "{:.1f}"),
    "latency_ms": ("latency ms", "{:.3f}"),
    "error": ("error", "{:.2%}"),
    "cores": ("cores", "{}"),
    "epochs": ("epochs", "{}"),
}


def checked_cost(cost: Any, points: Sequence[Point], has_inputs: bool) -> str:
    """The column that throughput is traded against."""
    if cost is None:
        return "error" if has_inputs else "latency_ms"
    if as_text("cost", cost) == "error" and not has_inputs:
        raise mistake("cost", "the error needs inputs", "give --inputs (in Python, inputs=)")
    costs = [name for name in FIGURES if name != _RATE]
    for name in points[0].values:
        if name not in costs and all(isinstance(p.values[name], int | float) for p in points):
            costs.append(name)
    if cost not in costs:
        raise mistake("cost", f"{cost} is no column of numbers", f"give one of {', '.join(costs)}")
    return str(cost)


class SweepTable(Sequence[Record]):
    """One row for each point, in order: the varied values, `status`, and the modelled figures."""

    def __init__(
        self, points: Sequence[Point], results: Sequence[Result], has_inputs: bool, cost: str
    ) -> None:
        self._points = [Point(point.values, {}) for point in points]
        self._has_inputs = has_inputs
        self._cost = cost
        self._rows = [
            Record(point.values | {k: v for k, v in result.items() if point.values.get(k) is None})
            for point, result in zip(points, results, strict=True)
        ]

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        return self._rows[index]

    def __len__(self) -> int:
        return len(self._rows)

    def to_list(self) -> list[dict[str, Any]]:
        """The rows in plain values, as `pandas.DataFrame` takes them."""
        return [row.to_dict() for row in self._rows]

    def pareto(self, cost: str | None = None) -> list[Record]:
        """The rows that no other beats in throughput or `cost` and matches in the other."""
        return [self._rows[at] for at in self._front(self._cost_named(cost))]

    def plot(self, path: PathLike, cost: str | None = None) -> None:
        """Draws throughput against `cost`, as SVG, PNG or PDF by the path's suffix."""
        cost, file = self._cost_named(cost), Path(os.fsdecode(as_path("path", path)))
        front = self._front(cost)
        marks = [
            plot.Mark(x, rate, label(self._points[at].values), at in front)
            for at, (x, rate) in self._placed(cost).items()
        ]
        write_whole(file, plot.draw(marks, cost, len(self) - len(marks), file.suffix))

    def to_csv(self, path: PathLike) -> None:
        """Writes every column, under a line of their names."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(self._rows[0])
        for row in self.to_list():
            row["warnings"] = "\n".join(row["warnings"])
            writer.writerow("" if value is None else cell(value) for value in row.values())
        contents = text.getvalue().encode(errors="backslashreplace")
        write_whole(Path(os.fsdecode(as_path("path", path))), contents)

    def _cost_named(self, cost: str | None) -> str:
        return self._cost if cost is None else checked_cost(cost, self._points, self._has_inputs)

    def _placed(self, cost: str) -> dict[int, tuple[float, float]]:
        return {
            at: (row[cost], row[_RATE])
            for at, row in enumerate(self._rows)
            if row[cost] is not None and row[_RATE] is not None
        }

    def _front(self, cost: str) -> list[int]:
        """The cheapest first."""
        placed = self._placed(cost)
        front: list[int] = []
        for at in sorted(placed, key=lambda at: (placed[at][0], -placed[at][1])):
            if not front or placed[at][1] > placed[front[-1]][1] or placed[at] == placed[front[-1]]:
                front.append(at)
        return front

    def _cells(self) -> list[list[str]]:
        columns = {k: v for k, v in _PRINTED.items() if k != "error" or self._has_inputs}
        front = self._front(self._cost)
        lines = [
            ["", *self._points[0].values, *(title for title, _ in columns.values()), "limiter"]
        ]
        for at, (point, row) in enumerate(zip(self._points, self._rows, strict=True)):
            figures = [
                "" if row[name] is None else layout.format(row[name])
                for name, (_, layout) in columns.items()
            ]
            mark = "*" if at in front else ""
            lines.append([mark, *map(cell, point.values.values()), *figures, _note(row)])
        return lines

    def _legend(self) -> str:
        return f"* is on the Pareto front of modelled throughput against {self._cost}"

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join([*map(str.rjust, line[:-1], widths), line[-1]]) for line in cells]
        return "\n".join([*lines, self._legend()])

    def _repr_html_(self) -> str:
        rows = []
        for at, line in enumerate(self._cells()):
            tag = "td" if at else "th"
            rows.append("".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in line))
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table>{body}</table><p>{html.escape(self._legend())}</p>"


def _note(row: Record) -> str:
    """The limiter, or the first problem. The row has them all."""
    if row.status == OK:
        notes = [row.limiter or "", *row.warnings]
        shown = 2
    else:
        # A problem's later lines are indented.
        notes = re.split(r"\n(?=\S)", f"{row.status}: {row.reason}")
        shown = 1
    more = f" (and {len(notes) - shown} more)" if len(notes) > shown else ""
    return " ".join("; ".join(notes[:shown]).replace("\n  ", ": ").split()) + more
