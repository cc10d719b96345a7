"""Quantised models: weights are exact, and activations saturate but are not rounded."""

import itertools
import logging
import re
from collections import Counter

import numpy as np
import onnx
import pytest
from helpers import noise, onnxruntime_outputs, relative_error
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx_checks import assert_right, compiled, contrib, model_of
from onnxruntime import quantization

import tilewright as tw
from tilewright.onnx_import import import_model

pytestmark = pytest.mark.filterwarnings("ignore:warning.unrounded-activations")

IMAGE = {"x": noise(2, 4, 8, 8)}

pytestmark = pytest.mark.filterwarnings("ignore:warning.(dequantised-weights|unrounded-act)")


def codes(*shape, dtype=np.uint8, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, shape, dtype, True)


def scales(*shape):
    return (0.01 + np.abs(noise(*shape)) / 100).astype(np.float32)


def network():
    nodes = [
        make_node("Conv", ["x", "w1", "b1"], ["c1"], pads=[1] * 4),
        make_node("Relu", ["c1"], ["r1"]),
        make_node("MaxPool", ["r1"], ["p"], kernel_shape=[2, 2], strides=[2, 2]),
        make_node("Conv", ["p", "w2"], ["c2"], group=2),
        make_node("LeakyRelu", ["c2"], ["r2"], alpha=0.2),
        make_node("Sigmoid", ["r2"], ["gate"]),
        make_node("Mul", ["gate", "p"], ["gated"]),
        make_node("Add", ["gated", "r2"], ["sum"]),
        make_node("Concat", ["sum", "p"], ["both"], axis=1),
        make_node("AveragePool", ["both"], ["mean"], kernel_shape=[2, 2]),
        make_node("GlobalAveragePool", ["mean"], ["pooled"]),
        make_node("Flatten", ["pooled"], ["flat"]),
        make_node("Gemm", ["flat", "w3", "b3"], ["hidden"], transB=1),
        make_node("MatMul", ["hidden", "w4"], ["scores"]),
        make_node("Softmax", ["scores"], ["y"]),
    ]
    shapes = {"w1": (8, 4, 3, 3), "b1": (8,), "w2": (8, 4, 1, 1), "w3": (24, 16), "b3": (24,)}
    weights = {name: noise(*shape) / 4 for name, shape in (shapes | {"w4": (24, 10)}).items()}
    model = model_of(nodes, IMAGE, weights)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", 1, [2, 10]))
    return model


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = [IMAGE]

    def get_next(self):
        return self.batches.pop() if self.batches else None


@pytest.fixture(autouse=True)
def quiet_quantiser(caplog):
    caplog.set_level(logging.ERROR)


def ops_of(path):
    return {node.op_type for node in onnx.load(path).graph.node}


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "marks"),
    [
        ("QDQ", "QInt8", {"QuantizeLinear"}),
        ("QDQ", "QUInt16", {"QuantizeLinear"}),
        ("QOperator", "QUInt8", {"QLinearConv", "QLinearMatMul", "QLinearAdd", "QGemm"}),
    ],
)
def test_static_quantisation(tmp_path, form, activations, marks, per_channel):
    path = tmp_path / "q.onnx"
    quantization.quantize_static(
        network(),
        path,
        Calibration(),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        # Some processors saturate the products of full-range weights.
        reduce_range=True,
        activation_type=quantization.QuantType[activations],
    )
    assert marks <= ops_of(path) and "Relu" not in ops_of(path)
    with pytest.warns(tw.RuleWarning) as caught:
        result = assert_right(path, IMAGE, 1e-3 if "16" in activations else 0.04, 0.05)
    told = {warning.rule: warning.message for warning in result.plan.warnings}
    assert re.search(r"\d+ nodes.*not rounded", told["unrounded-activations"])
    assert re.search(r"\d+ nodes.*holds them in Float16_b$", told["dequantised-weights"])
    assert len(caught) == 2


