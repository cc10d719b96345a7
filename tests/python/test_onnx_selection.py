"""ArgMax, TopK, Mod, lookups by computed indices, and mixtures of experts."""

import numpy as np
import pytest
from helpers import noise
from onnx.helper import make_node
from onnx_checks import assert_right, compiled, model_of

import tilewright as tw
from tilewright.onnx_import import import_model


def scores(*shape):
    """Every format holds them exactly, and many tie."""
    return np.round(2 * noise(*shape)).clip(-7, 7) / 4


def check(nodes, inputs, constants=None, **options):
    return assert_right(model_of(nodes, inputs, constants), inputs, **options)


@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
@pytest.mark.parametrize("last", [0, 1])
@pytest.mark.parametrize(("shape", "axis"), [((3, 256), -1), ((2, 40, 5), 1), ((4, 3, 2), 0)])
def test_positions_of_extremes(op, last, shape, axis):
    node = make_node(op, ["x"], ["y"], axis=axis, select_last_index=last, keepdims=last)
    check([node], {"x": scores(*shape)})


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize(("shape", "axis", "k"), [((3, 256), -1, 5), ((2, 9, 5), 1, 9)])
def test_top_k(shape, axis, k, largest):
    node = make_node("TopK", ["x", "k"], ["y", "at"], axis=axis, largest=largest)
    check([node], {"x": scores(*shape)}, {"k": [k]})


@pytest.mark.parametrize("format", ["Float32", "Float16", "Float16_b", "Bfp8_b"])
def test_rounded_scores_are_ranked_consistently(format):
    nodes = [
        make_node("MatMul", ["x", "w"], ["s"]),
        make_node("Softmax", ["s"], ["p"]),
        make_node("TopK", ["p", "k"], ["top", "at"]),
        make_node("ArgMax", ["p"], ["best"], axis=1),
    ]
    inputs = {"x": noise(64, 20)}
    constants = {"w": noise(20, 40) / 50, "k": [40]}
    model = model_of(nodes, inputs, constants, outputs=["top", "at", "best"])
    outputs = compiled(model, format=format, fidelity="LoFi").run(inputs, verify=False)
    assert np.all(np.sort(outputs["at"]) == np.arange(40))
    # Five exponent bits take a difference below 2^-14 for a tie, and LoFi then coarsens the values.
    slack = 2**-11 if format == "Float16" else 0
    assert np.diff(outputs["top"]).max() <= slack
    best = outputs["top"][outputs["at"] == outputs["best"]]
    assert np.all(best >= outputs["top"].max(1) - slack)


def test_integer_inputs_are_ranked_exactly_at_any_length():
    inputs = {"ids": np.random.default_rng(0).permutation(1200).reshape(2, 600) + 50000}
    nodes = [
        make_node("ArgMax", ["ids"], ["best"], axis=1),
        make_node("TopK", ["ids", "k"], ["top", "at"]),
        make_node("Neg", ["x"], ["y"]),
    ]
    inputs["x"] = noise(3)
    assert_right(model_of(nodes, inputs, {"k": [3]}, outputs=["best", "top", "at", "y"]), inputs)


@pytest.mark.parametrize("op", ["ArgMax", "TopK"])
def test_a_large_position_cannot_be_returned(op):
    node = make_node(op, *((["x", "k"], ["v", "y"]) if op == "TopK" else (["x"], ["y"])), axis=1)
    with pytest.raises(tw.Refusal, match="(?s)among 1000 activations.*choose among them outside"):
        compiled(model_of([node], {"x": [1, 1000]}, {"k": [1]}))


def far_peaks(rows, size):
    """Scores whose greatest tie across the digits of a position, and lie at odd ones beyond 256."""
    x = scores(rows, size)
    x[0, [257, 259, size - 1]] = x[1, [255, 513]] = x[2, [511, 512]] = 2
    return x


def numbered(size):
    """Rows that differ, even when rounded."""
    return ((np.arange(size)[:, None] >> np.arange(12)) & 1).astype(np.float32)


@pytest.mark.parametrize("format", ["Float16_b", "Bfp8_b"])
@pytest.mark.parametrize("last", [0, 1])
def test_a_codebook_beyond_256(last, format):
    nodes = [
        make_node("ArgMax", ["x"], ["at"], axis=1, select_last_index=last),
        make_node("Flatten", ["at"], ["row"], axis=0),
        make_node("Cast", ["row"], ["narrow"], to=6),
        make_node("Gather", ["book", "narrow"], ["y"]),
    ]
    check(nodes, {"x": far_peaks(4, 3000)}, {"book": numbered(3000)}, rounded=1e-6, format=format)


