"""Lookups and assignments by indices that are computed from the model's inputs."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tilewright.graph_document import Array
from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters import large_indices
from tilewright.onnx_import.origins import (
    LARGEST_CHIP_INTEGER,
    depends_on_activations,
    depends_on_inputs,
)
from tilewright.onnx_import.value import Lookup, Value

_REAL = np.dtype(np.float32)
_INDEX = np.dtype(np.int64)
_TRUTH = np.dtype(np.bool_)


def _one_hot(call: Call, indices: Value, size: int) -> Value:
    """With one more axis, of `size`. The host computes it, if it computes the indices."""
    if indices.digits:
        return call.like(large_indices.matches(call, indices.digits, size), _REAL)
    if size > LARGEST_CHIP_INTEGER and depends_on_activations(indices):
        raise Unsupported(
            f"its indices depend on activations, and the chip rounds those beyond "
            f"{LARGEST_CHIP_INTEGER}",
            "make the indices an input of the model, or do the lookup outside it",
        )
    column = call.apply("Unsqueeze", call.like(indices, _INDEX), [-1])
    matches = [call.apply("Equal", column, np.arange(size) - end) for end in (0, size)]
    return call.like(call.apply("Or", *matches), _REAL)


def _product(call: Call, a: Value, b: Value | Array, own_share: float) -> Value:
    """A MatMul of which the model asks for only a share."""
    first = len(call.parts)
    product = call.apply("MatMul", a, b)
    for part in call.parts[first:]:
        if part.op == "matmul":
            part.fields["own_share"] = own_share
    return product


def _chosen_rows(call: Call, table: Value, choices: Value) -> Value:
    matrix = call.apply("Reshape", call.like(table, _REAL), [choices.shape[-1], -1])
    return _product(call, call.apply("Reshape", choices, [-1, choices.shape[-1]]), matrix, 0)


def rows(call: Call, table: Value, indices: Value) -> Value:
    """`table[indices]`."""
    shape = (*indices.shape, *table.shape[1:])
    is_long = table.shape[0] > LARGEST_CHIP_INTEGER
    from_host = is_long and depends_on_inputs(table) and not depends_on_activations(indices)
    if from_host or indices.digits:
        choices = _one_hot(call, indices, table.shape[0])
        return call.reshape(_chosen_rows(call, table, choices), shape)
    found = call.emit("embedding", table, indices, shape=shape)
    return found if table.array is None else replace(found, lookup=Lookup(table.array, indices))


def by_coordinates(call: Call, table: Value, coordinates: list[Value]) -> Value:
    """`table[*coordinates]`, where the coordinates broadcast against each other."""
    if len(coordinates) == 1:
        return rows(call, table, coordinates[0])
    leading, row = table.shape[: len(coordinates)], table.shape[len(coordinates) :]
    shape = np.broadcast_shapes(*(along.shape for along in coordinates))
    if any(map(depends_on_activations, coordinates)):
        # One flat index could exceed what the chip holds, where no coordinate does.
        choices = Value.constant(np.ones(1, _REAL))
        for along, size in zip(coordinates, leading, strict=True):
            earlier = call.apply("Unsqueeze", choices, [-1])
            this = call.apply("Unsqueeze", _one_hot(call, along, size), [-2])
            both = call.apply("Mul", earlier, this)
            choices = call.apply("Reshape", both, [*both.shape[:-2], -1])
        return call.reshape(_chosen_rows(call, table, choices), (*shape, *row))
    flat = Value.constant(np.int64(0))
    for along, size in zip(coordinates, leading, strict=True):
        inside = call.apply("Mod", call.like(along, _INDEX), size)
        flat = call.apply("Add", call.apply("Mul", flat, size), inside)
    return rows(call, call.reshape(table, (math.prod(leading), *row)), flat)


def elements(call: Call, x: Value, indices: Value, axis: int) -> Value:
    """numpy's take_along_axis."""
    order = [*range(axis), *range(axis + 1, x.rank), axis]
    ends = [x.shape[axis] if other == axis else n for other, n in enumerate(indices.shape)]
    x = call.apply("Slice", call.like(x, _REAL), [0] * x.rank, ends)
    choices = _one_hot(call, call.apply("Transpose", indices, perm=order), x.shape[axis])
    options = call.apply("Unsqueeze", call.apply("Transpose", x, perm=order), [-2])
    found = call.apply("ReduceSum", call.apply("Mul", choices, options), [-1], keepdims=0)
    return call.apply("Transpose", found, perm=np.argsort(order).tolist())


