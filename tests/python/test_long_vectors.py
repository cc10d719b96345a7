"""Long vectors fill their tiles, unless something needs them in one row."""

import numpy as np
import pytest
from helpers import noise
from onnx.helper import make_node
from onnx_checks import assert_right, model_of

import tilewright as tw

OPS = {
    "gate": [make_node("Sigmoid", ["x"], ["s"]), make_node("Mul", ["s", "z"], ["y"])],
    "softmax": [make_node("Softmax", ["x"], ["y"])],
    "log_softmax": [make_node("LogSoftmax", ["x"], ["y"])],
    "norm": [make_node("LayerNormalization", ["x", "scale"], ["y"])],
    "peak": [make_node("ReduceMax", ["x", "last"], ["m"]), make_node("Div", ["x", "m"], ["y"])],
}


def case(op, shape):
    inputs = {"x": noise(*shape), "z": noise(*shape)[..., ::-1].copy()}
    return model_of(OPS[op], inputs, {"scale": noise(shape[-1]), "last": [-1]}), inputs


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("shape", [(8192,), (1, 50257), (3, 1, 10000), (1, 4099)], ids=str)
def test_they_are_right(op, shape):
    assert_right(*case(op, shape))


@pytest.mark.parametrize("op", ["gate", "softmax", "norm"])
def test_they_cost_about_what_a_matrix_does(op):
    vector, matrix = (tw.compile(case(op, shape)[0]).plan for shape in ((1, 65536), (256, 256)))
    assert vector.samples_per_second > matrix.samples_per_second / 3


def test_a_vector_that_meets_a_matmul_stays_in_its_row():
    nodes = [
        make_node("MatMul", ["x", "w"], ["wide"]),
        make_node("Tanh", ["z"], ["t"]),
        make_node("Add", ["wide", "t"], ["y"]),
    ]
    inputs = {"x": noise(1, 32), "z": noise(1, 4096)}
    result = assert_right(model_of(nodes, inputs, {"w": noise(32, 4096) / np.float32(6)}), inputs)
    assert ".pick" not in result.netlist.text
