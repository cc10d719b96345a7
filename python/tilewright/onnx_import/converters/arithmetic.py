"""Elementwise arithmetic, comparison, logic and casts. Truth values are 0 and 1."""

from __future__ import annotations

from functools import reduce

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters.quantisation import with_scale_cancelled
from tilewright.onnx_import.origins import LARGEST_CHIP_INTEGER, depends_on_activations
from tilewright.onnx_import.value import Value

_ARITHMETIC = {"Add": "add", "Sub": "subtract", "Mul": "multiply", "Div": "divide", "Sum": "add"}
_SELECTION = {"Max": "maximum", "Min": "minimum", "And": "multiply", "Or": "maximum"}
_COMPARISON = {"Equal": "equal", "Less": "less", "LessOrEqual": "less_equal"}
_MAX_EXPONENTS = 8


def _refuse_wrapping(value: Value) -> None:
    """The chip computes in floats, which do not wrap around as narrow integers do."""
    if not value.is_real and value.dtype.itemsize < 4:
        raise Unsupported(f"{value.dtype} arithmetic is not supported")


def _chain(call: Call, op: str) -> Value:
    return reduce(lambda a, b: call.emit(op, a, b), call.given())


def _divided_by_table(call: Call) -> Value | None:
    """Div or Mod of integers on the chip, which cannot divide them, as a lookup of the answer.

    The compiler refuses the lookup unless it can show that the dividend is in the table.
    """
    if not any(map(depends_on_activations, call.given())):
        return None
    if call[1].array is None or call[1].size > 1:
        raise Unsupported("integers that depend on activations can be divided only by one constant")
    dividends = np.r_[: LARGEST_CHIP_INTEGER + 1, -LARGEST_CHIP_INTEGER:0]
    table = call.apply(call.type, dividends, int(call[1].array.item()), **call.attributes)
    return call.reshape(call.emit("embedding", table, call[0]), call.result_shape)


@converts(*_ARITHMETIC)
def _arithmetic(call: Call) -> Value:
    _refuse_wrapping(call[0])
    if call.type == "Mul" and (real := with_scale_cancelled(call)):
        return real
    if call.type == "Div" and not call[0].is_real:
        return _divided_by_table(call) or _chain(call, "quotient")
    return _chain(call, _ARITHMETIC[call.type])


@converts("Mod")
def _modulo(call: Call) -> Value:
    a, b = call[0], call[1]
    if a.is_real:
        raise Unsupported("only the remainder of integers is supported")
    if looked_up := _divided_by_table(call):
        return looked_up
    rest = call.subtract(a, call.multiply(call.emit("quotient", a, b), b))
    if call.get("fmod", 0):
        return rest
    # The result takes the divisor's sign.
    return call.add(rest, call.multiply(call.emit("less", call.multiply(rest, b), 0.0), b))


@converts(*_SELECTION, *_COMPARISON)
def _selection(call: Call) -> Value:
    return _chain(call, (_SELECTION | _COMPARISON)[call.type])


@converts("Mean")
def _mean(call: Call) -> Value:
    return call.multiply(_chain(call, "add"), 1 / len(call.inputs))


@converts("Neg")
def _negate(call: Call) -> Value:
    return call.multiply(call[0], -1.0)


@converts("Pow")
def _power(call: Call) -> Value:
    base, exponent = call[0], call[1]
    if not base.is_real:
        raise Unsupported("powers of integers are not supported")
    exponents = [] if exponent.array is None else np.unique(exponent.array).tolist()
    if 0 < len(exponents) <= _MAX_EXPONENTS:
        # Each exponent is applied to its own elements, and to 1 in place of the others.
        bases = (call.emit("where", np.asarray(exponent.array == e), base, 1.0) for e in exponents)
        powers = [call.emit("power", x, exponent=e) for x, e in zip(bases, exponents, strict=True)]
        return reduce(call.multiply, powers)
    if base.array is not None and np.all(base.array > 0):
        return call.emit("exp", call.multiply(exponent, np.log(base.array.astype(np.float64))))
    raise Unsupported(
        f"it needs up to {_MAX_EXPONENTS} constant exponents, or a positive constant base"
    )


@converts("Greater", "GreaterOrEqual")
def _greater(call: Call) -> Value:
    return call.emit("less" if call.type == "Greater" else "less_equal", call[1], call[0])


@converts("Not")
def _not(call: Call) -> Value:
    return call.subtract(1.0, call[0])


@converts("Xor")
def _xor(call: Call) -> Value:
    return call.emit("abs", call.subtract(call[0], call[1]))


@converts("Where")
def _where(call: Call) -> Value:
    return call.emit("where", call[0], call[1], call[2])


@converts("Identity")
def _identity(call: Call) -> Value:
    return call[0]


@converts("Dropout")
def _dropout(call: Call) -> list[Value]:
    if call.setting(2, "training_mode", False)[0] and call.setting(1, "ratio", 0.5)[0] > 0:
        raise Unsupported("dropout in training mode is random")
    return [call[0], Value.constant(np.broadcast_to(True, call[0].shape))]


@converts("Cast", "CastLike")
def _cast(call: Call) -> Value:
    x, to = call[0], call.results[0]
    if x.array is not None:
        return Value.constant(x.array.astype(to.dtype), x.name)
    if to.dtype == x.dtype or (to.is_real and to.dtype.itemsize >= 2):
        return x
    if to.dtype == np.bool_:
        return call.emit("less", 0.0, call.emit("abs", x))
    widens = x.dtype.kind in "biu" and to.dtype.kind in "iu" and np.can_cast(x.dtype, to.dtype)
    if widens or (not x.is_real and to.dtype == np.int32):
        return x
    raise Unsupported(f"the chip cannot round to {to.dtype}")
