"""The chip's functions and sums, and what lowering does about them."""

import math

import numpy as np
import pytest
from helpers import make_model, noise, relative_error
from onnx.helper import make_node

import tilewright as tw
from tilewright import ops

pytestmark = pytest.mark.filterwarnings("ignore::tilewright.RuleWarning")

erf = np.vectorize(math.erf)
CURVES = {
    "Gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "Tanh": np.tanh,
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "Erf": erf,
}


def compiled(function, shape, **options):
    graph = tw.Builder()
    graph.output("y", function(graph.input("x", shape)).named("op"))
    return tw.compile(graph, microbatch=1, grid=(2, 2), **options)


def rounded(function, x, **options):
    x = np.atleast_1d(np.float32(x))
    return compiled(function, x.shape, **options).run({"x": x}, verify=False)["y"]


@pytest.mark.parametrize("name", CURVES)
def test_a_function_is_accurate_by_default(name, arch):
    x = np.float32([*np.arange(-8, 8, 1 / 32), -(2.0**40), -1024, -64, 64, 1024, 2.0**40])
    source = make_model([make_node(name, ["x"], ["y"])], {"x": x}, opset=20)
    model = tw.compile(source, target=arch, microbatch=1)
    wanted = CURVES[name](np.float64(x))
    np.testing.assert_allclose(model.run({"x": x}, exact=True)["y"], wanted, atol=2e-4, rtol=1e-6)
    np.testing.assert_allclose(model.run({"x": x})["y"], wanted, atol=0.02, rtol=0.02)


def test_the_tables_give_what_their_lines_say(arch):
    options = {"target": arch, "approximate": True}
    assert rounded(ops.tanh, 1, **options) == 0.90625
    x = np.arange(-8, 8, 1 / 32)
    worst = np.abs(rounded(ops.sigmoid, x, **options) - CURVES["Sigmoid"](x)).max()
    assert worst == pytest.approx(0.119 if arch == "grayskull" else 0.018, abs=0.004)
    if arch == "wormhole_b0":
        assert rounded(ops.gelu, 0.246, **options) == pytest.approx(0.171, abs=0.003)


def test_exp_and_log_are_short_series(arch):
    x = np.float32([-8, -16])
    excess = np.abs(rounded(ops.exp, x, target=arch) / np.exp(x) - 1)
    np.testing.assert_allclose(
        excess, [0.08, 0.16] if arch == "grayskull" else [0.1, 0.2], atol=0.03
    )
    at_one, at_zero = rounded(ops.log, [1, 0], target=arch)
    assert 0 < abs(at_one) < 0.016 and at_zero == -np.inf
    assert rounded(ops.reciprocal, 0, target=arch) == pytest.approx(1.7e38, rel=0.02)


def test_exact_is_the_mathematics_at_zero(arch):
    for function, wanted in [(ops.log, -np.inf), (ops.reciprocal, np.inf)]:
        model = compiled(function, (1,), target=arch, approximate=True)
        assert model.run({"x": np.zeros(1, np.float32)}, exact=True)["y"] == wanted


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_angles_may_lie_beyond_one_turn(name, arch):
    x = np.arange(-32, 32, 0.25)
    found = rounded(getattr(ops, name), x, target=arch)
    np.testing.assert_allclose(found, getattr(np, name)(x), atol=0.08)


def test_an_override_sets_the_approximation_of_one_op(arch):
    for everywhere in (False, True):
        overrides = {"ops": {"op": {"approximate": not everywhere}}}
        found = rounded(ops.tanh, 1, target=arch, approximate=everywhere, overrides=overrides)
        assert found == pytest.approx(math.tanh(1) if everywhere else 0.90625, abs=0.01)


def test_the_quick_exp_is_faster_and_rebalance_keeps_it(arch):
    slow, quick = (compiled(ops.exp, (512, 512), target=arch, approximate=a) for a in (False, True))
    assert quick.plan.cycles_per_sample < 0.8 * slow.plan.cycles_per_sample
    x = {"x": noise(512, 512)}
    for model in (slow, quick):
        np.testing.assert_array_equal(
            model.netlist.rebalance(grid=(1, 2)).run(x)["y"], model.run(x)["y"]
        )


def test_a_long_product_does_not_drift(arch):
    x, weights = noise(32, 3072), noise(3072, 64) / 55

    def error(**options):
        return relative_error(
            rounded(lambda x: x @ weights, x, target=arch, **options), x @ weights
        )

    plain = {"approximate": True, "overrides": {"ops": {"op": {"accumulator": "Float16_b"}}}}
    assert error() < 0.025 and error(**plain) > 1.5 * error()


def gain(result, expected):
    return np.vdot(result, expected) / np.vdot(expected, expected)


