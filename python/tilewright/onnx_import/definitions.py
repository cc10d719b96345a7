"""Holds a model to ONNX's rule that each value is defined once."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator

import onnx

from tilewright.errors import BadInput, Problem
from tilewright.onnx_import.value import text

_MAX_PROBLEMS = 20

# What defines each value that a node can see.
_Definers = ChainMap[str, str]


def check_definitions(model: onnx.ModelProto) -> None:
    """Otherwise a reader would get whichever definition was imported last."""
    problems = list(_in_graph(model.graph, ChainMap()))
    for function in model.functions:
        definers: _Definers = ChainMap()
        for name in function.input:
            problems += _define(name, f"an input of {text(function.name)}", definers)
        problems += _in_nodes(function.node, definers)
    functions = Counter((f.domain, f.name, f.overload) for f in model.functions)
    problems += [
        Problem("bad-model", text(name), "the model defines this function twice")
        for (_, name, _), count in functions.items()
        if count > 1
    ]
    if problems:
        raise BadInput(problems[:_MAX_PROBLEMS])


def _define(name: str, definer: str, definers: _Definers) -> Iterator[Problem]:
    if name in definers:
        message = f"this value is defined twice: by {definers[name]}, and by {definer}"
        yield Problem("bad-model", text(name), message, "give one of them another name")
    elif name:
        definers[name] = definer


def _in_graph(graph: onnx.GraphProto, outer: _Definers) -> Iterator[Problem]:
    # A branch's inputs and initializers may hide outer values, and an initializer may be an input.
    inputs: _Definers = ChainMap()
    weights: _Definers = ChainMap()
    for value in graph.input:
        yield from _define(value.name, "an input", inputs)
    for tensor in graph.initializer:
        yield from _define(tensor.name, "an initializer", weights)
    yield from _in_nodes(graph.node, outer.new_child({**inputs, **weights}))


def _in_nodes(nodes: Iterable[onnx.NodeProto], definers: _Definers) -> Iterator[Problem]:
    for node in nodes:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _in_graph(attribute.g, definers)
        label = f"the {text(node.op_type)} node {text(node.name)}".rstrip()
        for name in node.output:
            yield from _define(name, label, definers)
