"""Between real numbers and quantised codes.

Constants are converted exactly. The chip cannot round, so an activation's codes are saturated but
keep their fractions. Codes remember their real values, and so mostly need not be computed.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tilewright.onnx_import.call import Call, converts, converts_contrib
from tilewright.onnx_import.value import Quantised, Value

_REAL = np.dtype(np.float32)

# Each element of their result is one of their first input's, whichever way that is scaled.
_MOVES = frozenset(
    ["DepthToSpace", "Expand", "Flatten", "Gather", "MaxPool", "Reshape", "Slice", "SpaceToDepth"]
    + ["Squeeze", "Tile", "Transpose", "Unsqueeze"]
)

_READERS_OF_CODES = frozenset(
    """
    ConvInteger DequantizeLinear DynamicQuantizeLSTM DynamicQuantizeMatMul GatherBlockQuantized
    MatMulInteger MatMulIntegerToFloat MatMulNBits QAttention QEmbedLayerNormalization QGemm
    QLinearConv QLinearMatMul
    """.split()
)


def warn_of_no_rounding(call: Call) -> None:
    call.context.caution(
        call,
        "unrounded-activations",
        "the chip computes in floats, so activations are not rounded to their quantised steps, and "
        "results differ from onnxruntime's by that noise",
        "judge the results by the model before quantisation",
    )


def warn_of_weights(call: Call) -> None:
    """If the node dequantises any. The compiler adds the format that holds them."""
    if call.type.rpartition(".")[2] not in _READERS_OF_CODES:
        return
    if any(x.array is not None and x.rank > 1 and x.dtype.itemsize <= 2 for x in call.given()):
        call.context.caution(
            call,
            "dequantised-weights",
            "its weights are dequantised exactly",
            "--weight-format Bfp8_b or Bfp4_b takes less room, but rounds them again",
        )


def along(call: Call, parameter: Value | None, x: Value, axis: int, block: int = 0) -> Value | None:
    """A scale or a zero point for each position or block along `axis`, shaped to broadcast."""
    if parameter is None:
        return None
    if parameter.size == 1:
        return call.reshape(parameter, ())
    if block:
        return call.apply("Gather", parameter, np.arange(x.shape[axis]) // block, axis=axis)
    if parameter.rank > 1:
        return parameter
    return call.reshape(parameter, (parameter.size, *[1] * (x.rank - 1 - axis % x.rank)))


def _is_zero(x: Value | None) -> bool:
    return x is None or (x.array is not None and not x.array.astype(_REAL).any())


def _same(a: Value | None, b: Value | None) -> bool:
    if a is None or b is None:
        return _is_zero(a) and _is_zero(b)
    if a.array is not None and b.array is not None:
        return np.array_equal(a.array, b.array)
    return a.node is not None and a.node is b.node


def centred(call: Call, codes: Value, zero: Value | None) -> tuple[Value, Value | None]:
    """`codes - zero`, as a real value and what it is still to be divided by."""
    if codes.quantised and _same(codes.quantised.zero, zero):
        return codes.quantised.real, codes.quantised.scale
    values = call.like(codes, _REAL)
    if zero is None or _is_zero(zero):
        return values, None
    return call.apply("Sub", values, call.like(zero, _REAL)), None


def dequantised(
    call: Call, codes: Value, scale: Value, zero: Value | None, axis: int = 1, block: int = 0
) -> Value:
    factor = along(call, scale, codes, axis, block)
    values, divisor = centred(call, codes, along(call, zero, codes, axis, block))
    if divisor is None:
        return call.apply("Mul", values, factor)
    if _same(divisor, factor):
        return values
    return call.apply("Mul", values, call.apply("Div", factor, divisor))


def as_codes(call: Call, real: Value, scale: Value, zero: Value | None) -> Value:
    codes = call.apply("Div", real, scale)
    if zero is not None:
        codes = call.apply("Add", codes, call.like(zero, _REAL))
    return replace(codes, quantised=Quantised(real, scale, zero))


def _range_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    """From every code: numpy's `iinfo` and `finfo` do not know the types under 8 bits or float8."""
    if dtype.kind in "iu":
        return float(np.iinfo(dtype).min), float(np.iinfo(dtype).max)
    codes = np.arange(256, dtype=np.uint8).view(dtype).astype(_REAL)
    finite = codes[np.isfinite(codes)]
    return float(finite.min()), float(finite.max())


