"""A graph as Python builds it, on its way to the compiler or to graph JSON."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilewright import _core
from tilewright.errors import Problem

FORMAT_VERSION = 1

Shape = tuple[int, ...]
Array = NDArray[Any]


@dataclass(eq=False)
class Node:
    """One op of docs/graph-json.md."""

    op: str
    name: str
    source: str
    inputs: list[Node] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    values: Array | None = None
    """Of a constant, in any dtype."""


@dataclass
class Output:
    name: str
    node: Node
    dtype: str


@dataclass
class GraphDocument:
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    data_files: tuple[Path, ...] = ()
    """Of an imported model: the files beside it that hold its tensors."""
    warnings: tuple[Problem, ...] = ()
    """The compiler gives them with its own."""

    def live_nodes(self) -> list[Node]:
        """The inputs, and the nodes that an output needs."""
        live = {output.node for output in self.outputs}
        for node in reversed(self.nodes):
            if node in live:
                live.update(node.inputs)
        return [node for node in self.nodes if node in live or node.op == "input"]

    def graph(self) -> _core.Graph:
        """The compiler's own form of it."""
        return core_graph(*self.contents())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON, and the constants beside it."""
        write_graph(path, *self.contents())

    def contents(self) -> tuple[dict[str, Any], dict[int, Array]]:
        """What graph JSON holds, and the constants by their offsets."""
        nodes = self.live_nodes()
        names = _unique_names(nodes)
        entries, constants, offset = [], {}, 0
        for node in nodes:
            entry: dict[str, Any] = {"name": names[node], "op": node.op}
            if node.source != names[node]:
                entry["source"] = node.source
            if node.inputs:
                entry["inputs"] = [names[operand] for operand in node.inputs]
            entry.update({key: _plain(value) for key, value in node.fields.items()})
            if node.values is not None:
                entry.update(shape=node.values.shape, offset=offset)
                constants[offset] = node.values
                offset += 4 * node.values.size
            entries.append(entry)
        outputs = [{"name": o.name, "value": names[o.node], "dtype": o.dtype} for o in self.outputs]
        header: dict[str, Any] = {"format_version": FORMAT_VERSION, "tensors": ""}
        if self.warnings:
            keys = "rule", "subject", "message", "remedy"
            header["warnings"] = [{k: getattr(each, k) for k in keys} for each in self.warnings]
        return header | {"nodes": entries, "outputs": outputs}, constants


def core_graph(document: dict[str, Any], constants: dict[int, Array]) -> _core.Graph:
    with np.errstate(over="ignore"):
        return _core.Graph(document, constants)


def write_graph(
    path: str | os.PathLike[str], document: dict[str, Any], constants: dict[int, Array]
) -> None:
    tensor_path = Path(f"{os.fspath(path)}.tensors")
    with tensor_path.open("wb") as tensors, np.errstate(over="ignore"):
        for values in constants.values():
            tensors.write(np.ascontiguousarray(values, "<f4").data)
    warnings = document.get("warnings")
    Path(path).write_text(
        f'{{\n  "format_version": {FORMAT_VERSION},\n'
        f'  "tensors": {json.dumps(tensor_path.name)},\n'
        + (f'  "warnings": {_one_a_line(warnings)},\n' if warnings else "")
        + f'  "nodes": {_one_a_line(document["nodes"])},\n'
        f'  "outputs": {_one_a_line(document["outputs"])}\n}}\n'
    )


def _unique_names(nodes: list[Node]) -> dict[Node, str]:
    """Inputs have the first claim to a name, then ops, then constants."""
    names: dict[Node, str] = {}
    taken: set[str] = set()
    numbers: Counter[str] = Counter()
    for node in sorted(nodes, key=lambda node: (node.op != "input", node.op == "constant")):
        name = node.name
        while name in taken:
            numbers[node.name] += 1
            name = f"{node.name}.{numbers[node.name]}"
        taken.add(name)
        names[node] = name
    return names


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(element) for element in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _one_a_line(items: list[dict[str, Any]]) -> str:
    return "[\n    " + ",\n    ".join(map(json.dumps, items)) + "\n  ]"
