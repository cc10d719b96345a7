"""Ops on quantised operands: each is the real op, on the dequantised operands."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported, converts, converts_contrib
from tilewright.onnx_import.converters.quantisation import (
    along,
    as_codes,
    centred,
    dequantised,
    quantised,
    warn_of_no_rounding,
)
from tilewright.onnx_import.value import Value


def _operand(call: Call, first: int, axis: int = 1) -> Value:
    """From the codes, scale and zero point at input `first`."""
    return dequantised(call, call[first], call[first + 1], call.optional(first + 2), axis)


def _result(call: Call, real: Value, scale: int, codes: int = 0) -> Value:
    """With the scale and zero point at input `scale`. By default, of the type of input `codes`."""
    zero = call.optional(scale + 1)
    return quantised(call, real, call[scale], zero, (zero or call[codes]).dtype)


def _rows(x: Value) -> int:
    return max(x.rank - 2, 0)


@converts("MatMulInteger", "ConvInteger")
def _integer_product(call: Call) -> Value:
    is_conv = call.type == "ConvInteger"
    axes = (1, 0) if is_conv else (_rows(call[0]), -1)
    operands, scales = [], []
    for index, axis in enumerate(axes):
        zero = along(call, call.optional(2 + index), call[index], axis)
        values, scale = centred(call, call[index], zero)
        if scale and scale.size > 1:
            values, scale = call.apply("Div", values, scale), None
        operands.append(values)
        scales += [scale] if scale else []
    product = call.apply("Conv" if is_conv else "MatMul", *operands, **call.attributes)
    if not scales:
        return product
    scale = scales[0] if len(scales) == 1 else call.apply("Mul", *scales)
    return as_codes(call, product, scale, None)


@converts("QLinearMatMul")
def _matmul(call: Call) -> Value:
    product = call.apply("MatMul", _operand(call, 0, _rows(call[0])), _operand(call, 3, -1))
    return _result(call, product, 6)


@converts("QLinearConv")
def _conv(call: Call) -> Value:
    bias = call.optional(8)
    if bias:
        bias = dequantised(call, bias, call.apply("Mul", call[1], call[4]), None, 0)
    real = call.apply("Conv", _operand(call, 0), _operand(call, 3, 0), bias, **call.attributes)
    return _result(call, real, 6)


@converts_contrib("QGemm", inputs=9, attributes="alpha transA transB")
def _gemm(call: Call) -> Value:
    bias = call.optional(6)
    if bias:
        bias = call.apply(
            "Mul", call.like(bias, call[1].dtype), call.apply("Mul", call[1], call[4])
        )
    a, b = _operand(call, 0), _operand(call, 3, 0 if call.get("transB") else 1)
    real = call.apply("Gemm", a, b, bias, beta=call.get("alpha", 1.0), **call.attributes)
    return _result(call, real, 7) if call.optional(7) else real


def _real_op(call: Call) -> str:
    return call.type.rpartition("QLinear")[2]


@converts_contrib("QLinearAdd", "QLinearMul", inputs=8)
def _binary(call: Call) -> Value:
    return _result(call, call.apply(_real_op(call), _operand(call, 0), _operand(call, 3)), 6)


@converts_contrib("QLinearSigmoid", "QLinearLeakyRelu", inputs=5, attributes="alpha")
@converts_contrib("QLinearGlobalAveragePool", inputs=5, channels_last=0)
@converts_contrib(
    "QLinearAveragePool",
    inputs=5,
    attributes="auto_pad ceil_mode count_include_pad kernel_shape pads strides",
    channels_last=0,
)
@converts_contrib("QLinearSoftmax", inputs=5, attributes="axis opset")
def _unary(call: Call) -> Value:
    attributes: dict[str, Any] = {**call.attributes, "channels_last": None}
    if call.type.endswith("Softmax"):
        attributes.setdefault("axis", -1)
    return _result(call, call.apply(_real_op(call), _operand(call, 0), **attributes), 3)


@converts_contrib("QLinearConcat", inputs=None, attributes="axis")
def _concat(call: Call) -> Value:
    pieces = [_operand(call, first) for first in range(2, len(call.inputs), 3)]
    return _result(call, call.apply("Concat", *pieces, axis=call.get("axis")), 0, codes=2)


@converts_contrib("QLinearWhere", inputs=9)
def _where(call: Call) -> Value:
    real = call.apply("Where", call[0], _operand(call, 1), _operand(call, 4))
    return _result(call, real, 7, codes=1)


def _biased_product(call: Call, a: Value, b: Value, bias: Value | None) -> Value:
    product = call.apply("MatMul", a, b)
    return call.apply("Add", product, bias) if bias else product


@converts_contrib("DynamicQuantizeMatMul", inputs=5)
def _dynamic_matmul(call: Call) -> Value:
    warn_of_no_rounding(call)
    return _biased_product(call, call[0], _operand(call, 1, -1), call.optional(4))


@converts_contrib("MatMulIntegerToFloat", inputs=7)
def _matmul_to_float(call: Call) -> Value:
    a = dequantised(call, call[0], call[2], call.optional(4), -1)
    b = dequantised(call, call[1], call[3], call.optional(5), -1)
    return _biased_product(call, a, b, call.optional(6))


def _unpacked(packed: Array, bits: int, rows: int) -> Array:
    """Each byte holds several codes, the first in its lowest bits."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)
    return ((packed.reshape(rows, -1, 1) >> shifts) & ((1 << bits) - 1)).reshape(rows, -1)


