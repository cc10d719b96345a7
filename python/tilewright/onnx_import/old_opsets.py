"""Brings a node of an early opset up to date with onnx's version converter.

The converter needs fixed shapes, and stops at the first op that it cannot convert. So it gets one
node at a time, once the shapes are known. It refuses or misreads the old rules of broadcasting,
which are applied here instead.
"""

from __future__ import annotations

import onnx
from onnx import version_converter

from tilewright.onnx_import.call import Call, Unsupported
from tilewright.onnx_import.value import Value

# Earlier opsets broadcast by other rules, and tell training from inference by other means.
_OLDEST_READ = 7
UPGRADED_OPSET = 9

BROADCASTING_OPS = frozenset("Add And Div Equal Greater Less Mul Or PRelu Pow Sub Xor".split())


def is_outdated(op: str, opset: int) -> bool:
    known = onnx.defs.has(op, _OLDEST_READ)
    return known and opset < onnx.defs.get_schema(op, _OLDEST_READ).since_version


def with_old_broadcast(call: Call) -> Value:
    """The second operand lines up with the first at `axis`, and a slope with the channels."""
    a, b = call[0], call[1]
    axis = 1 if call.type == "PRelu" and b.rank == 1 else call.get("axis")
    if axis is not None and b.rank < a.rank:
        b = call.reshape(b, (*b.shape, *[1] * (a.rank - call.axis(axis) - b.rank)))
    result = call.apply(call.type, a, b)
    return call.like(result, a.dtype) if result.is_real else result


def upgraded(call: Call, node: onnx.NodeProto) -> onnx.GraphProto:
    """A graph that does what the node does, and has its names for inputs and outputs."""
    inputs = [
        onnx.helper.make_value_info(name, value.type_proto())
        for name, value in zip(node.input, call.inputs, strict=True)
        if value
    ]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    model = onnx.helper.make_model(
        onnx.helper.make_graph([node], "old", inputs, outputs),
        opset_imports=[onnx.helper.make_opsetid("", call.opset)],
    )
    try:
        return version_converter.convert_version(model, UPGRADED_OPSET).graph
    except (RuntimeError, version_converter.ConvertError) as error:
        why = str(error).rpartition("failed: ")[2].strip()
        raise Unsupported(
            f"onnx cannot convert it from opset {call.opset} ({why})",
            f"export the model with opset {UPGRADED_OPSET} or later",
        ) from error
