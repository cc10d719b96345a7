"""Convolution and pooling. A 1-D op becomes a 2-D one on an image of one row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters import cheaper_convolutions, volumes
from tilewright.onnx_import.origins import depends_on_inputs
from tilewright.onnx_import.value import Value


def _pair(values: Sequence[int] | Array, first: int) -> Array:
    return np.array([first, *values][-2:], np.int64)


class _Window:
    """A node's window, with each quantity as [height, width]."""

    def __init__(self, call: Call, kernel: Sequence[int]) -> None:
        self._call = call
        sides = call[0].rank - 2
        if sides not in (1, 2):
            raise Unsupported("only 1-D, 2-D and 3-D windows are supported")
        pads = call.get("pads", [0] * 2 * sides)
        self.image = _pair(call[0].shape[2:], 1)
        self.kernel = _pair(kernel, 1)
        self.strides = _pair(call.get("strides", [1]), 1)
        self.dilations = _pair(call.get("dilations", [1]), 1)
        self.before, self.after = _pair(pads[:sides], 0), _pair(pads[sides:], 0)
        self.reach = (self.kernel - 1) * self.dilations + 1
        self.auto_pad: str = call.get("auto_pad", "NOTSET")

    def split_padding(self, total: Array) -> None:
        half = np.maximum(total, 0) // 2
        self.before = half if self.auto_pad == "SAME_UPPER" else np.maximum(total, 0) - half
        self.after = total - self.before

    def slide(self) -> Array:
        """Settles automatic padding, and returns the size of the result."""
        if self.auto_pad.startswith("SAME"):
            steps = (self.image - 1) // self.strides
            self.split_padding(np.maximum(steps * self.strides + self.reach - self.image, 0))
        return self.steps(self.after) + 1

    def spread(self) -> Array:
        """The same, for a transposed convolution."""
        call = self._call
        extra = _pair(call.get("output_padding", [0]), 0)
        uncropped = (self.image - 1) * self.strides + self.reach + extra
        if shape := call.get("output_shape"):
            self.split_padding(uncropped - _pair(shape[2 - call[0].rank :], 1))
        elif self.auto_pad.startswith("SAME"):
            self.split_padding(np.maximum(uncropped - self.image * self.strides, 0))
        size = uncropped - self.before - self.after
        self.after = self.after - extra
        return np.asarray(size)

    def covered_side(self) -> int | None:
        """A side of the input that the kernel covers from end to end."""
        covers = (self.kernel == self.image) & (self.reach == self.image) & (self.image > 1)
        covers &= (self.before == 0) & (self.after == 0)
        sides = np.flatnonzero(covers[4 - self._call[0].rank :])
        return int(sides[-1]) if len(sides) else None

    def steps(self, after: Array) -> Array:
        return np.asarray((self.before + self.image + after - self.reach) // self.strides)

    def as_image(self, x: Value) -> Value:
        return self._call.reshape(x, (*x.shape[:2], *_pair(x.shape[2:], 1).tolist()))

    def emit(
        self, op: str, operands: list[Value], channels: int, size: Array, **fields: Any
    ) -> Value:
        call = self._call
        shape = (call[0].shape[0], channels, *size.tolist())
        result = call.emit(
            op,
            self.as_image(call[0]),
            *operands,
            kernel=self.kernel,
            strides=self.strides,
            dilations=self.dilations,
            pads_before=self.before,
            pads_after=self.after,
            shape=shape,
            **fields,
        )
        return result if call[0].rank == 4 else call.reshape(result, (*shape[:2], shape[3]))


def _weights(call: Call) -> Value:
    if depends_on_inputs(call[1]):
        remedy = "store the weights as an initializer, or write the op as a MatMul"
        raise Unsupported("its weights are not constant", remedy)
    return call[1]


def _side_of_volume(call: Call, side: int) -> volumes.Side:
    line = Value(call[0].dtype, (*call[0].shape[:2], call[0].shape[2 + side]))
    attributes = volumes.attributes_of_sides(call, slice(side, side + 1))
    window = _Window(replace(call, inputs=[line], attributes=attributes), [call[1].shape[2 + side]])
    size = window.slide() if call.type == "Conv" else window.spread()
    geometry = (window.strides, window.dilations, window.before, window.after, size)
    return volumes.Side(*(int(pair[1]) for pair in geometry))


@converts("Conv")
def _conv(call: Call) -> Value:
    weights, groups = _weights(call), call.get("group", 1)
    if call[0].rank == 5:
        return volumes.convolved(call, *(_side_of_volume(call, side) for side in range(3)))
    window = _Window(call, weights.shape[2:])
    size = window.slide()
    if groups < 1 or weights.shape[0] % groups or call[0].shape[1] != groups * weights.shape[1]:
        raise ValueError(f"its channels and filters do not make {groups} groups")
    if groups == 1 and (side := window.covered_side()) is not None:
        return cheaper_convolutions.with_side_as_channels(call, side)
    if split := cheaper_convolutions.by_groups(call):
        return split
    operands = [window.as_image(weights), *call.given()[2:]]
    return window.emit("conv", operands, weights.shape[0], size, groups=groups)


@converts("ConvTranspose")
def _conv_transpose(call: Call) -> Value:
    weights, groups = _weights(call), call.get("group", 1)
    if call[0].rank == 5:
        return volumes.spread(call, _side_of_volume(call, 0))
    window = _Window(call, weights.shape[2:])
    size = window.spread()
    operands = [window.as_image(weights), *call.given()[2:]]
    return window.emit("conv_transpose", operands, weights.shape[1] * groups, size, groups=groups)


@converts("MaxPool", "AveragePool")
def _pool(call: Call) -> Value:
    if call[0].rank == 5:
        return volumes.pooled(call)
    window = _Window(call, call.get("kernel_shape"))
    size = window.slide()
    counted = {}
    if call.get("count_include_pad"):
        counted = {"counted_before": window.before, "counted_after": window.after}
    if call.get("ceil_mode") and not window.auto_pad.startswith("SAME"):
        # Rounding up adds a window, unless that would start beyond the input.
        last_inside = (window.before + window.image - 1) // window.strides
        steps = np.minimum(window.steps(window.after + window.strides - 1), last_inside)
        size = np.maximum(size, steps + 1)
        needed = (size - 1) * window.strides + window.reach - window.before - window.image
        window.after = np.maximum(window.after, needed)
    op = "max_pool" if call.type == "MaxPool" else "average_pool"
    return window.emit(op, [], call[0].shape[1], size, **counted)
