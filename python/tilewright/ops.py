"""The functions from which `Builder` graphs and `jit` functions are made.

Each takes tensors, arrays or numbers. Given no tensor, it computes its result as a numpy array, so
a function over these ops is also its own reference.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilewright.arguments import (
    as_flag,
    as_integer,
    as_integers,
    as_list,
    as_number,
    as_text,
    is_sequence,
    mistake,
    wrong_type,
)
from tilewright.arrays import as_array
from tilewright.builder import Tensor, TensorLike, apply, cast, promoted, reduced

Axes = int | Sequence[int] | None
Pair = int | tuple[int, int]


def _real(
    op_type: str,
    *operands: TensorLike,
    optional: Sequence[TensorLike | None] = (),
    **attributes: Any,
) -> Any:
    reals = [cast(operand, np.float32) for operand in operands]
    reals += [None if operand is None else cast(operand, np.float32) for operand in optional]
    return apply(op_type, *reals, **attributes)


def _operand(x: TensorLike) -> Any:
    return x if isinstance(x, Tensor) else as_array("", x)


def _pair(name: str, value: Pair) -> list[int]:
    pair = as_integers(name, value) * (1 if is_sequence(value) else 2)
    if not pair:
        raise wrong_type(name, value, "an integer or a pair of them")
    return pair


def abs(x: TensorLike) -> Any:
    """The magnitude of each element."""
    return _real("Abs", x)


def exp(x: TensorLike) -> Any:
    """e to the power of each element."""
    return _real("Exp", x)


def log(x: TensorLike) -> Any:
    """The natural logarithm."""
    return _real("Log", x)


def sqrt(x: TensorLike) -> Any:
    """The square root."""
    return _real("Sqrt", x)


def reciprocal(x: TensorLike) -> Any:
    """`1 / x`."""
    return _real("Reciprocal", x)


def sin(x: TensorLike) -> Any:
    """The sine, of radians."""
    return _real("Sin", x)


def cos(x: TensorLike) -> Any:
    """The cosine, of radians."""
    return _real("Cos", x)


def tanh(x: TensorLike) -> Any:
    """The hyperbolic tangent."""
    return _real("Tanh", x)


def sigmoid(x: TensorLike) -> Any:
    """`1 / (1 + exp(-x))`."""
    return _real("Sigmoid", x)


def relu(x: TensorLike) -> Any:
    """`max(x, 0)`."""
    return _real("Relu", x)


def leaky_relu(x: TensorLike, slope: float = 0.01) -> Any:
    """`x` where it is positive, and `slope * x` elsewhere."""
    return _real("LeakyRelu", x, alpha=as_number("slope", slope))


def gelu(x: TensorLike, approximate: bool = False) -> Any:
    """GELU by erf, or by tanh if `approximate`."""
    # PyTorch's words, which are ONNX's.
    if isinstance(approximate, str) and approximate in ("tanh", "none"):
        return _real("Gelu", x, approximate=approximate)
    return _real("Gelu", x, approximate="tanh" if as_flag("approximate", approximate) else "none")


def silu(x: TensorLike) -> Any:
    """`x * sigmoid(x)`."""
    return _real("Mul", x, sigmoid(x))


def clip(x: TensorLike, low: float | None = None, high: float | None = None) -> Any:
    """`x`, held between the bounds that are given."""
    return _real("Clip", x, optional=[low, high])


def add(a: TensorLike, b: TensorLike) -> Any:
    """`a + b`."""
    return apply("Add", *promoted(a, b))


def subtract(a: TensorLike, b: TensorLike) -> Any:
    """`a - b`."""
    return apply("Sub", *promoted(a, b))


def multiply(a: TensorLike, b: TensorLike) -> Any:
    """`a * b`."""
    return apply("Mul", *promoted(a, b))


def divide(a: TensorLike, b: TensorLike) -> Any:
    """`a / b`."""
    return _real("Div", a, b)


def maximum(a: TensorLike, b: TensorLike) -> Any:
    """The larger of each pair of elements."""
    return apply("Max", *promoted(a, b))


def minimum(a: TensorLike, b: TensorLike) -> Any:
    """The smaller of each pair of elements."""
    return apply("Min", *promoted(a, b))


def where(condition: TensorLike, a: TensorLike, b: TensorLike) -> Any:
    """`a` where `condition` holds, and `b` elsewhere."""
    return apply("Where", cast(condition, np.bool_), *promoted(a, b))


def matmul(a: TensorLike, b: TensorLike) -> Any:
    """`a @ b`, by numpy's rules."""
    return _real("MatMul", a, b)


def einsum(equation: str, *operands: TensorLike) -> Any:
    """numpy's einsum, for one or two operands with no repeated label in either."""
    return _real("Einsum", *operands, equation=as_text("equation", equation))


