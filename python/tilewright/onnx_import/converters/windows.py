"""Convolution and pooling. A 1-D op becomes a 2-D one on an image of one row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.value import Value


def _pair(values: Sequence[int] | Array, first: int) -> Array:
    return np.array([first, *values][-2:], np.int64)


class _Window:
    """A node's window, with each quantity as [height, width]."""

    def __init__(self, call: Call, kernel: Sequence[int]) -> None:
        self._call = call
        sides = call[0].rank - 2
        if sides not in (1, 2):
            raise Unsupported("only 1-D and 2-D windows are supported")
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


@converts("Conv")
def _conv(call: Call) -> Value:
    weights = call[1]
    window = _Window(call, weights.shape[2:])
    operands = [window.as_image(weights), *call.given()[2:]]
    return window.emit(
        "conv", operands, weights.shape[0], window.slide(), groups=call.get("group", 1)
    )


@converts("ConvTranspose")
def _conv_transpose(call: Call) -> Value:
    weights, groups = call[1], call.get("group", 1)
    window = _Window(call, weights.shape[2:])
    extra = _pair(call.get("output_padding", [0]), 0)
    uncropped = (window.image - 1) * window.strides + window.reach + extra
    if size := call.get("output_shape"):
        window.split_padding(uncropped - _pair(size[2 - call[0].rank :], 1))
    elif window.auto_pad.startswith("SAME"):
        window.split_padding(np.maximum(uncropped - window.image * window.strides, 0))
    size = uncropped - window.before - window.after
    window.after = window.after - extra
    operands = [window.as_image(weights), *call.given()[2:]]
    return window.emit("conv_transpose", operands, weights.shape[1] * groups, size, groups=groups)


@converts("MaxPool", "AveragePool")
def _pool(call: Call) -> Value:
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
