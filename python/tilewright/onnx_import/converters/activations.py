"""Functions of one element."""

from __future__ import annotations

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.value import Value


@converts("Abs", "Cos", "Erf", "Exp", "Log", "Reciprocal", "Sigmoid", "Sin", "Sqrt", "Tanh")
def _same_name(call: Call) -> Value:
    return call.emit(call.type.lower(), call[0])


@converts("Gelu")
def _gelu(call: Call) -> Value:
    return call.emit("gelu_tanh" if call.get("approximate") == "tanh" else "gelu", call[0])


@converts("Relu")
def _relu(call: Call) -> Value:
    return call.clip(call[0], low=0)


@converts("Clip")
def _clip(call: Call) -> Value:
    x = call[0]
    bounds = [call.get("min", -np.inf), call.get("max", np.inf)]
    # The bounds of a `clip` are float32, which would round a large integer.
    if x.is_real and all(bound.array is not None for bound in call.given()[1:]):
        return call.clip(x, *(call.setting(1 + side, "", bounds[side])[0] for side in (0, 1)))
    for index, op in ((1, "maximum"), (2, "minimum")):
        if bound := call.optional(index):
            x = call.emit(op, x, call.reshape(bound, ()))
    return x


@converts("LeakyRelu")
def _leaky_relu(call: Call) -> Value:
    return call.emit("leaky_relu", call[0], slope=call.get("alpha", 0.01))


@converts("PRelu")
def _parametric_relu(call: Call) -> Value:
    x, slope = call[0], call[1]
    if slope.array is not None and slope.size == 1:
        return call.emit("leaky_relu", x, slope=float(slope.array.item()))
    return call.add(call.multiply(call.clip(x, high=0), slope), call.clip(x, low=0))


@converts("ThresholdedRelu")
def _thresholded_relu(call: Call) -> Value:
    return call.multiply(call[0], call.emit("less", call.get("alpha", 1.0), call[0]))


def _ramp(call: Call, slope: float, offset: float) -> Value:
    return call.clip(call.add(call.multiply(call[0], slope), offset), 0, 1)


@converts("HardSigmoid")
def _hard_sigmoid(call: Call) -> Value:
    return _ramp(call, call.get("alpha", 0.2), call.get("beta", 0.5))


@converts("HardSwish")
def _hard_swish(call: Call) -> Value:
    return call.multiply(call[0], _ramp(call, 1 / 6, 0.5))


def _exponential_linear(call: Call, alpha: float, rate: float = 1.0) -> Value:
    # Clipping first keeps the exponential finite where it is not wanted.
    decay = call.emit("exp", call.multiply(call.clip(call[0], high=0), rate))
    return call.add(call.multiply(call.add(decay, -1.0), alpha), call.clip(call[0], low=0))


@converts("Elu")
def _elu(call: Call) -> Value:
    return _exponential_linear(call, call.get("alpha", 1.0))


@converts("Celu")
def _celu(call: Call) -> Value:
    alpha = call.get("alpha", 1.0)
    return _exponential_linear(call, alpha, 1 / alpha)


@converts("Selu")
def _selu(call: Call) -> Value:
    elu = _exponential_linear(call, call.get("alpha", 1.6732632))
    return call.multiply(elu, call.get("gamma", 1.050701))


_LOG1P = (
    -0.0064535442,
    0.0360884937,
    -0.0953293897,
    0.1676540711,
    -0.2407338084,
    0.3317990258,
    -0.4998741238,
    0.9999964239,
)
"""Within 3e-8 from 0 to 1, the highest power first. (Abramowitz and Stegun, 4.1.44.)"""


def _softplus_of(call: Call, x: Value) -> Value:
    decay = call.emit("exp", call.multiply(call.emit("abs", x), -1.0))
    # The chip's log errs by 0.001 at 1, which would drown a small decay, so this is a series.
    series = call.multiply(decay, _LOG1P[0])
    for coefficient in _LOG1P[1:]:
        series = call.multiply(call.add(series, coefficient), decay)
    return call.add(series, call.clip(x, low=0))


@converts("Softplus")
def _softplus(call: Call) -> Value:
    return _softplus_of(call, call[0])


@converts("Mish")
def _mish(call: Call) -> Value:
    return call.multiply(call[0], call.emit("tanh", _softplus_of(call, call[0])))


@converts("Softsign")
def _softsign(call: Call) -> Value:
    return call.emit("divide", call[0], call.add(call.emit("abs", call[0]), 1.0))


@converts("Sign")
def _sign(call: Call) -> Value:
    return call.subtract(call.emit("less", 0.0, call[0]), call.emit("less", call[0], 0.0))


@converts("Tan")
def _tan(call: Call) -> Value:
    return call.emit("divide", call.emit("sin", call[0]), call.emit("cos", call[0]))


@converts("Sinh", "Cosh")
def _hyperbolic(call: Call) -> Value:
    rising, falling = call.emit("exp", call[0]), call.emit("exp", call.multiply(call[0], -1.0))
    return call.multiply(
        call.emit("add" if call.type == "Cosh" else "subtract", rising, falling), 0.5
    )


@converts("IsNaN")
def _is_nan(call: Call) -> Value:
    # PyTorch guards attention against rows that are wholly -inf. On the chip masks are finite.
    if call[0].node is None or call[0].node.op != "softmax":
        raise Unsupported("the chip cannot test for NaN")
    return Value.constant(np.broadcast_to(False, call[0].shape))
