"""The importer and the graph's passes, apart from mapping: the graph itself is evaluated."""

import random
from collections import Counter

import numpy as np
import onnx
import pytest
import small_encoder
from helpers import make_model, noise, onnxruntime_outputs, relative_error
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx.reference import ReferenceEvaluator
from onnx_checks import random_window

from tilewright.errors import BadInput, Error, Refusal
from tilewright.onnx_import import import_model, parse_shapes


@pytest.fixture
def graph_of():
    def simplified(model, shapes=None):
        return import_model(model, shapes).graph().simplified()

    return simplified


@pytest.fixture
def assert_agrees(graph_of):
    def check(model, inputs):
        outputs = graph_of(model).evaluate(inputs)
        for name, expected in onnxruntime_outputs(model, inputs).items():
            assert outputs[name].shape == expected.shape, model.graph.node
            assert np.allclose(outputs[name], expected, 1e-4, 1e-4), model.graph.node

    return check


def test_an_encoder_gets_its_norms_and_gelus_back(graph_of, encoder_path):
    graph = graph_of(encoder_path, {"input_ids": (1, 21)})
    counts = Counter(op for _, op in graph.nodes())
    assert (counts["layer_norm"], counts["gelu"], counts["softmax"]) == (3, 1, 1)
    assert not {"erf", "sqrt", "divide", "reduce_mean"} & set(counts)
    assert ("/layer.0/query/MatMul", "matmul") in graph.nodes()
    inputs = small_encoder.inputs(21)
    expected = onnxruntime_outputs(encoder_path, inputs)["last_hidden_state"]
    assert relative_error(graph.evaluate(inputs)["last_hidden_state"], expected) < 1e-5


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_windows_of_any_geometry(assert_agrees, op):
    rng = random.Random(op)
    for _ in range(40):
        sides = range(rng.choice([1, 2]))
        kernel = [rng.randint(2, 4) for _ in sides]
        node, constants = random_window(op, kernel, rng)
        inputs = {"x": noise(2, 4, *(rng.randint(7, 11) for _ in sides))}
        assert_agrees(make_model([node], inputs, constants, opset=22), inputs)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "origin", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
)
def test_resize_to_any_size(assert_agrees, mode, origin):
    rng = random.Random(mode + origin)
    for _ in range(8):
        inputs = {"x": noise(1, 2, rng.randint(2, 12), rng.randint(2, 12))}
        sizes = {"sizes": [1, 2, rng.randint(2, 20), rng.randint(2, 20)]}
        rounding = rng.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
        node = make_node(
            "Resize",
            ["x", "", "", "sizes"],
            ["y"],
            mode=mode,
            nearest_mode=rounding,
            coordinate_transformation_mode=origin,
        )
        assert_agrees(make_model([node], inputs, sizes), inputs)


@pytest.mark.parametrize(
    ("opset", "op", "attributes", "constants"),
    [
        (9, "Slice", {"starts": [1, -3], "ends": [99, -1], "axes": [1, 3]}, {}),
        (9, "Pad", {"pads": [0, 0, 1, 2, 0, 0, 2, -1], "value": 1.5}, {}),
        (9, "Pad", {"pads": [0, 0, 1, 2, 0, 0, 2, 1], "mode": "reflect"}, {}),
        (9, "Clip", {"min": -0.5, "max": 0.25}, {}),
        (9, "Softmax", {}, {}),
        (11, "LogSoftmax", {"axis": 2}, {}),
        (11, "Softmax", {"axis": -1}, {}),
        (9, "ReduceSum", {"axes": [3, 1], "keepdims": 0}, {}),
        (11, "Unsqueeze", {"axes": [-1, 0]}, {}),
        (11, "Unsqueeze", {"axes": [2, 0]}, {}),
        (9, "Upsample", {"mode": "linear"}, {"scales": np.float32([1, 1, 2, 3])}),
        (10, "Resize", {}, {"scales": np.float32([1, 1, 0.6, 1.5])}),
        (11, "Resize", {}, {"roi": np.float32([]), "scales": np.float32([1, 1, 2, 2])}),
        (14, "GreaterOrEqual", {}, {"bound": noise(5)}),
        (13, "Gather", {"axis": 2}, {"indices": [[3, 3, 3], [-4, -4, -4]]}),
        (13, "Einsum", {"equation": "...ij,kj->...ki"}, {"w": noise(7, 5)}),
        (13, "Einsum", {"equation": "bcij,cjk"}, {"w": noise(6, 5, 3)}),
        (18, "GroupNormalization", {"num_groups": 3}, {"scale": noise(3), "b": noise(3, seed=1)}),
    ],
)
def test_older_and_rarer_spellings(assert_agrees, opset, op, attributes, constants):
    inputs = {"x": noise(2, 6, 4, 5)}
    node = make_node(op, ["x", *constants], ["y"], **attributes)
    assert_agrees(make_model([node], inputs, constants, opset=opset), inputs)


