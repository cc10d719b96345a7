"""3-D convolution and pooling, as 2-D ones on the planes and a 1-D one across them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tilewright.onnx_import.call import Call
from tilewright.onnx_import.converters.indexing import axis_map
from tilewright.onnx_import.value import Value

_PER_SIDE = ("dilations", "kernel_shape", "output_padding", "output_shape", "strides")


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
    planes = call.apply(call.type, _planes(call, call[0]), **attributes_of_sides(call, slice(1, 3)))
    x = _volume(call, planes)
    depth = attributes_of_sides(call, slice(1))
    for name in _PER_SIDE:
        if name in depth:
            depth[name] = [*depth[name], 1]
    if pads := depth.get("pads"):
        depth["pads"] = [pads[0], 0, pads[1], 0]
    columns = call.apply(call.type, call.apply("Reshape", x, [*x.shape[:3], -1]), **depth)
    return call.apply("Reshape", columns, [*columns.shape[:3], *x.shape[3:]])


def convolved(call: Call, stride: int, dilation: int, before: int, depth: int) -> Value:
    """One 2-D convolution for each plane of the kernel. `depth` is the result's."""
    x, weights, transposed = call[0], call[1], call.type == "ConvTranspose"
    attributes = attributes_of_sides(call, slice(1, 3))
    coarse = np.arange(x.shape[2] if transposed else depth)

    def moved(volume: Value, tap: int) -> Value:
        fine = coarse * stride + tap * dilation - before
        inside = (fine >= 0) & (fine < (depth if transposed else x.shape[2]))
        to, source = (fine, coarse) if transposed else (coarse, fine)
        shift = axis_map(2, depth, to[inside], source[inside], np.ones(inside.sum()))
        shape = (*volume.shape[:2], depth, *volume.shape[3:])
        return call.emit("resample", volume, maps=[shift], shape=shape)

    terms = []
    for tap in range(weights.shape[2]):
        kernel = call.apply("Gather", weights, tap, axis=2)
        planes = _planes(call, x if transposed else moved(x, tap))
        term = _volume(call, call.apply(call.type, planes, kernel, **attributes))
        terms.append(moved(term, tap) if transposed else term)
    if call.optional(2):
        terms.append(call.apply("Reshape", call[2], [-1, 1, 1, 1]))
    return call.apply("Sum", *terms)
