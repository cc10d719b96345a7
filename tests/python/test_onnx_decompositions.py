"""3-D windows, old opsets, and the forms that the importer chooses for their cost."""

import random

import numpy as np
import pytest
import yaml
from helpers import noise, onnxruntime_outputs
from onnx.helper import get_attribute_value, make_node
from onnx_checks import assert_right, compiled, model_of, random_window

import tilewright as tw
from tilewright.onnx_import import import_model
from tilewright.onnx_import.converters import cheaper_convolutions


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_3d_windows_of_any_geometry(op):
    rng = random.Random(op)
    for trial in range(25):
        kernel = [rng.randint(1, 3) for _ in range(3)]
        node, constants = random_window(op, kernel, rng)
        inputs = {"x": noise(2, 4, *(rng.randint(5, 7) for _ in kernel))}
        model = model_of([node], inputs, constants, opset=22)
        if trial < 2:
            assert_right(model, inputs)
        actual = import_model(model).graph().simplified().evaluate(inputs)["y"]
        expected = onnxruntime_outputs(model, inputs)["y"]
        np.testing.assert_allclose(actual, expected, 1e-4, 1e-4, err_msg=str(node))


def test_a_video_patch_embedding_is_one_convolution():
    inputs = {"x": noise(1, 3, 5, 8, 8)}
    node = make_node("Conv", ["x", "w"], ["y"], strides=[2, 4, 4])
    model = model_of([node], inputs, {"w": noise(6, 3, 2, 4, 4)})
    assert_right(model, inputs)
    assert [node.op for node in import_model(model).live_nodes()].count("conv") == 1


def test_a_3d_kernel_with_planes_that_meet_only_padding():
    inputs = {"x": noise(1, 2, 1, 5, 5)}
    node = make_node("Conv", ["x", "w"], ["y"], pads=[1] * 6)
    assert_right(model_of([node], inputs, {"w": noise(3, 2, 3, 3, 3)}), inputs)


X, W = noise(2, 3, 4, 3), noise(3)
CHANNELS = W[:, None, None]