@pytest.mark.parametrize("constant", [True, False], ids=["folded", "converted"])
@pytest.mark.parametrize(
    ("opset", "op", "attributes", "constants"),
    [
        (11, "Unsqueeze", {"axes": [2, 0]}, {}),
        (9, "Unsqueeze", {"axes": [6, 1, 2]}, {}),
        (12, "Unsqueeze", {"axes": [-1, 5]}, {}),
        (9, "Squeeze", {"axes": [3, 1]}, {}),
        (9, "Slice", {"starts": [-2], "ends": [99], "axes": [2]}, {}),
        (13, "Slice", {}, {"starts": [-9], "ends": [-99], "axes": [2], "steps": [-1]}),
    ],
)
def test_where_onnxs_own_reference_or_inference_is_wrong(
    assert_agrees, constant, opset, op, attributes, constants
):
    data = {"data": noise(2, 1, 3, 1, 4)}
    nodes = [
        make_node(op, ["data", *constants], ["t"], **attributes),
        make_node("Mul", ["t", "x"], ["y"]),
    ]
    inputs = {"x": noise(1)} | ({} if constant else data)
    assert_agrees(
        make_model(nodes, inputs, constants | (data if constant else {}), opset=opset), inputs
    )


def test_a_folded_result_of_another_shape_than_inferred_is_refused(monkeypatch):
    monkeypatch.setattr(ReferenceEvaluator, "run", lambda *_: [noise(3, 2)])
    model = make_model([make_node("Neg", ["w"], ["y"], "flip")], {}, {"w": noise(2, 3)})
    (node,) = import_model(model).live_nodes()
    assert (node.op, node.source) == ("unsupported", "flip")
    assert "with the shape [3, 2], but infers [2, 3]" in node.fields["reason"]


def relu(source, *results):
    return make_node("Relu", [source], results)


def choice(*nodes):
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    branch = helper.make_graph(nodes, "branch", [], [output])
    return make_node("If", ["yes"], ["y"], then_branch=branch, else_branch=branch)


@pytest.mark.parametrize(
    ("nodes", "name"),
    [
        ([relu("x", "y"), make_node("Neg", ["x"], ["y"])], "y"),
        ([relu("w", "x"), relu("x", "y")], "x"),
        ([relu("x", "w"), relu("w", "y")], "w"),
        ([make_node("Split", ["x"], ["y", "y"], num_outputs=2)], "y"),
        ([relu("x", "t"), choice(relu("w", "t"))], "t"),
        ([choice(relu("x", "t"), relu("w", "t"))], "t"),
    ],
)
def test_a_value_that_is_defined_twice_is_refused(nodes, name):
    with pytest.raises(BadInput, match="defined twice") as error:
        import_model(make_model(nodes, {"x": [2]}, {"w": noise(2), "yes": True}))
    assert {problem.subject for problem in error.value.problems} == {name}


def test_initializers_and_functions_are_defined_once_too():
    model = make_model([relu("w", "y")], {"w": [2]}, {"w": noise(2)})
    assert import_model(model).outputs
    model.graph.initializer.append(model.graph.initializer[0])
    with pytest.raises(BadInput, match="by an initializer, and by an initializer"):
        import_model(model)

    def calling(*bodies):
        functions = [helper.make_function("local", "F", ["a"], ["b"], b, []) for b in bodies]
        node = make_node("F", ["x"], ["y"], domain="local")
        return make_model([node], {"x": [2]}, functions=functions)

    with pytest.raises(BadInput, match="by an input of F, and by the Relu node"):
        import_model(calling([relu("a", "b"), relu("b", "a")]))
    with pytest.raises(BadInput, match="this function twice"):
        import_model(calling([relu("a", "b")], [relu("a", "b")]))