@converts("ScatterElements")
def _scatter_elements(call: Call) -> Value:
    x, indices, axis = call.like(call[0], _REAL), call[1], call.axis(call.get("axis", 0))
    reduction = call.get("reduction", "none")
    if reduction not in ("none", "add"):
        raise Unsupported("of its reductions, only add is supported")
    order = [*range(axis), *range(axis + 1, x.rank), axis]
    missing = [0 if other == axis else x.shape[other] - n for other, n in enumerate(indices.shape)]
    choices = _one_hot(call, call.apply("Transpose", indices, perm=order), x.shape[axis])
    updates = call.apply("Transpose", call.like(call[2], _REAL), perm=order)
    updates = call.apply("Unsqueeze", updates, [-1])

    def gathered(op: str, terms: Value) -> Value:
        rows = call.apply(op, terms, [-2], keepdims=0)
        in_place = call.apply("Transpose", rows, perm=np.argsort(order).tolist())
        return call.apply("Pad", in_place, [0] * x.rank + missing)

    if reduction == "add":
        return call.apply("Add", x, gathered("ReduceSum", call.apply("Mul", choices, updates)))
    # A maximum, unlike a sum, is also right where one value is written to a place twice.
    least = call.apply("ReduceMin", updates, [-2])
    written = gathered("ReduceMax", call.apply("Where", call.like(choices, _TRUTH), updates, least))
    return call.apply("Where", call.like(gathered("ReduceMax", choices), _TRUTH), written, x)


@converts("OneHot")
def _one_hot_op(call: Call) -> Value:
    if call[0].is_real:
        raise Unsupported("its indices must be integers")
    size = int(call.constant(1, "depth").item())
    off, on = (call.apply("Gather", call[2], index) for index in (0, 1))
    marks = call.apply("Where", call.like(_one_hot(call, call[0], size), _TRUTH), on, off)
    order = list(range(call[0].rank))
    order.insert(call.get("axis", -1) % marks.rank, call[0].rank)
    return call.apply("Transpose", marks, perm=order)


def product_by_experts(call: Call, a: Value, b: Value) -> Value | None:
    """A MatMul by matrices that are looked up: it multiplies by all, and keeps the right results.

    That holds each matrix once, where the lookup would copy one for every row.
    """
    lookup, x = (b.lookup, a) if b.lookup else (a.lookup, b)
    if lookup is None or lookup.table.ndim != 3 or x.shape[:-2] != lookup.indices.shape:
        return None
    if x.rank < 2 or not x.is_real or lookup.table.shape[0] > LARGEST_CHIP_INTEGER:
        return None
    if not depends_on_activations(lookup.indices):
        # The chip reads the rows that the host names without any arithmetic.
        return None
    table, swap = lookup.table, [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    if b.lookup is None:
        table, x = table.swapaxes(1, 2), call.apply("Transpose", x, perm=swap)
    experts, inner, width = table.shape
    each_row = call.apply("Expand", call.apply("Unsqueeze", lookup.indices, [-1]), x.shape[:-1])
    choices = _one_hot(call, call.apply("Reshape", each_row, [-1]), experts)
    choices = call.apply("Unsqueeze", call.apply("Transpose", choices), [-1])
    products = _product(call, call.apply("Reshape", x, [-1, inner]), table, 1 / experts)
    kept = call.apply("ReduceSum", call.apply("Mul", products, choices), [0])
    result = call.apply("Reshape", kept, [*x.shape[:-1], width])
    return result if b.lookup else call.apply("Transpose", result, perm=swap)