@pytest.mark.parametrize(
    ("opset", "op", "attributes", "constants", "expected"),
    [
        (6, "Add", {"broadcast": 1, "axis": 1}, [W], X + CHANNELS),
        (6, "Mul", {"broadcast": 1}, [W], X * W),
        (6, "Sub", {"broadcast": 1, "axis": 0}, [X[..., 0, 0]], X - X[..., :1, :1]),
        (1, "Div", {"broadcast": 1, "axis": 1}, [W], X / CHANNELS),
        (6, "Greater", {"broadcast": 1, "axis": 1}, [np.sign(W)], np.sign(CHANNELS) < X),
        (6, "Pow", {"broadcast": 1}, [np.float32(2)], X * X),
        (6, "PRelu", {}, [W], np.where(X > 0, X, X * CHANNELS)),
        (1, "Relu", {"consumed_inputs": [0]}, [], X.clip(0)),
        (6, "Dropout", {"is_test": 1}, [], X),
        (4, "Reshape", {"shape": [0, -1]}, [], X.reshape(2, -1)),
        (3, "Concat", {}, [X], np.concatenate([X, X], 1)),
        (6, "AveragePool", {"kernel_shape": [4, 3]}, [], X.mean((2, 3), keepdims=True)),
        (
            6,
            "BatchNormalization",
            {"is_test": 1, "epsilon": 0.0},
            [W, W, W, np.full(3, 4, np.float32)],
            (X - CHANNELS) / 2 * CHANNELS + CHANNELS,
        ),
        (8, "Upsample", {"scales": [1.0, 1.0, 2.0, 1.0]}, [], X.repeat(2, 2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_old_opsets(opset, op, attributes, constants, expected):
    """onnxruntime runs none before 7, so the answers follow the opsets' own definitions."""
    named = {f"c{index}": value for index, value in enumerate(constants)}
    model = model_of(
        [make_node(op, ["x", *named], ["y"], **attributes)], {"x": X}, named, opset=opset
    )
    assert_right(model, {"x": X}, expected={"y": expected})


def test_an_old_node_that_onnx_cannot_convert():
    with pytest.raises(tw.Refusal, match="(?s)cannot convert it from opset 6.*opset 9 or later"):
        compiled(model_of([make_node("Dropout", ["x"], ["y"], is_test=0)], {"x": X}, opset=6))


def after_relu(op, shape, constants, **attributes):
    """The host would rearrange an input for nothing."""
    nodes = [make_node("Relu", ["x"], ["r"]), make_node(op, ["r", *constants], ["y"], **attributes)]
    inputs = {"x": noise(*shape)}
    return model_of(nodes, inputs, constants), inputs


def rate(model):
    return tw.compile(model, target="n150").plan.samples_per_second


@pytest.mark.parametrize(
    ("inputs", "outputs", "groups"), [(64, 64, 3), (48, 48, 5), (100, 7, 2), (1, 2, 70)]
)
def test_groups_that_cross_tiles(inputs, outputs, groups):
    constants = {"w": noise(groups * outputs, inputs, 3), "b": noise(groups * outputs)}
    assert_right(*after_relu("Conv", (2, groups * inputs, 9), constants, group=groups, strides=[2]))


@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(1, 1, 100), (4, 4, 24), (8, 8, 9)])
def test_narrow_groups_with_any_window(inputs, outputs, groups):
    rng = random.Random(groups)
    for _ in range(12):
        kernel = [rng.randint(1, 5), rng.randint(2, 5)]
        node, _ = random_window("Conv", kernel, rng)
        attributes = {each.name: get_attribute_value(each) for each in node.attribute}
        constants = {"w": noise(groups * outputs, inputs, *kernel), "b": noise(groups * outputs)}
        shape = rng.randint(1, 2), groups * inputs, rng.randint(9, 30), rng.randint(9, 14)
        assert_right(*after_relu("Conv", shape, constants, **attributes | {"group": groups}))


@pytest.mark.parametrize(("inputs", "outputs", "groups"), [(1, 2, 70), (24, 24, 16), (40, 9, 8)])
def test_the_compiler_bundles_groups_that_no_importer_cut(inputs, outputs, groups, monkeypatch):
    monkeypatch.setattr(cheaper_convolutions, "by_groups", lambda call: None)
    constants = {"w": noise(groups * outputs, inputs, 3, 3)}
    result = assert_right(*after_relu("Conv", (1, groups * inputs, 9, 8), constants, group=groups))
    (stored,) = (
        q for q in yaml.safe_load(result.netlist.text)["queues"].items() if "weight" in q[0]
    )
    tiles = np.prod([stored[1][key] for key in ("grid_size", "mblock", "ublock")])
    dense = 9 * np.ceil(groups * inputs / 32) * np.ceil(groups * outputs / 32)
    assert tiles < 0.7 * dense


def within_a_network(channels, side, groups):
    """Between narrow ends: a wide input or output would be bound by the host's link."""
    nodes = [
        make_node("Conv", ["x", "widen"], ["a"]),
        make_node("Conv", ["a", "w", "b"], ["c"], group=groups, pads=[1] * 4),
        make_node("Conv", ["c", "narrow"], ["y"]),
    ]
    constants = {"widen": noise(channels, 32, 1, 1), "narrow": noise(32, channels, 1, 1)}
    constants |= {"w": noise(channels, channels // groups, 3, 3), "b": noise(channels)}
    return model_of(nodes, {"x": [1, 32, side, side]}, constants)


@pytest.mark.parametrize(
    ("channels", "side", "groups", "share"),
    [
        (512, 14, 8, 0.5),
        (512, 28, 8, 0.5),
        (256, 64, 256, 0.4),
        (256, 28, 256, 0.4),
        (512, 14, 512, 0.4),
    ],
)
def test_groups_cost_a_share_of_dense(channels, side, groups, share):
    dense, grouped = (rate(within_a_network(channels, side, count)) for count in (1, groups))
    assert dense < share * grouped


@pytest.mark.parametrize(
    ("image", "kernel", "attributes"),
    [
        ((9, 20), (3, 20), {"pads": [1, 0, 1, 0], "strides": [2, 3]}),
        ((6, 20), (6, 3), {"dilations": [1, 2]}),
        ((5, 4), (5, 4), {"auto_pad": "VALID"}),
        ((5, 4), (5, 4), {"auto_pad": "SAME_UPPER"}),
        ((5, 4), (5, 3), {"auto_pad": "SAME_LOWER", "strides": [5, 1]}),
        ((11,), (11,), {}),
    ],
)
def test_kernels_that_cover_a_side(image, kernel, attributes):
    constants = {"w": noise(7, 3, *kernel), "b": noise(7)}
    assert_right(*after_relu("Conv", (2, 3, *image), constants, **attributes))


def test_a_kernel_as_wide_as_its_input_costs_what_its_matmul_does():
    conv, _ = after_relu("Conv", (256, 1, 1, 512), {"w": noise(256, 1, 1, 512)})
    matmul, _ = after_relu("MatMul", (256, 512), {"w": noise(512, 256)})
    assert rate(conv) > rate(matmul) / 2


def relative_positions(heads, rows, columns, reach):
    distance = np.arange(rows)[:, None] - np.arange(columns)
    return np.broadcast_to(distance.clip(-reach, reach - 1), (heads, rows, columns))


@pytest.mark.parametrize(
    "indices",
    [
        relative_positions(2, 37, 21, 8),
        relative_positions(2, 37, 50, 8) * -1,
        np.broadcast_to([3, -1, 3, 0], (2, 37, 4)),
        np.random.default_rng(0).integers(-16, 16, (2, 37, 4)),
    ],
    ids=["diagonals", "wide diagonals", "columns", "scattered"],
)
def test_gathers_by_constant_indices(indices):
    assert_right(*after_relu("GatherElements", (2, 37, 16), {"at": indices}, axis=-1))


def test_a_gather_of_relative_positions_does_not_move_single_elements():
    indices = relative_positions(4, 64, 64, 64)
    gather, _ = after_relu("GatherElements", (4, 64, 128), {"at": indices}, axis=-1)
    softmax, _ = after_relu("Softmax", (4, 64, 128), {})
    assert rate(gather) > rate(softmax) / 4