def test_functions_branches_and_unsorted_nodes(assert_agrees):
    leaky = make_node("LeakyRelu", ["a"], ["b"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    function = helper.make_function(
        "local", "Leaky", ["a"], ["b"], [leaky], [helper.make_opsetid("", 18)], ["slope"]
    )

    def branch(op):
        output = helper.make_tensor_value_info(op, TensorProto.FLOAT, None)
        return helper.make_graph([make_node(op, ["t"], [op])], op, [], [output])

    nodes = [
        make_node("Leaky", ["x"], ["t"], domain="local", slope=0.3),
        make_node("Greater", ["size", "four"], ["large"]),
        make_node("Size", ["x"], ["size"]),
        make_node("If", ["large"], ["y"], then_branch=branch("Tanh"), else_branch=branch("Exp")),
    ]
    for inputs in ({"x": noise(2, 3)}, {"x": noise(3)}):
        assert_agrees(make_model(nodes, inputs, {"four": 4}, functions=[function]), inputs)


def narrow_weights(element_type, codes):
    model = make_model(
        [make_node("Cast", ["w"], ["wide"], to=1), make_node("Mul", ["x", "wide"], ["y"])],
        {"x": [1]},
        opset=21,
    )
    model.graph.initializer.add(
        name="w", data_type=element_type, dims=codes.shape, raw_data=codes.tobytes()
    )
    return model


def test_all_float8_e4m3_codes_decode_exactly(graph_of):
    codes = np.arange(256)
    exponent, fraction = (codes >> 3) & 15, (codes & 7) / 8
    expected = np.where(exponent == 0, fraction * 2.0**-6, (1 + fraction) * 2.0 ** (exponent - 7))
    expected = np.where(codes & 127 == 127, np.nan, expected) * np.where(codes > 127, -1, 1)
    graph = graph_of(narrow_weights(TensorProto.FLOAT8E4M3FN, codes.astype(np.uint8)))
    np.testing.assert_array_equal(graph.evaluate({"x": np.ones(1)})["y"], expected)


def test_16_bit_weights_decode_exactly(graph_of):
    codes = np.arange(1 << 16, dtype=np.uint16)
    for element_type, expected in (
        (TensorProto.FLOAT16, codes.view(np.float16)),
        (TensorProto.BFLOAT16, (codes.astype(np.uint32) << 16).view(np.float32)),
    ):
        ours = graph_of(narrow_weights(element_type, codes)).evaluate({"x": np.ones(1)})["y"]
        np.testing.assert_array_equal(ours, expected)


def test_quantised_weights_are_dequantised(assert_agrees):
    constants = {
        "q": np.int8([[1, -7], [100, 3]]),
        "scale": np.float32([0.5, 0.25]),
        "zero": np.int8([1, 0]),
    }
    nodes = [
        make_node("DequantizeLinear", list(constants), ["w"]),
        make_node("MatMul", ["x", "w"], ["y"]),
    ]
    inputs = {"x": noise(3, 2)}
    assert_agrees(make_model(nodes, inputs, constants, opset=13), inputs)


@pytest.fixture
def external(tmp_path):
    model = make_model([make_node("Add", ["x", "w"], ["y"])], {"x": [64]}, {"w": noise(64)})
    path = tmp_path / "model" / "m.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    return path


def test_external_data_is_read_also_through_a_download_cache(graph_of, external, tmp_path):
    (tmp_path / "links").mkdir()
    for name in ("m.onnx", "data"):
        (tmp_path / "links" / name).symlink_to(external.parent / name)
    for path in (external, tmp_path / "links" / "m.onnx"):
        np.testing.assert_array_equal(graph_of(path).evaluate({"x": np.zeros(64)})["y"], noise(64))


@pytest.mark.parametrize("location", ["../outside", "{folder}/outside", "link"])
def test_external_data_may_not_leave_the_folder(external, tmp_path, location):
    (external.parent / "data").rename(tmp_path / "outside")
    (external.parent / "link").symlink_to(tmp_path / "outside")
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.format(folder=tmp_path)
    external.write_bytes(model.SerializeToString())
    with pytest.raises(BadInput, match="outside the model's folder"):
        import_model(external)


def test_short_or_missing_external_data(external):
    (external.parent / "data").write_bytes(b"1234")
    with pytest.raises(BadInput, match="has no 256 bytes"):
        import_model(external)
    (external.parent / "data").unlink()
    with pytest.raises(BadInput, match="is missing"):
        import_model(external)


def test_shapes_go_by_input_or_by_symbol(encoder_path):
    for flags in (["input_ids=2x9"], ["batch=2", "sequence=9"], ["attention_mask=2,9"]):
        inputs = import_model(encoder_path, parse_shapes(flags)).nodes[:2]
        assert [node.fields["shape"] for node in inputs] == [(2, 9), (2, 9)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], r"(?s)\[batch, sequence\].*--shape input_ids=1x128.*--shape attention_mask=1x128"),
        (["input_id=1x9"], "did you mean input_ids"),
        (["input_ids=9"], "does not fit"),
        (["input_ids=1x-9"], "expected a name and sizes"),
        (["input_ids=1x0"], "empty|malformed"),
        (["input_ids=99999x99999"], "elements"),
    ],
)
def test_wrong_shapes_are_explained(encoder_path, flags, message):
    with pytest.raises(Error, match=message):
        import_model(encoder_path, parse_shapes(flags))