def quantised(
    call: Call,
    x: Value,
    scale: Value,
    zero: Value | None,
    dtype: np.dtype[Any],
    axis: int = 1,
    block: int = 0,
) -> Value:
    """Saturation stays: quantisers drop a ReLU or a clip whose bounds the codes enforce."""
    if all(value.array is not None for value in (x, scale, zero) if value):
        zero = zero or Value.constant(np.zeros(scale.shape, dtype))
        return call.apply("QuantizeLinear", x, scale, zero, axis=axis, block_size=block)
    warn_of_no_rounding(call)
    step, zero = along(call, scale, x, axis, block), along(call, zero, x, axis, block)
    assert step is not None
    shift = 0.0 if zero is None else call.like(zero, _REAL)
    ends = [call.apply("Mul", call.apply("Sub", limit, shift), step) for limit in _range_of(dtype)]
    low, high = call.apply("Min", *ends), call.apply("Max", *ends)
    real = call.apply("Min", call.apply("Max", call.like(x, _REAL), low), high)
    return call.like(as_codes(call, real, step, zero), dtype)


def moved_real_values(call: Call) -> Quantised | None:
    """If the node only moves codes, the real values of its result."""
    source = call[0].quantised if call.type in _MOVES else None
    if source is None or source.scale.size > 1 or len(call.results) > 1:
        return None
    inputs = [source.real, *call.inputs[1:]]
    (real,) = call.apply_for(1, call.type, *inputs, opset=call.opset, **call.attributes)
    return replace(source, real=real)


def with_scale_cancelled(call: Call) -> Value | None:
    """A Mul of codes by their computed scale, or by that times the scale of some weights."""
    for codes, factor in (call.given(), call.given()[::-1]):
        source, product = codes.quantised, factor.node
        if source is None or source.zero is not None or product is None:
            continue
        if product is source.scale.node:
            return call.reshape(source.real, call.result_shape)
        if product.op == "multiply" and source.scale.node in product.inputs:
            other = product.inputs[product.inputs[0] is source.scale.node]
            if other.values is not None:
                return call.apply("Mul", source.real, other.values)
    return None


@converts("QuantizeLinear")
def _quantize(call: Call) -> Value:
    axis, block = call.get("axis", 1), call.get("block_size", 0)
    return quantised(call, call[0], call[1], call.optional(2), call.results[0].dtype, axis, block)


@converts("DequantizeLinear")
def _dequantize(call: Call) -> Value:
    axis, block = call.get("axis", 1), call.get("block_size", 0)
    return dequantised(call, call[0], call[1], call.optional(2), axis, block)


@converts_contrib("QuantizeLinear", "DequantizeLinear", inputs=3, attributes="axis")
def _with_more_types(call: Call) -> Value:
    """ONNX has since gained the types for which onnxruntime has its own copies."""
    return call.apply(call.type.rpartition(".")[2], *call.inputs, **call.attributes)


@converts("DynamicQuantizeLinear")
def _dynamic_quantize(call: Call) -> list[Value]:
    """The codes span the values, so none saturates."""
    warn_of_no_rounding(call)
    x = call[0]
    low = call.apply("Min", call.apply("ReduceMin", x, keepdims=0), 0.0)
    high = call.apply("Max", call.apply("ReduceMax", x, keepdims=0), 0.0)
    step = call.apply("Div", call.apply("Sub", high, low), 255.0)
    scale = call.apply("Where", call.apply("Greater", step, 0.0), step, 1.0)
    zero = call.apply("Div", call.apply("Neg", low), scale)
    return [as_codes(call, x, scale, zero), scale, zero]