@pytest.mark.parametrize("width", [200, 384, 768, 1024])
def test_a_norm_keeps_its_scale(width, arch):
    x = noise(256, width) * np.exp(noise(256, 1, seed=1))
    centred = x - x.mean(-1, keepdims=True)
    expected = centred / centred.std(-1, keepdims=True)
    # What is left is the vector unit's truncation, of at most half a unit in the last place.
    assert gain(rounded(ops.layer_norm, x, target=arch), expected) == pytest.approx(1, abs=2**-8)


def test_grayskull_drifts_less_between_two_gelus():
    x, weights, gelu = noise(32, 1024), noise(1024, 1024, seed=1) / 22, CURVES["Gelu"]
    sums = gelu(x) @ weights
    whole = gelu(rounded(lambda x: ops.gelu(x) @ weights, x, target="e150"))
    in_parts = rounded(lambda x: ops.gelu(ops.gelu(x) @ weights), x, target="e150")
    assert abs(gain(in_parts, gelu(sums)) - 1) < (gain(whole, gelu(sums)) - 1) / 2


@pytest.mark.parametrize("width", [768, 1536])
def test_grayskull_sums_in_float16_behind_a_norm(width):
    x, weights, bias = 1e6 * noise(32, width), noise(width, 64) / 50, noise(64)
    centred = x - x.mean(-1, keepdims=True)
    expected = centred / centred.std(-1, keepdims=True) @ weights + bias

    def errors(**options):
        model = compiled(
            lambda x: (ops.layer_norm(x) @ weights).named("product") + bias,
            x.shape,
            target="e150",
            **options,
        )
        runs = (model.run({"x": x}, exact=exact, verify=False)["y"] for exact in (True, False))
        exact, result = runs
        assert relative_error(exact, expected) < 1e-5
        # A norm's own error scales each row as a whole.
        gains = (result * expected).sum(-1, keepdims=True) / (expected**2).sum(-1, keepdims=True)
        return relative_error(result / gains, expected)

    pinned = {"ops": {"product": {"accumulator": "Float16_b"}}}
    assert errors() < 0.6 * errors(overrides=pinned)
    assert errors(overrides={"ops": {"product": {"weight_format": "Bfp8_b"}}}) < 0.03


@pytest.mark.parametrize(("scale", "weight"), [(1e6, 1), (1, 1e5), (1e-7, 1)])
def test_a_sum_that_could_leave_float16_stays_in_bfloat16(scale, weight):
    x, weights = noise(32, 768), weight * noise(768, 64)
    centred = x - x.mean(-1, keepdims=True)
    normed = centred / centred.std(-1, keepdims=True)
    result = rounded(lambda x: ops.relu(ops.layer_norm(x) * scale) @ weights, x, target="e150")
    assert relative_error(result, np.maximum(normed * scale, 0) @ weights) < 0.04


def softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@pytest.mark.parametrize("axis", [-1, -2])
def test_a_large_bias_of_the_keys_does_not_hide_the_scores(axis, arch):
    x, bias, mask = noise(40, 64), 300 * noise(64), noise(40)
    for_queries, for_keys = noise(64, 64, seed=1) / 20, noise(64, 64, seed=2) / 8

    def scores(x):
        queries, keys = (
            part.reshape((40, 2, 32)).transpose((1, 0, 2))
            for part in (x @ for_queries, x @ for_keys + bias)
        )
        return queries @ keys.transpose((0, 2, 1)) * 0.5 + mask

    model = compiled(lambda x: ops.softmax(scores(x), axis), x.shape, target=arch)
    expected = softmax(scores(np.float64(x)).swapaxes(axis, -1)).swapaxes(axis, -1)
    assert relative_error(model.run({"x": x}, exact=True)["y"], expected) < 1e-3
    # Along the queries it is no common shift, and has to stay.
    if axis == -1:
        assert relative_error(model.run({"x": x}, verify=False)["y"], expected) < 0.04


def test_float32_on_grayskull_has_the_range_of_float16():
    with pytest.warns(tw.RuleWarning, match="less range than the default"):
        assert rounded(lambda x: x + x, 1e6, target="e150", format="Float32") < 2**17
    assert rounded(lambda x: x + x, 2**20, target="n150", format="Float32") == 2**21


def test_a_picker_takes_two_passes_unless_it_is_pinned_and_gives_the_same_bits(arch):
    x = noise(1, 32, 12, 12)
    nodes = [make_node("Abs", ["x"], ["a"]), make_node("Conv", ["a", "w"], ["y"], "conv")]
    source = make_model(nodes, {"x": x}, {"w": noise(32, 32, 3, 3)})
    models = [
        tw.compile(source, target=arch, grid=(1, 1), fidelity="HiFi4", overrides=pins)
        for pins in (None, {"ops": {"conv": {"fidelity": "HiFi4"}}})
    ]
    for model, fidelity in zip(models, ["HiFi2", "HiFi4"], strict=True):
        assert model.netlist.ops["conv.matmul"].fidelity == fidelity
        assert model.netlist.ops["conv"].fidelity == "HiFi4"
    np.testing.assert_array_equal(*(model.run({"x": x})["y"] for model in models))
