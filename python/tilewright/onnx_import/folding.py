"""Computes nodes on constants with onnx's own reference ops.

Shapes in an exported model are themselves computed, in int64, so this cannot wait for the
compiler's folding. Ops that can be slow are left to that, which bounds its work.

The reference ops have faults, so their results are held to the shapes that onnx infers, and the
ops whose references are known to be wrong are computed here.
"""

from __future__ import annotations

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported
from tilewright.onnx_import.value import Value

_QUICK_OPS = frozenset(
    """
    Abs Add And ArgMax ArgMin BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil
    Clip Compress Concat ConstantOfShape Cos CumSum DequantizeLinear Div DynamicQuantizeLinear Equal
    Exp Expand EyeLike Flatten Floor Gather GatherElements GatherND Greater GreaterOrEqual IsInf
    IsNaN Less LessOrEqual Log Max Mean Min Mod Mul Neg NonZero Not OneHot Or Pad Pow QuantizeLinear
    Range Reciprocal ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu
    Reshape Round ScatterElements ScatterND Sign Sin Slice Split Sqrt Squeeze Sub Sum Tanh Tile TopK
    Transpose Trilu Unsqueeze Where Xor
    """.split()
)

# These yield no more than a few times what they are given, so their shape need not be known.
_BOUNDED = frozenset(["Compress", "NonZero", "Slice", "Transpose"])

_RESHAPES = frozenset(["Flatten", "Reshape", "Squeeze", "Unsqueeze"])

# The constants that a model may create beyond those it holds: 1 GiB of float32.
_MAX_NEW_ELEMENTS = 1 << 28


class Folder:
    def __init__(self) -> None:
        self._new_elements = 0

    def fold(self, call: Call, node: onnx.NodeProto) -> list[Value] | None:
        """The node's outputs, or None if it is not to be folded."""
        if call.type not in _QUICK_OPS or any(value.array is None for value in call.given()):
            return None
        if call.type not in _BOUNDED:
            self._charge(call)
        arrays = _compute(call, node)
        for array, inferred in zip(arrays, call.results, strict=False):
            if inferred.known_shape not in (None, array.shape):
                raise Unsupported(
                    f"onnx {onnx.__version__} computes it with the shape {list(array.shape)}, but "
                    f"infers {list(inferred.shape)}; store its result as an initializer"
                )
        return [Value.constant(array, call.name) for array in arrays]

    def _charge(self, call: Call) -> None:
        if any(result.known_shape is None for result in call.results):
            raise ValueError("its inputs give its result no shape")
        growth = sum(r.size for r in call.results) - sum(value.size for value in call.given())
        if self._new_elements + growth > _MAX_NEW_ELEMENTS:
            raise Unsupported(
                f"with {list(call.result_shape)}, the model would compute over "
                f"{_MAX_NEW_ELEMENTS} constant values"
            )
        self._new_elements += max(growth, 0)


def _compute(call: Call, node: onnx.NodeProto) -> list[Array]:
    if call.type == "ConstantOfShape":
        fill = np.asarray(call.get("value", np.float32(0))).reshape(())
        return [np.broadcast_to(fill, call.result_shape)]
    if call.type in _RESHAPES:
        # Before opset 13, the reference inserts Unsqueeze's axes one by one, in the order given.
        return [call.constant(0, "data").reshape(call.result_shape)]
    if call.type == "Slice":
        return [_sliced(call)]
    over_no_axis = call.get("noop_with_empty_axes") and not call.setting(1, "axes")
    if call.type in ("ReduceL1", "ReduceL2") and over_no_axis:
        # Before onnx 1.24, the reference leaves the sign.
        return [np.abs(call.constant(0, "data"))]

    feeds = {
        name: value.array for name, value in zip(node.input, call.inputs, strict=True) if value
    }
    graph = onnx.helper.make_graph(
        [node],
        "fold",
        [onnx.ValueInfoProto(name=name) for name in feeds],
        [onnx.ValueInfoProto(name=name) for name in node.output],
    )
    # Before opset 19 the reference has no DequantizeLinear or QuantizeLinear of its own.
    opset = max(call.opset, 19) if call.type.endswith("Linear") else call.opset
    with np.errstate(all="ignore"):
        arrays = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
    return [np.asarray(array) for array in arrays]


def _sliced(call: Call) -> Array:
    """The reference slices as Python does: backwards from before an axis, it finds nothing."""
    data = call.constant(0, "data")
    starts, ends = call.setting(1, "starts", []), call.setting(2, "ends", [])
    axes = call.setting(3, "axes", range(len(starts)))
    steps = call.setting(4, "steps", [1] * len(starts))
    key = [slice(None)] * data.ndim
    for axis, start, end, step in zip(map(call.axis, axes), starts, ends, steps, strict=True):
        key[axis] = slice(max(start, -data.shape[axis]), end, step)
    return data[tuple(key)]
