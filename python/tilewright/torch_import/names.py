"""Names the nodes, inputs and outputs of an exported model."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

import onnx

_HOLD_WEIGHTS = ("Conv", "ConvTranspose", "Gemm")


def name_by_module(model: onnx.ModelProto) -> None:
    """Names each node for its place in the module tree: `/encoder/layer.0/query/MatMul`."""
    counts: Counter[str] = Counter()
    for node in model.graph.node:
        properties = {entry.key: entry.value for entry in node.metadata_props}
        # The modules that the node is inside, outermost first, and then the node itself.
        scopes = ast.literal_eval(properties.get("pkg.torch.onnx.name_scopes", "[]"))[:-1]
        path = scopes[-1] if scopes else ""
        if node.op_type in _HOLD_WEIGHTS and node.input[1].endswith(".weight"):
            # The exporter folds batch norm into these, and then files them under the norm.
            path = node.input[1].removesuffix(".weight")
        name = ""
        for part in path.split(".")[1:]:
            name += f".{part}" if part.isdigit() and name else f"/{part}"
        name += f"/{node.op_type}"
        node.name = f"{name}_{counts[name]}" if counts[name] else name
        counts[name] += 1


def name_ends(model: onnx.ModelProto, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Names the inputs and outputs. Any other value that has one of those names gets another.

    The exporter can be given these names, but then lets an input called `mean` and the result of
    the op `mean` be one value.
    """
    graph = model.graph
    graphs = list(_with_branches(graph))
    reserved = {*inputs, *outputs}
    defined = {name for g in graphs for node in g.node for name in node.output}
    defined |= {tensor.name for g in graphs for tensor in g.initializer}
    taken = defined | reserved
    renamed = {}
    for name in sorted(defined & reserved):
        renamed[name] = unused(name, "_", taken)
        taken.add(renamed[name])
    renamed |= {value.name: name for value, name in zip(graph.input, inputs, strict=True)}
    for g in graphs:
        for value in [*g.input, *g.output, *g.value_info, *g.initializer]:
            value.name = renamed.get(value.name, value.name)
        for node in g.node:
            node.input[:] = [renamed.get(name, name) for name in node.input]
            node.output[:] = [renamed.get(name, name) for name in node.output]
    # An output may also be an input, a weight or another output.
    for value, name in zip(graph.output, outputs, strict=True):
        graph.node.append(onnx.helper.make_node("Identity", [value.name], [name]))
        value.name = name


def unused(name: str, suffix: str, taken: set[str]) -> str:
    while name in taken:
        name += suffix
    return name


def _with_branches(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _with_branches(attribute.g)
