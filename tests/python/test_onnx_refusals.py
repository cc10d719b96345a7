"""A refusal tells each cause once, with a count, an example and a next step."""

import json

import onnx
import pytest
from helpers import command, noise
from onnx.helper import make_node
from onnx_checks import compiled, contrib, model_of

import tilewright as tw


def problems_of(nodes, inputs=None, constants=None):
    with pytest.raises(tw.Refusal) as refusal:
        compiled(model_of(nodes, inputs or {"x": [2, 3]}, constants))
    assert all(problem.remedy for problem in refusal.value.problems)
    return refusal.value.problems


def chain(*ops):
    return [
        make_node(op, [f"t{at}" if at else "x"], [f"t{at + 1}"], f"n{at}")
        for at, op in enumerate(ops)
    ]


def test_nodes_of_one_op_are_one_problem():
    floors, rounds = problems_of(chain("Floor", "Relu", "Round", *["Floor"] * 40))
    assert (floors.subject, rounds.subject) == ("n0", "n2")
    assert floors.message.startswith("41 nodes, such as this Floor of float32[2, 3]: ")
    assert rounds.message.startswith("Round of float32[2, 3]: ")


def test_the_command_prints_the_same_with_the_file(tmp_path):
    onnx.save(model_of(chain(*["Floor"] * 40), {"x": [2, 3]}), tmp_path / "m.onnx")
    options = ["--target", "n150", "-o", tmp_path / "out"]
    text = command("compile", tmp_path / "m.onnx", *options, expect=1).stderr
    assert text.count("m.onnx: error[unsupported-op]") == 1
    assert "40 nodes" in text and "help: " in text


def test_arithmetic_on_an_unknown_shape_is_no_error_of_its_own():
    nodes = [
        make_node("Mystery", ["x"], ["a"], "cause", domain="local"),
        make_node("Shape", ["a"], ["shape"]),
        make_node("Cast", ["shape"], ["real"], to=1),
        make_node("Floor", ["real"], ["floor"]),
        make_node("Cast", ["floor"], ["sizes"], to=7),
        make_node("ConstantOfShape", ["sizes"], ["zeros"]),
        make_node("Add", ["a", "zeros"], ["sum"]),
        contrib("Gelu", ["sum"]),
    ]
    assert [problem.subject for problem in problems_of(nodes)] == ["cause"]


def test_a_constant_that_cannot_be_computed_is_blamed_and_not_its_reader():
    nodes = [
        make_node("Det", ["w"], ["bound"], "cause"),
        make_node("Pow", ["x", "bound"], ["y"]),
    ]
    assert [p.subject for p in problems_of(nodes, constants={"w": noise(2, 2)})] == ["cause"]


def test_a_node_in_a_loop_counts_once():
    values = [onnx.ValueInfoProto(name=name) for name in ("i", "go", "h", "next")]
    floor = make_node("Floor", ["h"], ["next"], "floor")
    body = onnx.helper.make_graph([floor], "body", values[:3], values[1::2])
    loop = make_node("Loop", ["count", "", "x"], ["y"], body=body)
    (problem,) = problems_of([loop], constants={"count": 5})
    assert (problem.subject, problem.message[:8]) == ("floor", "Floor of")


def test_convolutions_by_inputs_are_grouped_too():
    nodes = [make_node("Conv", ["x", "w"], ["t"]), make_node("Conv", ["t", "w"], ["y"])]
    (problem,) = problems_of(nodes, {"x": [1, 2, 9], "w": [2, 2, 3]})
    assert problem.message.startswith("2 nodes") and "not constant" in problem.message


@pytest.mark.parametrize(
    ("node", "cause", "remedy"),
    [
        (contrib("QuickGelu", ["x"], beta=2), "beta = 2", "before onnxruntime optimised"),
        (contrib("QuickGelu", ["x", "x"]), "input 1", "before onnxruntime optimised"),
        (contrib("Irfft", ["x"]), "not an op", "before onnxruntime optimised"),
        (make_node("Conv", ["x"], ["y"], domain="com.microsoft.nchwc"), "not an op", "EXTENDED"),
    ],
)
def test_what_onnxruntime_adds_is_never_ignored(node, cause, remedy):
    (problem,) = problems_of([node])
    assert cause in problem.message and remedy in problem.remedy


def test_the_compiler_groups_its_own_refusals(tmp_path):
    graph = [
        {"name": "x", "op": "input", "shape": [1, 2, 8, 8]},
        {"name": "w", "op": "input", "shape": [2, 2, 1, 1]},
        {"name": "a", "op": "conv", "inputs": ["x", "w"]},
        {"name": "b", "op": "conv", "inputs": ["a", "w"]},
        {"name": "long", "op": "input", "shape": [1 << 23, 1, 1, 1]},
        {"name": "z", "op": "add", "inputs": ["b", "long"]},
        {"name": "end", "op": "exp", "inputs": ["z"]},
    ]
    document = {"format_version": 1, "nodes": graph, "outputs": [{"name": "end"}]}
    (tmp_path / "g.json").write_text(json.dumps(document))
    with pytest.raises(tw.Refusal) as refusal:
        tw.compile(tmp_path / "g.json")
    convolutions, size = refusal.value.problems
    assert convolutions.subject == "a"
    assert convolutions.message.startswith("2 nodes, such as this conv([1, 2, 8, 8]")
    assert size.subject == "z" and "elements" in size.message
    assert convolutions.remedy and size.remedy
