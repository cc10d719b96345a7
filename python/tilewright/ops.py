"""The functions from which `Builder` graphs and `jit` functions are made.

Each takes tensors, arrays or numbers. Given no tensor, it computes its result as a numpy array, so
a function over these ops is also its own reference.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilewright.builder import Tensor, TensorLike, apply, cast, promoted, reduced

Axes = int | Sequence[int] | None
Pair = int | tuple[int, int]


def _real(op_type: str, *operands: TensorLike | None, **attributes: Any) -> Any:
    reals = [None if operand is None else cast(operand, np.float32) for operand in operands]
    return apply(op_type, *reals, **attributes)


def _shape(x: TensorLike) -> tuple[int, ...]:
    return x.shape if isinstance(x, Tensor) else np.shape(x)


def _pair(value: Pair) -> list[int]:
    return [value, value] if isinstance(value, int) else list(value)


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
    return _real("LeakyRelu", x, alpha=float(slope))


def gelu(x: TensorLike, approximate: bool = False) -> Any:
    """GELU by erf, or by tanh if `approximate`."""
    return _real("Gelu", x, approximate="tanh" if approximate else "none")


def silu(x: TensorLike) -> Any:
    """`x * sigmoid(x)`."""
    return _real("Mul", x, sigmoid(x))


def clip(x: TensorLike, low: float | None = None, high: float | None = None) -> Any:
    """`x`, held between the bounds that are given."""
    return _real("Clip", x, low, high)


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
    return _real("Einsum", *operands, equation=equation)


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
    return _real("Softmax", x, axis=axis)


def layer_norm(
    x: TensorLike,
    scale: TensorLike | None = None,
    shift: TensorLike | None = None,
    epsilon: float = 1e-5,
) -> Any:
    """Gives the last axis mean 0 and variance 1, then scales and shifts it."""
    scale = np.ones(_shape(x)[-1:]) if scale is None else scale
    return _real("LayerNormalization", x, scale, shift, epsilon=float(epsilon))


def rms_norm(x: TensorLike, scale: TensorLike | None = None, epsilon: float = 1e-5) -> Any:
    """Gives the last axis a mean square of 1, then scales it."""
    scale = np.ones(_shape(x)[-1:]) if scale is None else scale
    return _real("RMSNormalization", x, scale, epsilon=float(epsilon))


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
    window = {"strides": _pair(stride), "pads": _pair(padding) * 2, "dilations": _pair(dilation)}
    return _real("Conv", x, weights, bias, group=groups, **window)


def _pool(op_type: str, x: TensorLike, kernel: Pair, stride: Pair | None, padding: Pair) -> Any:
    window = {"kernel_shape": _pair(kernel), "strides": _pair(stride or kernel)}
    return _real(op_type, x, pads=_pair(padding) * 2, **window)


def max_pool2d(x: TensorLike, kernel: Pair, stride: Pair | None = None, padding: Pair = 0) -> Any:
    """The largest element of each window of `[N, C, H, W]`. The stride defaults to the kernel."""
    return _pool("MaxPool", x, kernel, stride, padding)


def avg_pool2d(x: TensorLike, kernel: Pair, stride: Pair | None = None, padding: Pair = 0) -> Any:
    """The mean of each window of `[N, C, H, W]`. Padding does not count."""
    return _pool("AveragePool", x, kernel, stride, padding)


def reshape(x: TensorLike, shape: Sequence[int]) -> Any:
    """The same elements in another shape. One size may be -1."""
    return x.reshape(shape) if isinstance(x, Tensor) else np.reshape(x, shape)


def transpose(x: TensorLike, axes: Sequence[int] | None = None) -> Any:
    """The axes in another order: by default, reversed."""
    return x.transpose(axes or ()) if isinstance(x, Tensor) else np.transpose(x, axes)


def broadcast_to(x: TensorLike, shape: Sequence[int]) -> Any:
    """`x`, repeated to `shape`."""
    return apply("Expand", x, np.array(shape, np.int64))


def concat(pieces: Sequence[TensorLike], axis: int = 0) -> Any:
    """The pieces, joined along `axis`."""
    return apply("Concat", *promoted(*pieces), axis=axis)


def pad(x: TensorLike, amounts: Sequence[tuple[int, int]], value: float = 0.0) -> Any:
    """Surrounds `x` with `value`. Each axis has an amount before and an amount after."""
    pads = np.array(amounts, np.int64).T.reshape(-1)
    return apply("Pad", cast(x, np.float32), pads, np.float32(value))


def take(x: TensorLike, indices: TensorLike, axis: int = 0) -> Any:
    """Positions along `axis`. With a table and an integer input, this is an embedding lookup."""
    return apply("Gather", x, indices, axis=axis)
