"""Ops that choose positions along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tilewright.graph_document import Array, Shape
from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters import lookups
from tilewright.onnx_import.value import Value

# Positions are listed one by one in the graph's JSON.
_MAX_POSITIONS = 1 << 20
_MAX_MASK_ELEMENTS = 1 << 26
# A running sum is a triangular matrix, whose size grows with the square of its length.
_LONGEST_TRIANGLE = 512
_BLOCK = 128


def check_positions(count: int) -> None:
    if count > _MAX_POSITIONS:
        raise Unsupported(f"it would pick {count} positions; the limit is {_MAX_POSITIONS}")


def axis_map(axis: int, size: int, to: Array, source: Array, weights: Array) -> dict[str, Any]:
    """One of the maps of a `resample`."""
    check_positions(len(to))
    return {"axis": axis, "size": size, "to": to, "from": source, "weights": weights}


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _slice(call: Call, x: Value, axis: int, positions: range) -> Value:
    count = len(positions)
    shape = _resized(x.shape, axis, count)
    if count == 0:
        return Value.constant(np.zeros(shape, x.dtype))
    if positions == range(x.shape[axis]):
        return x
    step = positions.step if count > 1 else 1
    return call.emit(
        "slice", x, axis=axis, start=positions.start, count=count, step=step, shape=shape
    )


def _in_range(indices: Array, size: int) -> Array:
    if indices.min() < -size or indices.max() >= size:
        raise ValueError(f"an index lies outside an axis of size {size}")
    return indices.astype(np.int64) % size


def _take(call: Call, x: Value, axis: int, indices: Array) -> Value:
    """Like numpy's take. Axes along which the indices only repeat become a broadcast."""
    indices = _in_range(indices, x.shape[axis])
    whole = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    for index_axis in range(indices.ndim):
        first = indices.take([0], index_axis)
        if np.all(indices == first):
            indices = first
    flat = indices.reshape(-1)
    step = int(flat[1] - flat[0]) if len(flat) > 1 else 1
    if step != 0 and np.all(np.diff(flat) == step):
        taken = _slice(call, x, axis, range(flat[0], flat[-1] + step, step))
    else:
        picks = axis_map(axis, len(flat), np.arange(len(flat)), flat, np.ones(len(flat)))
        taken = call.emit("resample", x, maps=[picks])
    taken = call.reshape(taken, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))
    return taken if taken.shape == whole else call.emit("broadcast", taken, shape=whole)


@converts("Slice")
def _slices(call: Call) -> Value:
    x = call[0]
    starts, ends = call.setting(1, "starts", []), call.setting(2, "ends", [])
    axes = call.setting(3, "axes", range(len(starts)))
    steps = call.setting(4, "steps", [1] * len(starts))
    for axis, start, end, step in zip(map(call.axis, axes), starts, ends, steps, strict=True):
        size = x.shape[axis]
        # Unlike Python, ONNX clamps a start before the axis to 0 even when stepping backwards.
        x = _slice(call, x, axis, range(size)[max(start, -size) : end : step])
    return x


@converts("Split")
def _split(call: Call) -> list[Value]:
    axis = call.axis(call.get("axis", 0))
    positions = range(call[0].shape[axis])
    count = len(call.results)
    pieces = []
    for size in call.setting(1, "split", [math.ceil(len(positions) / count)] * count):
        pieces.append(_slice(call, call[0], axis, positions[:size]))
        positions = positions[size:]
    return pieces


@converts("Gather")
def _gather(call: Call) -> Value:
    table, indices = call[0], call[1]
    axis = call.axis(call.get("axis", 0))
    if indices.array is not None:
        return _take(call, table, axis, indices.array)
    if axis == 0:
        return lookups.rows(call, table, indices)
    others = [other for other in range(table.rank) if other != axis]
    rows = lookups.rows(call, call.transpose(table, [axis, *others]), indices)
    order = [*range(indices.rank, rows.rank)]
    order[axis:axis] = range(indices.rank)
    return call.transpose(rows, order)


def _flat_positions(coordinates: list[Array], shape: Shape) -> Array:
    inside = [_in_range(along, size) for along, size in zip(coordinates, shape, strict=False)]
    return np.asarray(np.ravel_multi_index(inside, shape[: len(inside)]))


def _take_diagonals(call: Call, x: Value, picks: Array) -> Value:
    """For picks that depend only on column minus row, as relative positions do.

    Each row is a shifted window on one list of picks. The rows move by one power of two at a time.
    """
    rows, columns = picks.shape
    axis = x.rank - 1
    x = _take(call, x, axis, np.r_[picks[:0:-1, 0], picks[0]])
    shifts = np.arange(rows)[::-1, None]
    for bit in reversed(range((rows - 1).bit_length())):
        step = 1 << bit
        width = columns + step - 1
        moved, still = (
            _take(call, x, axis, np.minimum(np.arange(width) + start, x.shape[axis] - 1))
            for start in (step, 0)
        )
        x = call.emit("where", shifts & step > 0, moved, still, shape=still.shape)
    return x


def _take_alike(call: Call, x: Value, indices: Array, axis: int) -> Value | None:
    """GatherElements without flattening `x`, if the indices have a pattern that allows it."""
    if _resized(indices.shape, axis, 0) != _resized(x.shape, axis, 0):
        return None
    along = np.moveaxis(indices, axis, -1).reshape(-1, indices.shape[axis])
    if np.all(along == along[0]):
        return _take(call, x, axis, along[0])
    if axis != x.rank - 1:
        return None
    picks = along[: indices.shape[-2]]
    if np.all(indices == picks) and np.array_equal(picks[1:, 1:], picks[:-1, :-1]):
        return _take_diagonals(call, x, picks)
    return None


