"""Resize. Every mode is a linear map along each axis, which is worked out here."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters.indexing import axis_map, check_positions
from tilewright.onnx_import.value import Value


def _targets(call: Call) -> dict[int, tuple[int, float]]:
    """The new size and the scale of each axis that the node names."""
    shape = call[0].shape
    axes = [call.axis(axis) for axis in call.get("axes", range(len(shape)))]
    sizes = call.setting(3, "sizes")
    if sizes is None:
        scales = call.setting(1 if call.opset < 11 else 2, "scales")
        sizes = [
            int(np.float32(shape[a]) * np.float32(s)) for a, s in zip(axes, scales, strict=True)
        ]
    else:
        scales = [size / shape[axis] for axis, size in zip(axes, sizes, strict=True)]
        policy = call.get("keep_aspect_ratio_policy", "stretch")
        if policy != "stretch":
            scales = [min(scales) if policy == "not_larger" else max(scales)] * len(axes)
            sizes = [int(scales[0] * shape[axis] + 0.5) for axis in axes]
    return dict(sorted(zip(axes, zip(sizes, scales, strict=True), strict=True)))


def _centres(call: Call, old: int, new: int, scale: float) -> Array:
    """Where each new position lies on the old axis. Ties fall as in float32 runtimes."""
    mode = call.get(
        "coordinate_transformation_mode", "asymmetric" if call.opset < 11 else "half_pixel"
    )
    positions = np.arange(new, dtype=np.float32)
    half_pixel = (positions + 0.5) / scale - 0.5
    match mode:
        case "half_pixel":
            return half_pixel
        case "pytorch_half_pixel":
            return half_pixel if new > 1 else positions
        case "half_pixel_symmetric":
            return half_pixel + old / 2 * (1 - new / (scale * old))
        case "asymmetric":
            return positions / scale
        case "tf_half_pixel_for_nn":
            return (positions + 0.5) / scale
        case "align_corners" if math.isclose(scale * old, new, rel_tol=1e-6):
            return positions * (old - 1) / max(new - 1, 1)
        case "align_corners":
            raise Unsupported("with align_corners and a fractional size, runtimes disagree")
    raise Unsupported(f"coordinate_transformation_mode {mode} is not supported")


def _nearest(call: Call, centres: Array, scale: float) -> Array:
    older = "floor" if scale >= 1 else "ceil"
    rounded: dict[str, Array] = {
        "floor": np.floor(centres),
        "ceil": np.ceil(centres),
        "round_prefer_floor": np.ceil(centres - 0.5),
        "round_prefer_ceil": np.floor(centres + 0.5),
    }
    return rounded[call.get("nearest_mode", older if call.opset < 11 else "round_prefer_floor")]


def _cubic(distance: Array, a: float) -> Array:
    """Keys's cubic convolution kernel."""
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _taps(call: Call, centres: Array, old: int, scale: float) -> tuple[Array, Array]:
    """For each new position, a row of old positions and a row of their weights."""
    mode = call.get("mode", "nearest")
    if mode == "nearest":
        return _nearest(call, centres, scale)[:, None], np.ones((len(centres), 1))
    stretch = max(1 / scale, 1) if call.get("antialias") else 1
    radius = math.ceil(stretch * (2 if mode == "cubic" else 1))
    check_positions(2 * radius * len(centres))
    sources = np.floor(centres)[:, None] + np.arange(1 - radius, radius + 1)
    distance = np.abs(sources - centres[:, None]) / stretch
    if mode == "cubic":
        weights = _cubic(distance, call.get("cubic_coeff_a", -0.75))
    else:
        weights = np.maximum(1 - distance, 0)
    if call.get("exclude_outside"):
        weights = weights * ((sources >= 0) & (sources < old))
    return sources, weights / weights.sum(1, keepdims=True)


def _map(call: Call, axis: int, new: int, scale: float) -> dict[str, Any]:
    old = call[0].shape[axis]
    check_positions(new)
    sources, weights = _taps(call, _centres(call, old, new, scale), old, scale)
    # Taps beyond an edge read the edge, so several may meet there.
    pairs = np.arange(new)[:, None] * old + np.clip(sources, 0, old - 1).astype(np.int64)
    distinct, which = np.unique(pairs.reshape(-1), return_inverse=True)
    totals = np.bincount(which, weights.reshape(-1))
    distinct, totals = distinct[totals != 0], totals[totals != 0]
    return axis_map(axis, new, distinct // old, distinct % old, totals)


@converts("Resize", "Upsample")
def _resize(call: Call) -> Value:
    if not call[0].is_real and call.get("mode", "nearest") != "nearest":
        raise Unsupported(f"the chip cannot round to {call[0].dtype}")
    if call.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        raise Unsupported("tf_crop_and_resize is not supported")
    shape = list(call[0].shape)
    maps = []
    for axis, (size, scale) in _targets(call).items():
        if (size, scale) != (shape[axis], 1):
            maps.append(_map(call, axis, size, scale))
            shape[axis] = size
    return call.emit("resample", call[0], maps=maps, shape=shape)