def test_opsets_outside_the_supported_range(graph_of):
    def model(op, opset):
        return make_model([make_node(op, ["x", "x"], ["y"])], {"x": [2, 2]}, opset=opset)

    assert graph_of(model("MatMul", 1)).nodes()[-1] == ("y", "matmul")
    assert graph_of(model("Add", 6)).nodes()[-1] == ("y", "add")
    with pytest.raises(Refusal, match="upgrade the onnx package"):
        import_model(model("Add", 999))


def test_every_unsupported_op_is_listed_even_past_an_unknown_shape():
    nodes = [
        make_node("Det", ["x"], ["unused"], "dead"),
        make_node("Floor", ["x"], ["a"], "first"),
        make_node("Mystery", ["a"], ["b"], "second", domain="local"),
        make_node("Relu", ["b"], ["c"], "fine"),
        make_node("NonZero", ["c"], ["y"], "third"),
    ]
    with pytest.raises(Refusal) as refusal:
        import_model(make_model(nodes, {"x": [3, 3]}))
    assert [problem.subject for problem in refusal.value.problems] == ["first", "second", "third"]
    assert "Floor of float32[3, 3]" in str(refusal.value)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([make_node("Add", ["x", "y"], ["t"], "a"), make_node("Relu", ["t"], ["y"], "b")], "cycle"),
        ([make_node("Relu", ["nowhere"], ["y"])], "no input, initializer or node"),
        ([make_node("Softmax", ["x"], ["y"], axis=7)], "malformed"),
        ([make_node("MaxPool", ["x"], ["y"], kernel_shape=[1], strides=[0])], "malformed"),
        ([make_node("Reshape", ["x", "huge"], ["y"])], "malformed|elements"),
        ([make_node("ConstantOfShape", ["huge"], ["y"])], "constant values"),
        ([make_node("Again", ["x"], ["y"], domain="local")], "nest over"),
    ],
)
def test_bad_models_are_refused_by_cause(nodes, message):
    body = [make_node("Again", ["a"], ["b"], domain="local")]
    endless = helper.make_function("local", "Again", ["a"], ["b"], body, [])
    with pytest.raises(Error, match=message):
        import_model(
            make_model(nodes, {"x": [1, 2, 3]}, {"huge": [1 << 20] * 2}, functions=[endless])
        )


def test_damaged_files_never_escape_as_another_exception(graph_of, tmp_path):
    whole = small_encoder.model(layers=1, width=4, heads=2)
    for tensor in whole.graph.initializer:
        if tensor.dims and tensor.dims[0] > 100:
            tensor.CopyFrom(onnx.numpy_helper.from_array(noise(8, 4), tensor.name))
    data = whole.SerializeToString()
    rng = random.Random(0)
    outcomes = Counter()
    for _ in range(300):
        damaged = bytearray(data[: rng.choice([len(data)] * 9 + [rng.randrange(1, len(data))])])
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        (tmp_path / "m.onnx").write_bytes(damaged)
        try:
            graph_of(tmp_path / "m.onnx", {"input_ids": (1, 4)})
            outcomes["read"] += 1
        except Error:
            outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 30
