"""The ops that onnxruntime's optimisers write."""

import numpy as np
import onnx
import onnxruntime
import pytest
import small_encoder
from helpers import noise, onnxruntime_outputs
from onnx.helper import make_node
from onnx_checks import assert_right, contrib, model_of

X = {"x": noise(2, 5, 16)}
NORM = {"gamma": noise(16), "beta": noise(16, seed=1)}
BIAS = {"bias": noise(16, seed=2)}
MASKS = {
    "none": None,
    "lengths": np.int32([5, 2]),
    "ends and starts": np.int32([5, 4, 1, 0]),
    "keys": np.int32([[1, 1, 0, 1, 1], [1, 1, 1, 0, 0]]),
    "pairs": (np.eye(5) + noise(2, 5, 5) > 0).astype(np.int32) | np.eye(5, dtype=np.int32),
}


def check(node, inputs, constants=None, **extra):
    assert_right(model_of([node], inputs, constants, **extra), inputs)


@pytest.mark.parametrize(
    ("op", "constants", "attributes"),
    [
        ("Gelu", {}, {}),
        ("BiasGelu", BIAS, {}),
        ("FastGelu", BIAS, {}),
        ("FastGelu", {}, {}),
        ("QuickGelu", {}, {}),
        ("QuickGelu", {}, {"alpha": 1.0}),
        ("FusedMatMul", {"w": noise(7, 16)}, {"transB": 1, "alpha": 0.3}),
        ("FusedMatMul", {"w": noise(5, 2, 3)}, {"transA": 1, "transBatchB": 1}),
        ("FusedMatMul", {"w": noise(2, 5, 3)}, {"transA": 1, "transBatchA": 1, "transBatchB": 1}),
    ],
)
def test_activations_and_products(op, constants, attributes):
    check(contrib(op, ["x", *constants], **attributes), X, constants)


def test_norms_in_an_opset_that_lacks_them():
    check(make_node("LayerNormalization", ["x", *NORM], ["y"], epsilon=0.1), X, NORM, opset=11)
    check(make_node("SimplifiedLayerNormalization", ["x", "gamma"], ["y"]), X, NORM, opset=14)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("op", "names"),
    [
        ("SkipLayerNormalization", ["gamma", "beta", "bias"]),
        ("SkipLayerNormalization", ["gamma"]),
        ("SkipSimplifiedLayerNormalization", ["gamma", "bias"]),
    ],
)
def test_norms_of_sums(op, names, dtype):
    inputs = {name: noise(2, 5, 16, seed=len(name)).astype(dtype) for name in ("x", "skip")}
    constants = {name: (NORM | BIAS)[name].astype(dtype) for name in names}
    node = contrib(op, [*inputs, *names], ["y", "", "", "sum"], epsilon=0.01)
    assert_right(model_of([node], inputs, constants), inputs, 2e-3)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [("Relu", []), ("Clip", [-0.5, 2.0]), ("HardSigmoid", [0.3, 0.4]), ("LeakyRelu", [0.2])],
)
def test_fused_convolution_and_gemm(activation, parameters):
    inputs = {"x": noise(1, 3, 6, 6), "z": noise(1, 4, 6, 6)}
    more = {"activation_params": parameters} if parameters else {}
    node = contrib("FusedConv", ["x", "w", "b", "z"], activation=activation, pads=[1] * 4, **more)
    check(node, inputs, {"w": noise(4, 3, 3, 3), "b": noise(4)})
    if activation != "Clip":
        more = dict(zip(["activation_alpha", "activation_beta"], parameters, strict=False))
        node = contrib("FusedGemm", ["x", "w", "b"], activation=activation, transB=1, **more)
        check(node, {"x": noise(3, 9)}, {"w": noise(4, 9), "b": noise(4)})


def test_embeddings_feed_attention_their_lengths():
    inputs = {
        "ids": np.int32([[4, 300, 7, 0, 0], [9, 8, 1, 2, 3]]),
        "segments": np.int32([[0, 0, 1, 1, 1], [0, 1, 1, 1, 1]]),
        "mask": np.int32([[1, 1, 1, 0, 0], [1] * 5]),
    }
    tables = {"words": noise(400, 16), "positions": noise(9, 16), "types": noise(2, 16)}
    operands = ["ids", "segments", *tables, *NORM, "mask"]
    nodes = [
        contrib("EmbedLayerNormalization", operands, ["h", "lengths", "sum"]),
        contrib("Attention", ["h", "w", "b", "lengths"], num_heads=2),
    ]
    constants = tables | NORM | {"w": noise(16, 48) / 4, "b": noise(48)}
    assert_right(model_of(nodes, inputs, constants, outputs=["y", "sum", "lengths"]), inputs)


