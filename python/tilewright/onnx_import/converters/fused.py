"""The activations, norms and products that onnxruntime fuses, taken apart again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tilewright.onnx_import.call import Call, Outputs, Unsupported, converts_contrib
from tilewright.onnx_import.converters.quantisation import dequantised
from tilewright.onnx_import.value import Value

# The attributes that the parameters of a fused activation stand for, in their order.
_PARAMETERS = {
    "Celu": ["alpha"],
    "Elu": ["alpha"],
    "HardSigmoid": ["alpha", "beta"],
    "LeakyRelu": ["alpha"],
    "ThresholdedRelu": ["alpha"],
}
_PLAIN_ACTIVATIONS = frozenset(["HardSwish", "Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"])
_DEFAULT_EPSILON = 1e-12


def _sum(call: Call, *terms: Value | None) -> Value:
    return call.apply("Sum", *filter(None, terms))


@converts_contrib("Gelu", "BiasGelu", "FastGelu", inputs=2)
def _gelu(call: Call) -> Value:
    approximate = "tanh" if call.type.endswith("FastGelu") else "none"
    return call.apply("Gelu", _sum(call, *call.inputs), approximate=approximate)


@converts_contrib("QuickGelu", inputs=1, attributes="alpha")
def _quick_gelu(call: Call) -> Value:
    gate = call.apply("Sigmoid", call.apply("Mul", call[0], call.get("alpha", 1.702)))
    return call.apply("Mul", call[0], gate)


@converts_contrib(
    ".LayerNormalization",
    ".SimplifiedLayerNormalization",
    inputs=3,
    attributes="axis epsilon stash_type",
)
def _layer_norm(call: Call) -> Value:
    """onnxruntime puts these in ONNX's own domain, whatever the opset."""
    op = "RMSNormalization" if "Simplified" in call.type else "LayerNormalization"
    return call.apply(op, *call.inputs, axis=call.get("axis"), epsilon=call.get("epsilon"))


@converts_contrib("SkipLayerNormalization", inputs=5, attributes="epsilon")
@converts_contrib("SkipSimplifiedLayerNormalization", inputs=4, attributes="epsilon")
def _skip_layer_norm(call: Call) -> list[Value | None]:
    op, bias = ("RMSNormalization", 3) if "Simplified" in call.type else ("LayerNormalization", 4)
    # Added first, the bias joins the matmul before it.
    total = _sum(call, call[0], call.optional(bias), call[1])
    epsilon = call.get("epsilon", _DEFAULT_EPSILON)
    return [call.apply(op, total, *call.inputs[2:bias], epsilon=epsilon), None, None, total]


@converts_contrib("QEmbedLayerNormalization", inputs=18, attributes="epsilon mask_index_type")
def _quantised_embed_layer_norm(call: Call) -> Outputs:
    weights = [
        codes and dequantised(call, codes, call[8 + index], call.optional(13 + index))
        for index, codes in enumerate(call.inputs[2:7])
    ]
    return _embed_layer_norm(replace(call, inputs=[*call.inputs[:2], *weights, call.optional(7)]))


@converts_contrib("EmbedLayerNormalization", inputs=9, attributes="epsilon mask_index_type")
def _embed_layer_norm(call: Call) -> list[Value]:
    batch, length = call[0].shape
    positions = call.optional(8) or Value.constant(np.arange(length))
    lookups = [(call[2], call[0]), (call[3], positions), (call.optional(4), call.optional(1))]
    total = _sum(call, *(call.apply("Gather", table, ids) for table, ids in lookups if ids))
    epsilon = call.get("epsilon", _DEFAULT_EPSILON)
    normal = call.apply("LayerNormalization", total, call[5], call[6], epsilon=epsilon)
    lengths = Value.constant(np.zeros(batch, np.int32))
    if mask := call.optional(7):
        kept = call.like(call.apply("Equal", mask, np.ones((), mask.dtype)), lengths.dtype)
        lengths = call.apply("ReduceSum", kept, [1], keepdims=0)
    return [normal, lengths, total]


@converts_contrib(
    "FusedMatMul",
    "TransposeMatMul",
    inputs=2,
    attributes="alpha transA transB transBatchA transBatchB",
)
def _matmul(call: Call) -> Value:
    operands = []
    for x, side in zip(call.given(), "AB", strict=True):
        order = list(range(x.rank))
        if call.get(f"transBatch{side}"):
            order = [*order[1:-1], 0, order[-1]]
        if call.get(f"trans{side}"):
            order[-2:] = order[-2:][::-1]
        operands.append(call.apply("Transpose", x, perm=order))
    return call.apply("Mul", call.apply("MatMul", *operands), call.get("alpha", 1.0))


def _activated(call: Call, x: Value, parameters: list[float | None]) -> Value:
    op = call.get("activation")
    if not op:
        return x
    if op == "Clip":
        return call.apply(op, x, *parameters[:2])
    if op == "Selu":
        return call.apply(
            op, x, alpha=call.get("activation_alpha"), gamma=call.get("activation_gamma")
        )
    if op not in _PARAMETERS and op not in _PLAIN_ACTIVATIONS:
        raise Unsupported(f"the activation {op} is not supported")
    return call.apply(op, x, **dict(zip(_PARAMETERS.get(op, []), parameters, strict=False)))


def _unfused(call: Call, op: str) -> Value:
    attributes = {k: v for k, v in call.attributes.items() if not k.startswith("activation")}
    return call.apply(op, *call.inputs[:3], **attributes)


@converts_contrib(
    "FusedGemm",
    inputs=3,
    attributes="activation activation_alpha activation_beta activation_gamma "
    "alpha beta transA transB",
)
def _gemm(call: Call) -> Value:
    parameters = [call.get("activation_alpha"), call.get("activation_beta")]
    return _activated(call, _unfused(call, "Gemm"), parameters)


@converts_contrib(
    "FusedConv",
    inputs=4,
    attributes="activation activation_params auto_pad dilations group kernel_shape pads strides",
)
def _conv(call: Call) -> Value:
    total = _sum(call, _unfused(call, "Conv"), call.optional(3))
    return _activated(call, total, call.get("activation_params", []))
