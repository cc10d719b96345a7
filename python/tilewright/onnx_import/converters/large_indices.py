"""Indices that depend on activations and are too large for the chip, which holds their digits."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported
from tilewright.onnx_import.origins import LARGEST_CHIP_INTEGER as BASE
from tilewright.onnx_import.value import Value

MOST_CHOICES = BASE * BASE

_MOVES = frozenset(
    ["Concat", "Expand", "Flatten", "Gather", "GatherElements", "Reshape", "Slice", "Squeeze"]
    + ["Tile", "Transpose", "Unsqueeze"]
)


def digits_of(numbers: Any) -> tuple[Any, Any]:
    high, low = np.divmod(numbers, BASE)
    return high, low


def from_digits(call: Call, output: int, digits: tuple[Value, Value], choices: int) -> Value:
    """A lookup reads its digits. It is refused only if something needs the number itself."""
    why = Unsupported(
        f"it chooses among {choices} activations, and the chip counts exactly only to {BASE}, so "
        "such an index can be used in a lookup, but not returned or computed with",
        "make those scores an output of the model, and choose among them outside it",
    )
    return replace(call.context.placeholder(call, output, why), digits=digits)


def moved_digits(call: Call) -> tuple[Value, Value] | None:
    """If the node only moves such indices, or joins them to constants, its result's digits."""
    if call.type not in _MOVES:
        return None
    count = len(call.inputs) if call.type == "Concat" else 1
    moved = call.given()[:count]
    if not any(x.digits for x in moved) or not all(x.digits or _is_position(x) for x in moved):
        return None
    pairs = [x.digits or digits_of(x.array) for x in moved]
    high, low = (
        call.apply_for(
            1, call.type, *digit, *call.inputs[count:], opset=call.opset, **call.attributes
        )[0]
        for digit in zip(*pairs, strict=True)
    )
    return high, low


def _is_position(x: Value) -> bool:
    return x.array is not None and bool(np.all((x.array >= 0) & (x.array < MOST_CHOICES)))


def matches(call: Call, digits: tuple[Value, Value], size: int) -> Value:
    """With one more axis, of `size`, along which the index is true."""
    same = [
        call.apply("Equal", call.apply("Unsqueeze", digit, [-1]), wanted)
        for digit, wanted in zip(digits, digits_of(np.arange(size)), strict=True)
    ]
    return call.apply("And", *same)