@pytest.mark.parametrize("op", ["GatherElements", "GatherND"])
def test_the_best_proposals_of_many(op):
    nodes = [
        make_node("TopK", ["x", "k"], ["top", "at"]),
        make_node("Unsqueeze", ["at", "last"], ["column"]),
    ]
    if op == "GatherND":
        nodes.append(make_node("Concat", ["batch", "column"], ["picks"], axis=-1))
    else:
        nodes.append(make_node("Expand", ["column", "shape"], ["picks"]))
    attributes = {"axis": 1} if op == "GatherElements" else {}
    nodes.append(make_node(op, ["boxes", "picks"], ["y"], **attributes))
    batch = np.arange(3).repeat(20).reshape(3, 20, 1)
    constants = {"k": [20], "last": [2], "shape": [3, 20, 12], "batch": batch}
    inputs = {"x": far_peaks(3, 600), "boxes": numbered(1800).reshape(3, 600, 12)}
    assert_right(model_of(nodes, inputs, constants, outputs=["top", "y"]), inputs, rounded=1e-6)


@pytest.mark.parametrize("divisor", [7, -7])
@pytest.mark.parametrize(("op", "attributes"), [("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1})])
def test_dividing_a_position(op, attributes, divisor):
    nodes = [
        make_node("ArgMax", ["x"], ["at"], axis=1),
        make_node("Sub", ["at", "middle"], ["offset"]),
        make_node(op, ["offset", "divisor"], ["y"], **attributes),
    ]
    check(nodes, {"x": np.eye(200, dtype=np.float32)}, {"middle": 90, "divisor": divisor})


def test_a_dividend_that_the_chip_would_round_is_refused():
    nodes = [
        make_node("ArgMax", ["x"], ["at"], axis=1),
        make_node("Mul", ["at", "n"], ["large"]),
        make_node("Mod", ["large", "n"], ["y"]),
    ]
    with pytest.raises(tw.Refusal, match="may exceed 256"):
        compiled(model_of(nodes, {"x": [2, 200]}, {"n": 7}))


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize(
    ("op", "attributes", "indices"),
    [
        ("Gather", {"axis": 1}, [[383, 257], [-1, 0]]),
        ("GatherND", {}, [[1, 383], [-2, -100], [0, 299]]),
        ("GatherND", {"batch_dims": 1}, [[383], [-100]]),
        ("GatherElements", {"axis": 1}, [[[383, 0], [-1, 257]]]),
    ],
)
def test_lookups_beyond_256(op, attributes, indices, constant):
    table, inputs = {"table": noise(2, 384, 5)}, {"at": np.array(indices)}
    nodes = [
        make_node("Neg", ["table"], ["t"]),
        make_node(op, ["t", "at"], ["y"], **attributes),
    ]
    check(nodes, inputs | ({} if constant else table), table if constant else {})


@pytest.mark.parametrize("op", ["GatherND", "GatherElements"])
def test_lookups_by_positions_among_activations(op):
    attributes = {"batch_dims": 1} if op == "GatherND" else {"axis": 1}
    nodes = [
        make_node("ArgMax", ["x"], ["at"], axis=1),
        make_node(op, ["table", "at"], ["y"], **attributes),
    ]
    check(nodes, {"x": scores(3, 200), "table": noise(3, 200)})


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_a_router_that_scatters_its_shares(reduction):
    nodes = [
        make_node("TopK", ["router", "k"], ["shares", "at"], axis=0),
        make_node("ScatterElements", ["x", "at", "shares"], ["y"], reduction=reduction),
    ]
    check(nodes, {"router": scores(8, 5), "x": noise(8, 6)}, {"k": [3]})


def test_a_position_as_one_hot():
    nodes = [
        make_node("ArgMax", ["x"], ["at"], axis=1),
        make_node("OneHot", ["at", "depth", "values"], ["y"], axis=1),
    ]
    check(nodes, {"x": scores(5, 9)}, {"depth": 7, "values": [-1, 3]})


@pytest.mark.parametrize("weights_first", [False, True])
def test_a_mixture_of_experts_holds_each_expert_once(weights_first):
    nodes = [
        make_node("TopK", ["router", "k"], ["shares", "at"]),
        make_node("Gather", ["experts", "at"], ["chosen"]),
        make_node("MatMul", ["chosen", "x"] if weights_first else ["x", "chosen"], ["y"]),
    ]
    inputs = {"router": scores(6, 4), "x": noise(6, 2, *((24, 1) if weights_first else (1, 40)))}
    constants = {"k": [2], "experts": noise(4, 40, 24)}
    check(nodes, inputs, constants)
    graph = import_model(model_of(nodes, inputs, constants))
    assert "embedding" not in {node.op for node in graph.live_nodes()}
