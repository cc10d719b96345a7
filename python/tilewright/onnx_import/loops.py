"""Unrolls Loop and Scan: the chip has no control flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported
from tilewright.onnx_import.value import Value

MAX_STEPS = 4096

Body = Callable[[int, Sequence[Value]], list[Value]]
"""Imports one step: from its number and the body's inputs, the body's outputs."""


def check_steps(count: int) -> None:
    if count > MAX_STEPS:
        raise Unsupported(
            f"it would be unrolled over {MAX_STEPS} times",
            "compile a shorter run, with the state as an input and an output, and call it in turn",
        )


def stacked(call: Call, slices: Sequence[Value], axis: int = 0) -> Value:
    if not slices:
        raise Unsupported("it has no steps, so what it collects is empty")
    return call.apply("Concat", *(call.apply("Unsqueeze", x, [axis]) for x in slices), axis=axis)


def unrolled(call: Call, body: Body) -> list[Value]:
    return _loop(call, body) if call.type == "Loop" else _scan(call, body)


def _fixed(value: Value, what: str) -> int:
    if value.array is None:
        raise Unsupported(
            f"its {what} depends on the model's inputs",
            "export it with a fixed number of steps, or compile its body and loop outside it",
        )
    return int(value.array.item())


def _collected(call: Call, slices: Sequence[Value], axis: int = 0) -> Value:
    """An unsupported op in the body leaves no shape to stack, and is reported by itself."""
    unknown = next((x for x in slices if x.known_shape is None), None)
    return unknown or call.like(stacked(call, slices, axis), slices[0].dtype)


def _loop(call: Call, body: Body) -> list[Value]:
    count = _fixed(call[0], "count") if call.optional(0) else MAX_STEPS + 1
    condition = call.optional(1) or Value.constant(True)
    state = [call[index] for index in range(2, len(call.inputs))]
    steps: list[list[Value]] = []
    while len(steps) < count and _fixed(condition, "condition"):
        check_steps(len(steps) + 1)
        number = Value.constant(np.int64(len(steps)))
        condition, *results = body(len(steps), [number, condition, *state])
        state = results[: len(state)]
        steps.append(results[len(state) :])
    series = range(len(call.get("body").output) - 1 - len(state))
    return [*state, *(_collected(call, [step[index] for step in steps]) for index in series)]


def _scan(call: Call, body: Body) -> list[Value]:
    if call.opset < 9:
        # onnx's converter would drop the batch axis, and so change the operands' shapes.
        raise Unsupported(
            "its form with a batch axis is not supported", "export with opset 9 or later"
        )
    scanned = call.get("num_scan_inputs")
    state, sequences = call.given()[:-scanned], call.given()[-scanned:]
    axes = call.get("scan_input_axes", [0] * scanned)
    backwards = call.get("scan_input_directions", [0] * scanned)
    (count,) = {x.shape[axis] for x, axis in zip(sequences, axes, strict=True)}
    check_steps(count)
    steps = []
    for step in range(count):
        slices = [
            call.like(call.apply("Gather", x, -1 - step if back else step, axis=axis), x.dtype)
            for x, axis, back in zip(sequences, axes, backwards, strict=True)
        ]
        results = body(step, [*state, *slices])
        state = results[: len(state)]
        steps.append(results[len(state) :])
    series = len(call.get("body").output) - len(state)
    axes = call.get("scan_output_axes", [0] * series)
    backwards = call.get("scan_output_directions", [0] * series)
    return state + [
        _collected(call, [step[index] for step in (steps[::-1] if back else steps)], axis)
        for index, (axis, back) in enumerate(zip(axes, backwards, strict=True))
    ]