@pytest.mark.parametrize("causal", [0, 1])
@pytest.mark.parametrize("mask", MASKS)
def test_attention_with_each_kind_of_mask(mask, causal):
    inputs = X | ({} if MASKS[mask] is None else {"mask": MASKS[mask]})
    if causal and mask == "ends and starts":
        inputs["mask"] = np.int32([5, 4, 0, 0])
    operands = ["x", "w", "b", *list(inputs)[1:]]
    node = contrib(
        "Attention", operands, num_heads=2, unidirectional=causal, qkv_hidden_sizes=[8, 8, 12]
    )
    check(node, inputs, {"w": noise(16, 28) / 4, "b": noise(28)})


def test_attention_with_a_past():
    inputs = X | {"past": noise(2, 2, 2, 3, 8)}
    operands = ["x", "w", "b", "", "past"]
    node = contrib(
        "Attention", operands, ["y", "present"], num_heads=2, unidirectional=1, scale=0.2
    )
    check(node, inputs, {"w": noise(16, 48) / 4, "b": noise(48)})


@pytest.mark.parametrize("kind", ["cross", "cached", "past"])
def test_multi_head_attention(kind):
    shape = {"cross": (2, 7, 16), "cached": (2, 2, 7, 8), "past": (2, 5, 16)}[kind]
    inputs = X | {"k": noise(*shape, seed=1), "v": noise(*shape, seed=2)}
    inputs |= {"mask": np.int32([[1] * 7, [1] * 6 + [0]]), "scores": noise(1, 2, 5, 7)}
    operands, outputs = ["x", "k", "v", "b", "mask", "scores"], ["y"]
    if kind == "past":
        inputs |= {"past_k": noise(2, 2, 2, 8), "past_v": noise(2, 2, 2, 8, seed=1)}
        operands, outputs = [*operands, "past_k", "past_v"], ["y", "keys", "values"]
    causal = int(kind == "past")
    node = contrib("MultiHeadAttention", operands, outputs, num_heads=2, unidirectional=causal)
    check(node, inputs, {"b": noise(48)})


def angles(half):
    turns = np.arange(300)[:, None] * 0.7 ** np.arange(half)
    return {"cos": np.cos(turns).astype(np.float32), "sin": np.sin(turns).astype(np.float32)}


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    ("shape", "positions", "attributes"),
    [
        ((2, 3, 16), [[0, 1, 2], [297, 298, 299]], {}),
        ((2, 4, 3, 8), [280], {}),
        ((1, 3, 24), [[5, 6, 7]], {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_rotary_embedding(shape, positions, attributes, interleaved):
    inputs = {"x": noise(*shape), "positions": np.array(positions)}
    node = contrib(
        "RotaryEmbedding", [*inputs, "cos", "sin"], interleaved=interleaved, **attributes
    )
    check(node, inputs, angles(4))


@pytest.mark.parametrize(
    ("packed", "attributes"),
    [(False, {}), (True, {"do_rotary": 1, "local_window_size": 3, "softcap": 2.0})],
)
@pytest.mark.parametrize(
    ("length", "past", "last"), [(5, 0, [4, 4]), (1, 6, [6, 3]), (3, 4, [6])], ids=str
)
def test_grouped_query_attention(length, past, last, packed, attributes):
    batch = len(last)
    widths = {"q": 128} if packed else {"q": 64, "k": 32, "v": 32}
    inputs = {name: noise(batch, length, width, seed=ord(name)) for name, width in widths.items()}
    inputs |= {name: noise(batch, 2, past, 16, seed=ord(name[1])) for name in ("pk", "pv")}
    inputs["last"] = np.int32(last)
    operands = ["q", *(["", ""] if packed else ["k", "v"]), "pk", "pv", "last", "total"]
    constants = {"total": np.int32(past + length)} | (angles(8) if packed else {})
    node = contrib(
        "GroupQueryAttention",
        operands + list(constants)[1:],
        ["y", "keys", "values"],
        num_heads=4,
        kv_num_heads=2,
        **attributes,
    )
    model = model_of([node], inputs, constants)
    fed = {name: x for name, x in inputs.items() if x.size}
    assert_right(model, fed, expected=onnxruntime_outputs(model, inputs))


def test_an_encoder_as_onnxruntime_saves_it(encoder_path, tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(encoder_path, options)
    assert any(node.domain for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert_right(tmp_path / "fused.onnx", small_encoder.inputs(21), shapes={"input_ids": (1, 21)})
