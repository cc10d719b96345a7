"""Reductions, softmax and the norms."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.value import Value

_MAX_LRN_CHANNELS = 1 << 13


def _sum(call: Call, x: Value, axes: list[int]) -> Value:
    return call.emit("reduce_sum", x, axes=axes)


def _square(call: Call, x: Value) -> Value:
    return call.emit("power", x, exponent=2)


def _minimum(call: Call, x: Value, axes: list[int]) -> Value:
    return call.multiply(call.emit("reduce_max", call.multiply(x, -1.0), axes=axes), -1.0)


def _shifted_log_sum(call: Call, x: Value, axes: list[int]) -> tuple[Value, Value, Value]:
    """The peak of `x`, `x` less the peak, and the log of the sum of that one's exponentials."""
    peak = call.emit("reduce_max", x, axes=axes)
    shifted = call.subtract(x, peak)
    return peak, shifted, call.emit("log", _sum(call, call.emit("exp", shifted), axes))


def _log_sum_exp(call: Call, x: Value, axes: list[int]) -> Value:
    peak, _, log_sum = _shifted_log_sum(call, x, axes)
    return call.add(log_sum, peak)


_REDUCTIONS: dict[str, Callable[[Call, Value, list[int]], Value]] = {
    "ReduceSum": _sum,
    "ReduceMean": lambda call, x, axes: call.emit("reduce_mean", x, axes=axes),
    "ReduceMax": lambda call, x, axes: call.emit("reduce_max", x, axes=axes),
    "ReduceMin": _minimum,
    "ReduceL1": lambda call, x, axes: _sum(call, call.emit("abs", x), axes),
    "ReduceL2": lambda call, x, axes: call.emit("sqrt", _sum(call, _square(call, x), axes)),
    "ReduceSumSquare": lambda call, x, axes: _sum(call, _square(call, x), axes),
    "ReduceLogSum": lambda call, x, axes: call.emit("log", _sum(call, x, axes)),
    "ReduceLogSumExp": _log_sum_exp,
}
_ROUNDED_FOR_INTEGERS = frozenset(["ReduceMean", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp"])


@converts(*_REDUCTIONS)
def _reduce(call: Call) -> Value:
    x = call[0]
    if not x.is_real and call.type in _ROUNDED_FOR_INTEGERS:
        raise Unsupported(f"the chip cannot round to {x.dtype}")
    default = [] if call.get("noop_with_empty_axes") else range(x.rank)
    axes = sorted({call.axis(axis) for axis in call.setting(1, "axes") or default})
    reduced = _REDUCTIONS[call.type](call, x, axes)
    if call.get("keepdims", 1):
        return reduced
    return call.reshape(reduced, [size for axis, size in enumerate(x.shape) if axis not in axes])


@converts("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(call: Call) -> Value:
    op = "reduce_max" if call.type == "GlobalMaxPool" else "reduce_mean"
    return call.emit(op, call[0], axes=list(range(2, call[0].rank)))


@converts("Softmax", "LogSoftmax")
def _softmax(call: Call) -> Value:
    x = call[0]
    axis = call.axis(call.get("axis", -1 if call.opset >= 13 else 1))
    # Before opset 13, the op ran over the axis and all later ones together.
    flattens = call.opset < 13 and math.prod(x.shape[axis + 1 :]) > 1
    if flattens:
        x = call.reshape(x, (*x.shape[:axis], math.prod(x.shape[axis:])))
    if call.type == "Softmax":
        result = call.emit("softmax", x, axis=axis)
    else:
        _, shifted, log_sum = _shifted_log_sum(call, x, [axis])
        result = call.subtract(shifted, log_sum)
    return call.reshape(result, call[0].shape) if flattens else result


@converts("LpNormalization")
def _lp_normalization(call: Call) -> Value:
    x, axes = call[0], [call.axis(call.get("axis", -1))]
    if call.get("p", 2) == 1:
        return call.emit("divide", x, call.clip(_REDUCTIONS["ReduceL1"](call, x, axes), low=1e-30))
    # Scaled to at most 1 first, so that the squares neither vanish nor overflow.
    largest = call.emit("reduce_max", call.emit("abs", x), axes=axes)
    x = call.emit("divide", x, call.clip(largest, low=1e-30))
    return call.emit("divide", x, call.clip(_REDUCTIONS["ReduceL2"](call, x, axes), low=1e-10))


@converts("LayerNormalization", "RMSNormalization")
def _layer_norm(call: Call) -> list[Value]:
    op = "layer_norm" if call.type == "LayerNormalization" else "rms_norm"
    axis = call.axis(call.get("axis", -1))
    x, epsilon = call[0], call.get("epsilon", 1e-5)
    scaled = call.multiply(call.emit(op, x, axis=axis, epsilon=epsilon), call[1])
    result = call.add(scaled, call[2]) if call.optional(2) else scaled
    if len(call.results) == 1:
        return [result]
    axes = list(range(axis, x.rank))
    shape = (*x.shape[:axis], *[1] * len(axes))
    mean = call.emit("reduce_mean", x, axes=axes, shape=shape)
    variance = call.emit("reduce_mean", _square(call, call.subtract(x, mean)), axes=axes)
    return [
        result,
        mean,
        call.emit("power", call.add(variance, epsilon), exponent=-0.5, shape=shape),
    ]


def _per_channel(call: Call, index: int) -> Value:
    """Input `index`, with a value for each channel or group of channels, shaped to broadcast."""
    values, channels = call[index], call[0].shape[1]
    if values.size != channels:
        repeated = (values.size, channels // values.size)
        values = call.emit("broadcast", call.reshape(values, (values.size, 1)), shape=repeated)
    return call.reshape(values, (channels, *[1] * (call[0].rank - 2)))


@converts("InstanceNormalization", "GroupNormalization")
def _group_norm(call: Call) -> Value:
    groups = call.get("num_groups", call[0].shape[1])
    epsilon = call.get("epsilon", 1e-5)
    normal = call.emit("group_norm", call[0], groups=groups, epsilon=epsilon, shape=call[0].shape)
    result = call.add(call.multiply(normal, _per_channel(call, 1)), _per_channel(call, 2))
    result.known_shape = call[0].shape
    return result


@converts("BatchNormalization")
def _batch_norm(call: Call) -> Value:
    if call.get("training_mode") or len(call.results) > 1 or not call.get("spatial", 1):
        raise Unsupported("only inference, with statistics for each channel, is supported")
    gamma, beta, mean, variance = (_per_channel(call, index) for index in range(1, 5))
    deviation = call.emit("sqrt", call.add(variance, call.get("epsilon", 1e-5)))
    scale = call.emit("divide", gamma, deviation)
    shift = call.subtract(beta, call.multiply(mean, scale))
    return call.add(call.multiply(call[0], scale), shift)


@converts("LRN")
def _local_response_norm(call: Call) -> Value:
    """The sum over neighbouring channels is a 1x1 convolution by a band matrix."""
    x, size = call[0], call.get("size")
    if x.rank != 4 or x.shape[1] > _MAX_LRN_CHANNELS:
        raise Unsupported(f"it needs [N, C, H, W] with at most {_MAX_LRN_CHANNELS} channels")
    channels = np.arange(x.shape[1], dtype=np.int32)
    offset = channels - channels[:, None]
    band = (offset >= -((size - 1) // 2)) & (offset <= size // 2)
    weights = band[:, :, None, None] * np.float32(call.get("alpha", 1e-4) / size)
    bias = np.full(len(channels), call.get("bias", 1.0))
    energy = call.emit("conv", _square(call, x), weights, bias)
    return call.multiply(x, call.emit("power", energy, exponent=-call.get("beta", 0.75)))
