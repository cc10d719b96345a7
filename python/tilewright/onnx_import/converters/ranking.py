"""ArgMax, ArgMin and TopK, from comparisons."""

from __future__ import annotations

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.origins import LARGEST_CHIP_INTEGER, depends_on_activations
from tilewright.onnx_import.value import Value

_REAL = np.dtype(np.float32)
_MAX_COMPARISONS = 1 << 26


def _candidates(call: Call, axis: int, largest: bool) -> Value:
    """The input as floats of which the greatest is wanted."""
    if call[0].shape[axis] > LARGEST_CHIP_INTEGER and depends_on_activations(call[0]):
        raise Unsupported(
            f"it chooses among {call[0].shape[axis]} activations, and the chip counts exactly "
            f"only to {LARGEST_CHIP_INTEGER}",
            "make those scores an output of the model, and choose among them outside it",
        )
    x = call.like(call[0], _REAL)
    return x if largest else call.apply("Neg", x)


@converts("ArgMax", "ArgMin")
def _position_of_extreme(call: Call) -> Value:
    axis = call.axis(call.get("axis", 0))
    x = _candidates(call, axis, call.type == "ArgMax")
    is_best = call.apply("GreaterOrEqual", x, call.apply("ReduceMax", x, [axis]))
    last = x.shape[axis] - 1.0
    positions = np.arange(last + 1).reshape(-1, *[1] * (x.rank - 1 - axis))
    takes_last = call.get("select_last_index")
    # Of several that tie, the first is the one farthest from the end.
    marks = call.apply("Where", is_best, positions if takes_last else last - positions, 0.0)
    greatest = call.apply("ReduceMax", marks, [axis], keepdims=call.get("keepdims", 1))
    return greatest if takes_last else call.apply("Sub", last, greatest)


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
    order = [*range(axis), *range(axis + 1, x.rank), axis]

    def as_rows(value: Value) -> Value:
        return call.apply("Unsqueeze", call.apply("Transpose", value, perm=order), [-2])

    # With five exponent bits, a tiny difference counts as a tie, and such ties are not transitive.
    # Ranking the ranks still gives each element its own.
    ranks = _ranks(call, call.apply("Neg", _ranks(call, as_rows(x))))
    chosen = call.apply("Equal", ranks, np.arange(float(count))[:, None])
    values = call.apply("Where", chosen, as_rows(call.like(call[0], _REAL)), 0.0)
    positions = call.apply("Where", chosen, np.arange(float(size)), 0.0)
    results = [
        call.apply("ReduceSum", values, [-1], keepdims=0),
        call.apply("ReduceMax", positions, [-1], keepdims=0),
    ]
    return [call.apply("Transpose", x, perm=np.argsort(order).tolist()) for x in results]