@converts_contrib(
    "MatMulNBits", inputs=6, attributes="K N accuracy_level bits block_size", weight_prepacked=0
)
def _matmul_n_bits(call: Call) -> Value:
    inner, width, bits = call.get("K"), call.get("N"), call.get("bits", 4)
    if bits not in (2, 4, 8) or call.optional(4) or not call[1].size:
        raise Unsupported("it needs weights of 2, 4 or 8 bits, and no g_idx")
    block = call.get("block_size")
    blocks = math.ceil(inner / block)
    codes = _unpacked(call.constant(1, "weights"), bits, width).reshape(width, blocks, block)
    weights = codes.astype(np.float32)
    if call.optional(3):
        zeros = call.constant(3, "zero points")
        zeros = zeros.reshape(width, -1) if call[3].is_real else _unpacked(zeros, bits, width)
        weights -= zeros[:, :blocks, None]
    else:
        weights -= 1 << (bits - 1)
    weights *= call.constant(2, "scales").reshape(width, blocks, 1)
    matrix = Value.constant(weights.reshape(width, -1)[:, :inner].T, call[1].name)
    return _biased_product(call, call[0], matrix, call.optional(5))


@converts_contrib(
    "GatherBlockQuantized", inputs=4, attributes="bits block_size gather_axis quantize_axis"
)
def _gather_blocks(call: Call) -> Value:
    codes, scales = call.constant(0, "table"), call[2]
    zeros = call.constant(3, "zero points") if call.optional(3) else None
    if codes.dtype == np.uint8:
        bits, rows = call.get("bits", 4), math.prod(codes.shape[:-1])
        codes = _unpacked(codes, bits, rows).reshape(*codes.shape[:-1], -1)
        if zeros is None:
            zeros = np.array(1 << (bits - 1))
        else:
            zeros = _unpacked(zeros, bits, rows)[:, : scales.shape[-1]].reshape(scales.shape)
    zero = None if zeros is None else Value.constant(zeros.astype(np.float32))
    axis, block = call.get("quantize_axis", 1), call.get("block_size", 128)
    table = dequantised(call, Value.constant(codes), scales, zero, axis, block)
    return call.apply("Gather", table, call[1], axis=call.get("gather_axis", 0))
