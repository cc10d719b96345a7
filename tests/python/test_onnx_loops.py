"""Recurrent layers, Loop and Scan, which are all unrolled."""

import numpy as np
import onnx
import pytest
from helpers import noise
from onnx import helper
from onnx.helper import make_node
from onnx_checks import assert_right, compiled, model_of

import tilewright as tw

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(op, direction, full, **attributes):
    ways, rows = 1 + (direction == "bidirectional"), 5 * GATES[op]
    inputs = {"x": noise(3, 3, 6)}
    constants = {"w": noise(ways, rows, 6) / 2, "r": noise(ways, rows, 5) / 2}
    operands = ["x", "w", "r"]
    if full:
        inputs |= {"lengths": np.int32([2, 3, 0]), "h": noise(ways, 3, 5)}
        constants["b"] = noise(ways, 2 * rows) / 2
        operands += ["b", "lengths", "h"]
    if full and op == "LSTM":
        inputs["c"], constants["p"] = noise(ways, 3, 5, seed=1), noise(ways, 15)
        operands += ["c", "p"]
    outputs = ["y", "last", "cell"][: 2 + (op == "LSTM")]
    node = make_node(op, operands, outputs, hidden_size=5, direction=direction, **attributes)
    return model_of([node], inputs, constants), inputs


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize(
    ("direction", "full"), [("forward", False), ("reverse", False), ("bidirectional", True)]
)
def test_recurrent_layers(op, direction, full):
    assert_right(*recurrent(op, direction, full))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("GRU", {"linear_before_reset": 1, "clip": 0.7}),
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"clip": 0.4}),
        ("RNN", {"activations": ["Relu"], "clip": 0.7}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign"]}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Tanh", "LeakyRelu"],
                "activation_alpha": [0.3, 0.1],
                "activation_beta": [0.4],
            },
        ),
    ],
)
def test_their_options(op, attributes):
    assert_right(*recurrent(op, "forward", True, **attributes), rounded=0.05)


def body(nodes, inputs, outputs, constants=None):
    """`inputs` and `outputs` give each value's element type."""

    def declared(types):
        scalar = {name: None if kind == 1 else [] for name, kind in types.items()}
        return [helper.make_tensor_value_info(n, kind, scalar[n]) for n, kind in types.items()]

    weights = [onnx.numpy_helper.from_array(np.asarray(v), n) for n, v in (constants or {}).items()]
    return helper.make_graph(nodes, "body", declared(inputs), declared(outputs), weights)


def loop(count, condition):
    nodes = [
        make_node("MatMul", ["h", "w"], ["product"], "step"),
        make_node("Gather", ["shifts", "i"], ["shift"]),
        make_node("Add", ["product", "shift"], ["next"]),
        make_node("Tanh", ["next"], ["seen"]),
        condition,
    ]
    graph = body(
        nodes, {"i": 7, "go": 9, "h": 1}, {"again": 9, "next": 1, "seen": 1}, {"w": noise(6, 6) / 2}
    )
    inputs = {"x": noise(2, 6), "shifts": noise(5, 6), "stop": np.array(True)}
    node = make_node("Loop", [count, "yes", "x"], ["y", "series"], body=graph)
    return model_of([node], inputs, {"four": 4, "two": 2, "yes": True}), inputs


def test_a_loop_ends_by_its_count_or_by_a_condition_on_its_counter():
    result = assert_right(*loop("four", make_node("Identity", ["go"], ["again"])))
    assert "step.3" in result.netlist.text
    for count in ("four", ""):
        assert_right(*loop(count, make_node("Less", ["i", "two"], ["again"])))


def test_a_loop_that_ends_by_its_inputs_is_refused():
    with pytest.raises(tw.Refusal, match="condition depends on the model's inputs"):
        compiled(loop("four", make_node("Not", ["stop"], ["again"]))[0])


def test_an_endless_loop_is_refused():
    graph = body([], {"i": 7, "go": 9, "h": 1}, {"go": 9, "h": 1})
    node = make_node("Loop", ["", "", "x"], ["y"], body=graph)
    with pytest.raises(tw.Refusal, match="unrolled over 4096 times"):
        compiled(model_of([node], {"x": [2]}))


def test_scan_along_any_axes_in_any_direction():
    nodes = [
        make_node("Mul", ["h", "a"], ["product"]),
        make_node("Add", ["product", "b"], ["next"]),
        make_node("Neg", ["next"], ["minus"]),
        make_node("Relu", ["next"], ["plus"]),
    ]
    inputs = {"x": noise(2, 5), "first": noise(3, 2, 5), "second": noise(2, 5, 3)}
    node = make_node(
        "Scan",
        list(inputs),
        ["y", "u", "v"],
        body=body(nodes, dict.fromkeys("hab", 1), dict.fromkeys(["next", "minus", "plus"], 1)),
        num_scan_inputs=2,
        scan_input_axes=[0, -1],
        scan_input_directions=[1, 0],
        scan_output_axes=[1, -1],
        scan_output_directions=[0, 1],
    )
    assert_right(model_of([node], inputs), inputs)