@converts("GatherElements")
def _gather_elements(call: Call) -> Value:
    table = call[0].array
    if table is not None and np.all(table == table.flat[0]):
        # Such as RoBERTa's token types: the positions are computed, but make no difference.
        return Value.constant(np.broadcast_to(table.flat[0], call.result_shape))
    x, indices, axis = call[0], call[1].array, call.axis(call.get("axis", 0))
    if indices is None:
        return lookups.elements(call, x, call[1], axis)
    if taken := _take_alike(call, x, indices, axis):
        return taken
    check_positions(indices.size)
    coordinates: list[Any] = list(np.indices(indices.shape))
    coordinates[axis] = indices
    return _take(call, call.reshape(x, [x.size]), 0, _flat_positions(coordinates, x.shape))


@converts("GatherND")
def _gather_nd(call: Call) -> Value:
    x, indices = call[0], call[1].array
    batch = np.indices(call[1].shape[:-1])[: call.get("batch_dims", 0)]
    if indices is None:
        computed = [call.apply("Gather", call[1], i, axis=-1) for i in range(call[1].shape[-1])]
        return lookups.by_coordinates(call, x, [*map(Value.constant, batch), *computed])
    check_positions(indices.size)
    coordinates = [*batch, *np.moveaxis(indices, -1, 0)]
    depth = len(coordinates)
    rows = call.reshape(x, (math.prod(x.shape[:depth]), *x.shape[depth:]))
    return _take(call, rows, 0, _flat_positions(coordinates, x.shape))


@converts("ScatterND")
def _scatter_nd(call: Call) -> Value:
    """An assignment to constant positions picks each row from the data or from the updates."""
    x, indices = call[0], call.constant(1, "indices")
    if call.get("reduction", "none") != "none":
        raise Unsupported("a reduction is not supported")
    depth = indices.shape[-1]
    count = math.prod(x.shape[:depth])
    check_positions(count)
    written = _flat_positions(list(np.moveaxis(indices, -1, 0)), x.shape).reshape(-1)
    picks = np.arange(count)
    picks[written] = count + np.arange(len(written))
    row = x.shape[depth:]
    pieces = call.reshape(x, (count, *row)), call.reshape(call[2], (len(written), *row))
    both = call.emit("concat", *pieces, axis=0, shape=(count + len(written), *row))
    return call.reshape(_take(call, both, 0, picks), x.shape)


@converts("Pad")
def _pad(call: Call) -> Value:
    x = call[0]
    axes = [call.axis(axis) for axis in call.setting(3, "axes", range(x.rank))]
    amounts = np.zeros((2, x.rank), np.int64)
    amounts[:, axes] = np.reshape(call.setting(1, "pads"), (2, -1))
    for axis, (before, after) in enumerate(np.minimum(amounts, 0).T.tolist()):
        x = _slice(call, x, axis, range(-before, x.shape[axis] + after))
    amounts = np.maximum(amounts, 0)
    mode = call.get("mode", "constant")
    if mode == "constant":
        value = float(call.setting(2, "value", 0.0)[0])
        return call.emit("pad", x, before=amounts[0], after=amounts[1], value=value)
    if mode not in ("edge", "reflect", "wrap"):
        raise Unsupported(f"mode {mode} is not supported")
    maps = []
    for axis in np.flatnonzero(amounts.sum(0)).tolist():
        size = call.result_shape[axis]
        check_positions(size)
        picks = np.pad(np.arange(x.shape[axis]), amounts[:, axis], mode)
        maps.append(axis_map(axis, size, np.arange(size), picks, np.ones(size)))
    return call.emit("resample", x, maps=maps)


def _running_sum(call: Call, x: Value, axis: int, exclusive: int, reverse: int) -> Value:
    size = x.shape[axis]
    if size <= _LONGEST_TRIANGLE:
        to, source = np.tril_indices(size, -exclusive)
        if reverse:
            to, source = source, to
        triangle = axis_map(axis, size, to, source, np.ones(len(to)))
        return call.emit("resample", x, maps=[triangle], shape=x.shape)
    # Sums within blocks, plus the running sum of the blocks' totals.
    blocks = math.ceil(size / _BLOCK)
    padded = _resized(x.shape, axis, blocks * _BLOCK)
    extra = np.subtract(padded, x.shape)
    x = call.emit("pad", x, before=0 * extra, after=extra, shape=padded)
    x = call.reshape(x, (*padded[:axis], blocks, _BLOCK, *padded[axis + 1 :]))
    totals = call.emit("reduce_sum", x, axes=[axis + 1], shape=_resized(x.shape, axis + 1, 1))
    within = _running_sum(call, x, axis + 1, exclusive, reverse)
    sums = call.add(within, _running_sum(call, totals, axis, 1, reverse))
    return _slice(call, call.reshape(sums, padded), axis, range(size))


@converts("CumSum")
def _cumulative_sum(call: Call) -> Value:
    axis = call.axis(call.setting(1, "axis")[0])
    return _running_sum(call, call[0], axis, call.get("exclusive", 0), call.get("reverse", 0))


@converts("Trilu")
def _triangle(call: Call) -> Value:
    rows, columns = call[0].shape[-2:]
    if rows * columns > _MAX_MASK_ELEMENTS:
        raise Unsupported(f"its mask would have over {_MAX_MASK_ELEMENTS} elements")
    diagonal = np.arange(columns) - np.arange(rows)[:, None]
    offset = call.setting(1, "k", 0)[0]
    keep = diagonal >= offset if call.get("upper", 1) else diagonal <= offset
    return call.emit("where", keep, call[0], 0.0)
