"""3-D convolution and pooling, as 2-D ones on the planes and a 1-D one across them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tilewright.onnx_import.call import Call
from tilewright.onnx_import.converters.indexing import axis_map
from tilewright.onnx_import.value import Value

_PER_SIDE = ("dilations", "kernel_shape", "output_padding", "output_shape", "strides")


class Side(NamedTuple):
    """How a window moves along one axis."""

    stride: int
    dilation: int
    before: int
    after: int
    size: int
    """Of the result."""


def attributes_of_sides(call: Call, sides: slice) -> dict[str, Any]:
    """The node's attributes, for some of depth, height and width."""
    attributes = dict(call.attributes)
    for name in _PER_SIDE:
        if name in attributes:
            attributes[name] = attributes[name][-3:][sides]
    if pads := attributes.get("pads"):
        attributes["pads"] = pads[:3][sides] + pads[3:][sides]
    return attributes


def _planes(call: Call, x: Value) -> Value:
    """[N, C, D, H, W] as [N * D, C, H, W]."""
    swapped = call.apply("Transpose", x, perm=[0, 2, 1, 3, 4])
    return call.apply("Reshape", swapped, [-1, *swapped.shape[2:]])


def _volume(call: Call, planes: Value) -> Value:
    apart = call.apply("Reshape", planes, [call[0].shape[0], -1, *planes.shape[1:]])
    return call.apply("Transpose", apart, perm=[0, 2, 1, 3, 4])


def pooled(call: Call) -> Value:
    """Both a maximum and a mean can be taken one axis at a time."""
    x, depth = call[0], attributes_of_sides(call, slice(1))
    for name in _PER_SIDE:
        if name in depth:
            depth[name] = [*depth[name], 1]
    if pads := depth.get("pads"):
        depth["pads"] = [pads[0], 0, pads[1], 0]
    columns = call.apply(call.type, call.apply("Reshape", x, [*x.shape[:3], -1]), **depth)
    planes = _planes(call, call.apply("Reshape", columns, [*columns.shape[:3], *x.shape[3:]]))
    return _volume(call, call.apply(call.type, planes, **attributes_of_sides(call, slice(1, 3))))


def _biased_sum(call: Call, terms: list[Value]) -> Value:
    if call.optional(2):
        terms = [call.apply("Reshape", call[2], [-1, *[1] * (terms[0].rank - 2)]), *terms]
    return call.apply("Sum", *terms)


def _runs_as_channels(call: Call, x: Value, run: int) -> Value:
    """[N, C, D, H, W] as [N, C * run, D / run, H, W]."""
    batch, channels, _, *plane = x.shape
    runs = call.apply("Reshape", x, [batch, channels, -1, run, *plane])
    runs = call.apply("Transpose", runs, perm=[0, 1, 3, 2, 4, 5])
    return call.apply("Reshape", runs, [batch, channels * run, -1, *plane])


def convolved(call: Call, depth: Side, height: Side, width: Side) -> Value:
    """One 2-D convolution for each plane of the kernel, of all planes as one tall image.

    Windows that straddle two planes are computed, and dropped.
    """
    x, weights = call[0], call[1]
    rows = math.ceil((height.before + x.shape[3] + height.after) / height.stride)
    below = rows * height.stride - height.before - x.shape[3]
    x = call.apply("Pad", x, [depth.before, height.before, depth.after, below], None, [2, 3])
    if depth.dilation == 1 and 1 < depth.stride == weights.shape[2]:
        # Windows that do not overlap, as in a video's patch embedding, need only one convolution.
        x = call.apply("Slice", x, [0], [depth.size * depth.stride], [2])
        x, weights = (_runs_as_channels(call, value, depth.stride) for value in (x, weights))
        depth = depth._replace(stride=1)
    overhang = max((weights.shape[3] - 1) * height.dilation + 1 - height.stride, 0)
    terms = []
    for tap in range(weights.shape[2]):
        first = tap * depth.dilation
        last = first + (depth.size - 1) * depth.stride
        planes = call.apply("Slice", x, [first], [last + 1], [2], [depth.stride])
        term = call.apply(
            "Conv",
            call.apply("Reshape", planes, [*x.shape[:2], -1, x.shape[4]]),
            call.apply("Gather", weights, tap, axis=2),
            dilations=[height.dilation, width.dilation],
            group=call.get("group"),
            pads=[0, width.before, overhang, width.after],
            strides=[height.stride, width.stride],
        )
        terms.append(term)
    shape = [x.shape[0], weights.shape[0], depth.size, rows, width.size]
    volume = call.apply("Reshape", _biased_sum(call, terms), shape)
    return call.apply("Slice", volume, [0], [height.size], [3])


def spread(call: Call, depth: Side) -> Value:
    """A transposed convolution: each plane of the kernel adds to its own planes of the result."""
    planes, source = _planes(call, call[0]), np.arange(call[0].shape[2])
    attributes = attributes_of_sides(call, slice(1, 3))
    terms = []
    for tap in range(call[1].shape[2]):
        kernel = call.apply("Gather", call[1], tap, axis=2)
        term = _volume(call, call.apply(call.type, planes, kernel, **attributes))
        to = source * depth.stride + tap * depth.dilation - depth.before
        inside = (to >= 0) & (to < depth.size)
        shift = axis_map(2, depth.size, to[inside], source[inside], np.ones(inside.sum()))
        shape = (*term.shape[:2], depth.size, *term.shape[3:])
        terms.append(call.emit("resample", term, maps=[shift], shape=shape))
    return _biased_sum(call, terms)
