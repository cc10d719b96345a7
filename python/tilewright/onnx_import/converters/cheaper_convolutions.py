"""Convolutions that take far less work in another form."""

from __future__ import annotations

import math
from typing import Any

from tilewright.onnx_import.call import Call
from tilewright.onnx_import.value import Value

_TILE = 32
# Groups are bundled until they end on a tile, unless that multiplies too many zeros.
_WIDEST_BUNDLE = 4 * _TILE
# A smaller 1x1 convolution is quicker dense than split and joined again.
_LEAST_POINTWISE_WEIGHTS = 1 << 21
# A large depthwise convolution is bound by its traffic, which pieces keep among few cores.
_LEAST_CUT_CHANNELS = 256
_LEAST_CUT_PIXELS = 24 * 24
_DEPTHWISE_PIECES = 4


def _groups_in_a_piece(call: Call) -> int:
    x, weights, groups = call[0], call[1], int(call.get("group", 1))
    inputs, outputs = weights.shape[1], weights.shape[0] // groups
    is_pointwise = math.prod(weights.shape[2:]) == 1
    if inputs == outputs and _TILE % inputs == 0:
        # As one op, every core of each step would exchange tiles with all cores of the next.
        is_large = (
            groups * inputs >= _LEAST_CUT_CHANNELS and x.size >= _LEAST_CUT_PIXELS * groups * inputs
        )
        if is_pointwise or not is_large or min(weights.shape[2:]) == 1 or x.rank != 4:
            return groups
        return max(2, math.ceil(groups * inputs / _TILE / _DEPTHWISE_PIECES)) * _TILE // inputs
    if is_pointwise and weights.size * groups < _LEAST_POINTWISE_WEIGHTS:
        return groups
    together = _TILE // math.gcd(_TILE, inputs, outputs)
    return together if together * inputs <= _WIDEST_BUNDLE else max(1, _WIDEST_BUNDLE // inputs)


def by_groups(call: Call) -> Value | None:
    """The chip multiplies groups that cross its tiles as one dense matrix, mostly of zeros."""
    x, weights, groups = call[0], call[1], call.get("group", 1)
    inputs, outputs = weights.shape[1], weights.shape[0] // groups
    together = _groups_in_a_piece(call)
    if together >= groups:
        return None
    pieces = []
    for first in range(0, groups, together):
        last = min(first + together, groups)
        channels = call.apply("Slice", x, [first * inputs], [last * inputs], [1])
        filters = [
            call.apply("Slice", operand, [first * outputs], [last * outputs], [0])
            for operand in call.given()[1:]
        ]
        attributes = call.attributes | {"group": last - first}
        pieces.append(call.apply("Conv", channels, *filters, **attributes))
    return call.apply("Concat", *pieces, axis=1)


def with_side_as_channels(call: Call, side: int) -> Value:
    """A kernel that covers a whole side never slides along it, so those pixels are channels."""
    axis = 2 + side
    order = [0, 1, axis, *(other for other in range(2, call[0].rank) if other != axis)]
    operands = []
    for x in call.given()[:2]:
        shape = [x.shape[0], -1, *x.shape[2:]]
        shape[axis] = 1
        operands.append(call.apply("Reshape", call.apply("Transpose", x, perm=order), shape))
    attributes: dict[str, Any] = call.attributes | {"kernel_shape": None}
    return call.apply("Conv", *operands, call.optional(2), **attributes)
