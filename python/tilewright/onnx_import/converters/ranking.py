"""ArgMax, ArgMin and TopK, from comparisons."""

from __future__ import annotations

import numpy as np

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters import large_indices
from tilewright.onnx_import.origins import LARGEST_CHIP_INTEGER, depends_on_activations
from tilewright.onnx_import.value import Value

_REAL = np.dtype(np.float32)
_INDEX = np.dtype(np.int64)
_MAX_COMPARISONS = 1 << 26


def _needs_digits(call: Call, axis: int) -> bool:
    return call[0].shape[axis] > LARGEST_CHIP_INTEGER and depends_on_activations(call[0])


def _candidates(call: Call, axis: int, largest: bool) -> Value:
    """The input as floats of which the greatest is wanted."""
    if call[0].shape[axis] > large_indices.MOST_CHOICES and _needs_digits(call, axis):
        raise Unsupported(
            f"it chooses among {call[0].shape[axis]} activations, and the most is "
            f"{large_indices.MOST_CHOICES}",
            "make those scores an output of the model, and choose among them outside it",
        )
    x = call.like(call[0], _REAL)
    return x if largest else call.apply("Neg", x)


@converts("ArgMax", "ArgMin")
def _position_of_extreme(call: Call) -> Value:
    axis = call.axis(call.get("axis", 0))
    x = _candidates(call, axis, call.type == "ArgMax")
    is_best = call.apply("GreaterOrEqual", x, call.apply("ReduceMax", x, [axis]))
    size = x.shape[axis]
    positions = np.arange(float(size)).reshape(-1, *[1] * (x.rank - 1 - axis))

    def chosen(among: Value, numbers: Array) -> Value:
        if call.get("select_last_index"):
            return call.apply("ReduceMax", call.apply("Where", among, numbers, 0.0), [axis])
        # Of several that tie, the first is the one farthest from the end.
        marks = call.apply("Where", among, numbers.max() - numbers, 0.0)
        return call.apply("Sub", numbers.max(), call.apply("ReduceMax", marks, [axis]))

    if not _needs_digits(call, axis):
        return call.reshape(chosen(is_best, positions), call.result_shape)
    highs, lows = large_indices.digits_of(positions)
    high = chosen(is_best, highs)
    low = chosen(call.apply("And", is_best, call.apply("Equal", high, highs)), lows)
    high, low = (call.like(call.reshape(each, call.result_shape), _INDEX) for each in (high, low))
    return large_indices.from_digits(call, 0, (high, low), size)


def _ranks(call: Call, row: Value) -> Value:
    """How many elements of each row beat each one. Of two that tie, the earlier wins."""
    size = row.shape[-1]
    rival = call.apply("Reshape", row, [*row.shape[:-2], size, 1])
    beats = call.apply(
        "Where",
        np.tri(size, k=-1, dtype=bool).T,
        call.like(call.apply("GreaterOrEqual", rival, row), _REAL),
        call.like(call.apply("Greater", rival, row), _REAL),
    )
    return call.apply("ReduceSum", beats, [-2])


@converts("TopK")
def _top_k(call: Call) -> list[Value]:
    """It compares every pair, so that its depth does not grow with k."""
    axis, (count,) = call.axis(call.get("axis", -1)), call.setting(1, "k")
    size = call[0].shape[axis]
    x = _candidates(call, axis, bool(call.get("largest", 1)))
    if x.size * size > _MAX_COMPARISONS:
        raise Unsupported(f"it would compare over {_MAX_COMPARISONS} pairs")
    is_long = _needs_digits(call, axis)
    if is_long and count > LARGEST_CHIP_INTEGER:
        raise Unsupported(f"it may keep at most {LARGEST_CHIP_INTEGER} activations, not {count}")
    order = [*range(axis), *range(axis + 1, x.rank), axis]

    def as_rows(value: Value) -> Value:
        return call.apply("Unsqueeze", call.apply("Transpose", value, perm=order), [-2])

    def in_place(op: str, terms: Value | Array) -> Value:
        rows = call.apply(op, call.apply("Where", chosen, terms, 0.0), [-1], keepdims=0)
        return call.apply("Transpose", rows, perm=np.argsort(order).tolist())

    # The chip rounds the ranks beyond 256, but none of those is chosen. Halved, they are no longer
    # integers that the compiler must warn of.
    step = 0.5 if is_long else 1.0
    # With five exponent bits, a tiny difference counts as a tie, and such ties are not transitive.
    # Ranking the ranks still gives each element its own.
    ranks = _ranks(call, call.apply("Mul", _ranks(call, as_rows(x)), -step))
    chosen = call.apply("Equal", call.apply("Mul", ranks, step), step * np.arange(count)[:, None])
    values = in_place("ReduceSum", as_rows(call.like(call[0], _REAL)))
    positions = np.arange(float(size))
    if not is_long:
        return [values, in_place("ReduceMax", positions)]
    high, low = (
        call.like(in_place("ReduceMax", digit), _INDEX)
        for digit in large_indices.digits_of(positions)
    )
    return [values, large_indices.from_digits(call, 1, (high, low), size)]