def test_the_plan_names_the_format_that_holds_dequantised_weights(tmp_path):
    nodes = [
        make_node("DequantizeLinear", ["codes", "scale"], ["w"]),
        make_node("MatMul", ["x", "w"], ["y"]),
    ]
    model = model_of(nodes, {"x": [4, 40]}, {"codes": codes(40, 8), "scale": np.float32(0.01)})
    tw.export(model).save(tmp_path / "graph.json")
    for source in (model, tmp_path / "graph.json"):
        with pytest.warns(tw.RuleWarning, match="dequantised exactly"):
            (warning,) = compiled(source, weight_format="Bfp8").plan.warnings
        assert warning.message.endswith("holds them in Bfp8_b")


@pytest.mark.parametrize("weights", ["QInt8", "QUInt8"])
def test_dynamic_quantisation_leaves_only_the_dequantised_weights(tmp_path, weights):
    path = tmp_path / "q.onnx"
    weight_type = quantization.QuantType[weights]
    quantization.quantize_dynamic(network(), path, weight_type=weight_type, reduce_range=True)
    assert {"DynamicQuantizeLinear", "MatMulInteger", "ConvInteger"} <= ops_of(path)
    with pytest.warns(tw.RuleWarning, match="not rounded"):
        assert_right(path, IMAGE, 0.03, 0.04)
    ops = [
        Counter(op for _, op in import_model(model).graph().simplified().nodes())
        for model in (path, network())
    ]
    assert ops[0] == ops[1]


def test_activations_saturate_and_keep_their_fractions():
    constants = {"scale": np.float32([0.01, 0.02, 0.005]), "zero": np.uint8([0, 128, 255])}
    nodes = [
        make_node("QuantizeLinear", ["x", *constants], ["q"]),
        make_node("DequantizeLinear", ["q", *constants], ["y"]),
    ]
    x = 2 * noise(5, 3, 7)
    low, high = np.float32([[0, -2.56, -1.275], [2.55, 2.54, 0]])[:, :, None]
    assert_right(model_of(nodes, {"x": x}, constants), {"x": x}, expected={"y": x.clip(low, high)})


def test_codes_that_are_read_with_another_scale_and_zero_point():
    constants = {"s": np.float32(0.03), "z": np.int8(5), "s2": np.float32(0.5), "z2": np.int8(-20)}
    for zero in ("z", "z2"):
        nodes = [
            make_node("QuantizeLinear", ["x", "s", "z"], ["q"]),
            make_node("Transpose", ["q"], ["t"]),
            make_node("DequantizeLinear", ["t", "s2", zero], ["y"]),
        ]
        inputs = {"x": noise(5, 9)}
        assert_right(model_of(nodes, inputs, constants), inputs, 0.02)


