"""RNN, GRU and LSTM, unrolled. The inputs of all steps are projected at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tilewright.onnx_import.call import Call, Unsupported, converts, converts_contrib
from tilewright.onnx_import.converters.quantisation import dequantised, warn_of_no_rounding
from tilewright.onnx_import.loops import check_steps, stacked
from tilewright.onnx_import.value import Value

_Activation = Callable[[Value], Value]

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
_DEFAULT_ACTIVATIONS = {
    "RNN": ["Tanh"],
    "GRU": ["Sigmoid", "Tanh"],
    "LSTM": ["Sigmoid", "Tanh", "Tanh"],
}
# Each activation, and the parameters that it takes from the node's lists.
_PARAMETERS = {
    "Elu": ["alpha"],
    "HardSigmoid": ["alpha", "beta"],
    "LeakyRelu": ["alpha"],
    "Relu": [],
    "Sigmoid": [],
    "Softplus": [],
    "Softsign": [],
    "Tanh": [],
}


def _activations(call: Call, directions: int) -> Iterator[_Activation]:
    lists = {name: iter(call.get(f"activation_{name}", [])) for name in ("alpha", "beta")}
    spellings = {op.lower(): op for op in _PARAMETERS}

    def activation(name: str) -> _Activation:
        op = spellings.get(name.lower())
        if op is None:
            raise Unsupported(f"the activation {name} is not supported")
        parameters = {key: next(lists[key], None) for key in _PARAMETERS[op]}
        return lambda x: call.apply(op, x, **parameters)

    names = [name.decode() for name in call.get("activations", [])]
    return map(activation, names or _DEFAULT_ACTIVATIONS[call.type] * directions)


@dataclass
class _Cell:
    """One direction. Each list of values has one for each gate, in ONNX's order."""

    call: Call
    activations: list[_Activation]
    recurrence: list[Value]
    hidden_bias: list[Value]
    peepholes: list[Value]

    def step(self, inputs: list[Value], state: list[Value]) -> list[Value]:
        """`inputs` are already projected. The state starts with the hidden value."""
        if self.call.type == "RNN":
            return [self._gate(0, inputs[0], self._recurrent(0, state[0]))]
        return self._gru(inputs, *state) if self.call.type == "GRU" else self._lstm(inputs, *state)

    def _recurrent(self, gate: int, hidden: Value) -> Value:
        product = self.call.apply("MatMul", hidden, self.recurrence[gate])
        return self.call.apply("Add", product, self.hidden_bias[gate])

    def _gate(self, activation: int, *terms: Value) -> Value:
        total = self.call.apply("Sum", *terms)
        if limit := self.call.get("clip"):
            total = self.call.apply("Clip", total, -limit, limit)
        return self.activations[activation](total)

    def _gru(self, inputs: list[Value], hidden: Value) -> list[Value]:
        apply = self.call.apply
        update, reset = (self._gate(0, inputs[i], self._recurrent(i, hidden)) for i in (0, 1))
        if self.call.get("linear_before_reset"):
            memory = apply("Mul", reset, self._recurrent(2, hidden))
        else:
            memory = self._recurrent(2, apply("Mul", reset, hidden))
        new = self._gate(1, inputs[2], memory)
        return [apply("Add", new, apply("Mul", update, apply("Sub", hidden, new)))]

    def _lstm(self, inputs: list[Value], hidden: Value, cell: Value) -> list[Value]:
        apply = self.call.apply

        def gate(index: int, seen: Value) -> Value:
            peep = [apply("Mul", seen, self.peepholes[index])] if self.peepholes else []
            return self._gate(0, inputs[index], self._recurrent(index, hidden), *peep)

        admit = gate(0, cell)
        keep = apply("Sub", 1.0, admit) if self.call.get("input_forget") else gate(2, cell)
        new = self._gate(1, inputs[3], self._recurrent(3, hidden))
        cell = apply("Add", apply("Mul", keep, cell), apply("Mul", admit, new))
        return [apply("Mul", gate(1, cell), self.activations[2](cell)), cell]