def sum(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Any:
    """The sum over `axis`, or over everything."""
    return reduced("ReduceSum", x, axis, keepdims)


def mean(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Any:
    """The mean over `axis`, or over everything."""
    return reduced("ReduceMean", x, axis, keepdims)


def max(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Any:
    """The largest element along `axis`, or of all."""
    return reduced("ReduceMax", x, axis, keepdims)


def min(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Any:
    """The smallest element along `axis`, or of all."""
    return reduced("ReduceMin", x, axis, keepdims)


def softmax(x: TensorLike, axis: int = -1) -> Any:
    """Exponentials that sum to 1 along `axis`."""
    return _real("Softmax", x, axis=as_integer("axis", axis))


def layer_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    shift: TensorLike | None = None,
    epsilon: float = 1e-5,
) -> Any:
    """Gives the last axis mean 0 and variance 1, then scales and shifts it."""
    scale = np.ones(_operand(x).shape[-1:]) if scale is None else scale
    epsilon = as_number("epsilon", epsilon)
    return _real("LayerNormalization", x, scale, optional=[shift], epsilon=epsilon)


def rms_norm(x: TensorLike, scale: TensorLike | None = None, epsilon: float = 1e-5) -> Any:
    """Gives the last axis a mean square of 1, then scales it."""
    scale = np.ones(_operand(x).shape[-1:]) if scale is None else scale
    return _real("RMSNormalization", x, scale, epsilon=as_number("epsilon", epsilon))


def conv2d(
    x: TensorLike,
    weights: TensorLike,
    bias: TensorLike | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Any:
    """Convolves `[N, C, H, W]` with `[M, C / groups, kH, kW]`, as PyTorch does."""
    return _real(
        "Conv",
        x,
        weights,
        optional=[bias],
        group=as_integer("groups", groups),
        strides=_pair("stride", stride),
        pads=_pair("padding", padding) * 2,
        dilations=_pair("dilation", dilation),
    )


def _pool(op_type: str, x: TensorLike, kernel: Pair, stride: Pair | None, padding: Pair) -> Any:
    sides = _pair("kernel", kernel)
    steps = (
        _pair("stride", stride)
        if stride is not None and any(as_integers("stride", stride))
        else sides
    )
    return _real(op_type, x, kernel_shape=sides, strides=steps, pads=_pair("padding", padding) * 2)


def max_pool2d(x: TensorLike, kernel: Pair, stride: Pair | None = None, padding: Pair = 0) -> Any:
    """The largest element of each window of `[N, C, H, W]`. The stride defaults to the kernel."""
    return _pool("MaxPool", x, kernel, stride, padding)


def avg_pool2d(x: TensorLike, kernel: Pair, stride: Pair | None = None, padding: Pair = 0) -> Any:
    """The mean of each window of `[N, C, H, W]`. Padding does not count."""
    return _pool("AveragePool", x, kernel, stride, padding)


def _rearranged(method: str, x: TensorLike, sizes: list[int]) -> Any:
    if isinstance(x, Tensor):
        return getattr(x, method)(sizes)
    array = as_array("", x)
    try:
        return getattr(array, method)(sizes)
    except ValueError as error:
        raise mistake(method, str(error)) from None


def reshape(x: TensorLike, shape: Sequence[int]) -> Any:
    """The same elements in another shape. One size may be -1."""
    return _rearranged("reshape", x, as_integers("shape", shape))


def transpose(x: TensorLike, axes: Sequence[int] | None = None) -> Any:
    """The axes in another order: by default, reversed."""
    order = range(_operand(x).ndim)[::-1] if axes is None else axes
    return _rearranged("transpose", x, as_integers("axes", order))


def broadcast_to(x: TensorLike, shape: Sequence[int]) -> Any:
    """`x`, repeated to `shape`."""
    return apply("Expand", _operand(x), np.array(as_integers("shape", shape), np.int64))


def concat(pieces: Sequence[TensorLike], axis: int = 0) -> Any:
    """The pieces, joined along `axis`."""
    pieces = as_list("pieces", pieces, "a list of tensors")
    return apply("Concat", *promoted(*pieces), axis=as_integer("axis", axis))


def pad(x: TensorLike, amounts: Sequence[tuple[int, int]], value: float = 0.0) -> Any:
    """Surrounds `x` with `value`. Each axis has an amount before and an amount after."""
    expected = "a pair of integers for each axis"
    rows = [as_integers("amounts", row) for row in as_list("amounts", amounts, expected)]
    if len(set(map(len, rows))) > 1:
        raise wrong_type("amounts", amounts, expected)
    pads = np.array(rows, np.int64).T.reshape(-1)
    return apply("Pad", cast(x, np.float32), pads, np.float32(as_number("value", value)))


def take(x: TensorLike, indices: TensorLike, axis: int = 0) -> Any:
    """Positions along `axis`. With a table and an integer input, this is an embedding lookup."""
    return apply("Gather", _operand(x), _operand(indices), axis=as_integer("axis", axis))
