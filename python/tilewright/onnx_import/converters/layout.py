"""Ops that rearrange whole tensors, or only look at their shapes."""

from __future__ import annotations

import numpy as np

from tilewright.onnx_import.call import Call, converts
from tilewright.onnx_import.value import Value


@converts("Shape")
def _shape(call: Call) -> Value:
    return Value.constant(np.array(call[0].shape[call.get("start") : call.get("end")], np.int64))


@converts("Size")
def _size(call: Call) -> Value:
    return Value.constant(np.int64(call[0].size))


@converts("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def _reshape(call: Call) -> Value:
    return call.reshape(call[0], call.result_shape)


@converts("Transpose")
def _transpose(call: Call) -> Value:
    return call.transpose(call[0], call.get("perm", list(reversed(range(call[0].rank)))))


@converts("Expand")
def _expand(call: Call) -> Value:
    call.constant(1, "shape")
    return call.emit("broadcast", call[0], shape=call.result_shape)


@converts("Tile")
def _tile(call: Call) -> Value:
    x = call[0]
    for axis, repeats in enumerate(call.constant(1, "repeats").tolist()):
        if repeats > 1:
            before, after = x.shape[:axis], x.shape[axis:]
            x = call.reshape(x, (*before, 1, *after))
            x = call.emit("broadcast", x, shape=(*before, repeats, *after))
            x = call.reshape(x, (*before, repeats * after[0], *after[1:]))
    return x


@converts("Concat")
def _concat(call: Call) -> Value:
    pieces = [piece for piece in call.given() if piece.size]
    return call.emit("concat", *pieces, axis=call.axis(call.get("axis")))


@converts("DepthToSpace")
def _depth_to_space(call: Call) -> Value:
    batch, _, height, width = call[0].shape
    channels, block = call.result_shape[1], call.get("blocksize")
    if call.get("mode") == "CRD":
        depth, order = (channels, block, block), (0, 1, 4, 2, 5, 3)
    else:
        depth, order = (block, block, channels), (0, 3, 4, 1, 5, 2)
    blocks = call.reshape(call[0], (batch, *depth, height, width))
    return call.reshape(call.transpose(blocks, order), call.result_shape)


@converts("SpaceToDepth")
def _space_to_depth(call: Call) -> Value:
    block = call.get("blocksize")
    height, width = call.result_shape[2:]
    blocks = call.reshape(call[0], (*call[0].shape[:2], height, block, width, block))
    order = (0, 1, 3, 5, 2, 4) if call.get("mode") == "CRD" else (0, 3, 5, 1, 2, 4)
    return call.reshape(call.transpose(blocks, order), call.result_shape)