def _per_gate(call: Call, packed: Value, direction: int, count: int) -> list[Value]:
    parts = call.apply_for(
        count, "Split", call.apply("Gather", packed, direction), num_outputs=count
    )
    return [call.apply("Transpose", part) for part in parts]


def _run(
    call: Call, x: Value, direction: int, backwards: bool, activations: list[_Activation]
) -> list[Value]:
    """The hidden values of all steps, then each part of the last state."""
    steps, batch, _ = x.shape
    gates, size = _GATES[call.type], call[2].shape[2]
    bias = call.optional(3) or Value.constant(np.zeros((2, 2 * gates * size), np.float32))
    biases = _per_gate(call, bias, direction, 2 * gates)
    peepholes = _per_gate(call, call[7], direction, 3) if call.optional(7) else []
    recurrence = _per_gate(call, call[2], direction, gates)
    cell = _Cell(call, activations, recurrence, biases[gates:], peepholes)
    projected = [
        call.apply("Add", call.apply("MatMul", x, weights), shift)
        for weights, shift in zip(_per_gate(call, call[1], direction, gates), biases, strict=False)
    ]
    state = [
        call.apply("Gather", call[index], direction, axis=call.get("layout", 0))
        if call.optional(index)
        else Value.constant(np.zeros((batch, size), np.float32))
        for index in ((5, 6) if call.type == "LSTM" else (5,))
    ]

    lengths = call.optional(4)
    if lengths and lengths.array is not None and np.all(lengths.array == steps):
        lengths = None

    def if_within(step: int, value: Value, otherwise: Value | float) -> Value:
        if lengths is None:
            return value
        within = call.apply(
            "Greater", call.apply("Unsqueeze", lengths, [1]), np.array(step, np.int32)
        )
        return call.apply("Where", within, value, otherwise)

    hidden = {}
    for step in range(steps)[:: -1 if backwards else 1]:
        after = cell.step([call.apply("Gather", gate, step) for gate in projected], state)
        hidden[step] = if_within(step, after[0], 0.0)
        state = [if_within(step, new, old) for new, old in zip(after, state, strict=True)]
    series = stacked(call, [hidden[step] for step in range(steps)])
    return [series, *(if_within(0, part, 0.0) for part in state)]


@converts(*_GATES)
def _recurrent(call: Call) -> list[Value]:
    batch_first = call.get("layout", 0)
    x = call.apply("Transpose", call[0], perm=[1, 0, 2]) if batch_first else call[0]
    check_steps(x.shape[0])
    ways = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
    directions = ways[call.get("direction", "forward")]
    activations = _activations(call, len(directions))
    runs = [
        _run(
            call, x, index, backwards, [next(activations) for _ in _DEFAULT_ACTIVATIONS[call.type]]
        )
        for index, backwards in enumerate(directions)
    ]
    series, *states = zip(*runs, strict=True)
    hidden = stacked(call, series, 1)
    if batch_first:
        hidden = call.apply("Transpose", hidden, perm=[2, 0, 1, 3])
    return [hidden, *(stacked(call, state, batch_first) for state in states)]


@converts_contrib(
    "DynamicQuantizeLSTM",
    inputs=12,
    attributes="activation_alpha activation_beta activations clip direction hidden_size "
    "input_forget",
)
def _quantised_lstm(call: Call) -> list[Value]:
    warn_of_no_rounding(call)
    weights = []
    for codes, first in ((call[1], 8), (call[2], 10)):
        scale, zero = (
            call.apply("Reshape", call[first + i], [codes.shape[0], 1, -1]) for i in (0, 1)
        )
        real = dequantised(call, codes, scale, zero)
        weights.append(call.apply("Transpose", real, perm=[0, 2, 1]))
    return call.apply_for(3, "LSTM", call[0], *weights, *call.inputs[3:8], **call.attributes)