def test_a_dynamic_scale_that_is_not_cancelled_is_computed():
    nodes = [
        make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
        make_node("MatMulInteger", ["q", "w", "zero"], ["product"]),
        make_node("Cast", ["product"], ["y"], to=1),
    ]
    inputs = {"x": noise(4, 40)}
    assert_right(model_of(nodes, inputs, {"w": codes(40, 6)}, outputs=["y", "scale"]), inputs, 0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("bits", "zeros"), [*itertools.product([2, 4, 8], ["none", "packed"]), (4, "float")]
)
def test_block_quantised_weights_are_exact(bits, zeros):
    constants = {"w": codes(24, 3, 2 * bits), "s": scales(24, 3), "b": noise(24)}
    if zeros != "none":
        constants["z"] = codes(24, -(-3 * bits // 8)) if zeros == "packed" else 8 + noise(24, 3)
    operands = ["x", "w", "s", "z" if "z" in constants else "", "", "b"]
    node = contrib("MatMulNBits", operands, K=40, N=24, bits=bits, block_size=16)
    inputs = {"x": noise(2, 5, 40)}
    assert_right(model_of([node], inputs, constants), inputs, 1e-5)


@pytest.mark.parametrize("zeros", [[], ["z"]])
@pytest.mark.parametrize("packed", [True, False])
def test_block_quantised_embeddings(packed, zeros):
    node = contrib("GatherBlockQuantized", ["w", "ids", "s", *zeros], block_size=16)
    inputs = {"ids": np.array([[3, 0, 19, 7]])}
    model = model_of([node], inputs, {"s": scales(20, 3)}, opset=21)
    for name, width in (("w", 48), ("z", 3))[: 1 + len(zeros)]:
        if packed:
            tensor = onnx.numpy_helper.from_array(codes(20, (width + 1) // 2), name)
        else:
            raw = codes(10 * width).tobytes()
            tensor = helper.make_tensor(name, TensorProto.INT4, [20, width], raw, raw=True)
        model.graph.initializer.append(tensor)
    assert_right(model, inputs, 1e-6)


def test_the_fused_forms_of_dynamic_quantisation():
    constants = {"w": codes(40, 24), "s": scales(24), "z": codes(24, seed=1), "b": noise(24)}
    inputs = {"x": noise(2, 5, 40)}
    quantise = make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"])
    for nodes in (
        [contrib("DynamicQuantizeMatMul", ["x", *constants])],
        [quantise, contrib("MatMulIntegerToFloat", ["q", "w", "scale", "s", "zero", "z", "b"])],
    ):
        with pytest.warns(tw.RuleWarning, match="not rounded"):
            assert_right(model_of(nodes, inputs, constants), inputs, 0.02)
    constants["s"] /= 10
    operands = ["q", "w", "b", "scale", "s", "", "zero", "z"]
    nodes = [quantise, contrib("QAttention", operands, num_heads=2)]
    assert_right(model_of(nodes, inputs, constants), inputs, 0.02)


def test_a_dynamically_quantised_lstm(tmp_path):
    inputs = {"x": noise(3, 2, 6)}
    weights = {"w": noise(2, 32, 6) / 3, "r": noise(2, 32, 8) / 3}
    node = make_node("LSTM", ["x", "w", "r"], ["y"], hidden_size=8, direction="bidirectional")
    model = model_of([node], inputs, weights)
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", 1, [3, 2, 2, 8]))
    quantization.quantize_dynamic(model, tmp_path / "q.onnx", per_channel=True, reduce_range=True)
    assert ops_of(tmp_path / "q.onnx") == {"DynamicQuantizeLSTM"}
    assert_right(tmp_path / "q.onnx", inputs, 0.02)


def test_quantised_embeddings_with_their_norm():
    shapes = {"words": (30, 16), "places": (9, 16), "types": (2, 16), "gamma": (16,), "beta": (16,)}
    weights = {name: codes(*shape, seed=len(name)) for name, shape in shapes.items()}
    steps = {f"s{index}": np.float32(0.01 + index / 100) for index in range(5)}
    steps |= {f"z{index}": np.uint8(100 + 9 * index) for index in range(5)}
    inputs = {"ids": np.int32([[4, 29, 0]]), "segments": np.int32([[0, 1, 1]])}
    operands = [*inputs, *weights, "", *steps]
    node = contrib("QEmbedLayerNormalization", operands, ["y", "lengths"], epsilon=1e-5)
    assert_right(model_of([node], inputs, weights | steps), inputs)


def test_a_choice_between_codes():
    steps = {"s": np.float32(0.03), "z": np.uint8(120), "s2": np.float32(0.02), "z2": np.uint8(9)}
    nodes = [
        contrib("QuantizeLinear", ["x", "s", "z"], ["q"]),
        contrib("QLinearWhere", ["c", "q", "s", "z", "w", "s2", "z2", "s", "z"], ["t"]),
        contrib("DequantizeLinear", ["t", "s", "z"]),
    ]
    inputs = {"x": noise(4, 9), "c": noise(4, 9, seed=1) > 0}
    assert_right(model_of(nodes, inputs, steps | {"w": codes(4, 9)}), inputs, 0.02)


def test_integer_products_of_an_integer_input_are_exact_or_warned_of():
    inputs = {"x": codes(3, 40)}
    constants = {"w": codes(40, 5, seed=1), "zx": np.uint8(100), "zw": codes(5)}
    model = model_of([make_node("MatMulInteger", ["x", *constants], ["y"])], inputs, constants)
    with pytest.warns(tw.RuleWarning, match="rounded-integer"):
        result = compiled(model)
    expected = onnxruntime_outputs(model, inputs)["y"]
    np.testing.assert_array_equal(result.run(inputs, exact=True)["y"], expected)
    assert relative_error(result.run(inputs, verify=False)["y"], expected) < 0.02
