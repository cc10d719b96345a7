"""Tells what a value is computed from, which decides whether the host can keep it exact."""

from __future__ import annotations

from collections.abc import Iterator

from tilewright.graph_document import Node
from tilewright.onnx_import.value import Value

LARGEST_CHIP_INTEGER = 256

# The host takes a node only if none of these leads to it. See "The host's share" in lowering.md.
_CHIP_OPS = frozenset(
    ["matmul", "conv", "conv_transpose", "max_pool", "average_pool"]
    + ["softmax", "layer_norm", "rms_norm", "group_norm"]
)


def _ancestors(value: Value) -> Iterator[Node]:
    pending = [value.node] if value.node else []
    seen = set(pending)
    while pending:
        node = pending.pop()
        yield node
        unseen = [operand for operand in node.inputs if operand not in seen]
        seen.update(unseen)
        pending += unseen


def _gives_activations(node: Node) -> bool:
    if node.op == "input":
        return "float" in node.fields["dtype"]
    if node.op == "embedding":
        table = node.inputs[0].values
        return table is not None and table.dtype.kind not in "biu"
    return node.op in _CHIP_OPS


def depends_on_inputs(value: Value) -> bool:
    return any(node.op == "input" for node in _ancestors(value))


def depends_on_activations(value: Value) -> bool:
    return any(map(_gives_activations, _ancestors(value))) and depends_on_inputs(value)
