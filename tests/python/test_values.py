"""Values that are easy to get wrong on tiles: each is right, or comes with a warning."""

import numpy as np
import pytest
from helpers import command_json, make_model, noise, onnxruntime_outputs, relative_error
from onnx.helper import make_node

import tilewright as tw

# A test that expects no warning fails on one.
pytestmark = pytest.mark.filterwarnings("error")

LOWEST = np.finfo(np.float32).min


def program(text, inputs, opset=23, **constants):
    """A model from lines such as `y = Softmax x axis=1`. Plain numbers stand for constants."""
    nodes = []
    for line in text.split(";"):
        output, _, kind, *words = line.split()
        operands = [word for word in words if "=" not in word]
        attributes = {k: int(v) for k, _, v in (word.partition("=") for word in words) if v}
        constants |= {word: np.float32(word) for word in operands if not word[0].isalpha()}
        nodes.append(make_node(kind, operands, [output], output, **attributes))
    return make_model(nodes, inputs, constants, opset=opset)


def assert_right(model, inputs, tolerance=0.03, **options):
    compiled = tw.compile(model, **{"target": "n150", "microbatch": 1} | options)
    expected = onnxruntime_outputs(model, inputs)["y"]
    assert relative_error(compiled.run(inputs, exact=True)["y"], expected) < 1e-3
    assert relative_error(compiled.run(inputs)["y"], expected) < tolerance


@pytest.mark.parametrize(
    ("text", "shape", "constants"),
    [
        ("l = MatMul x w; y = Softmax l", (3, 4), {"w": np.eye(4, dtype=np.float32)}),
        ("y = LayerNormalization x g axis=1", (4, 8, 32), {"g": np.ones((8, 32), np.float32)}),
        ("y = LpNormalization x axis=1", (1, 3, 16, 16), {}),
        (
            "s = Mul x 0.001; t = Add s -5; u = Sigmoid t; y = MatMul u w",
            (5, 7),
            {"w": noise(7, 7)},
        ),
        ("t = Transpose x; e = Exp t; r = Reciprocal e; y = Transpose r", (5, 3, 7), {}),
    ],
)
def test_padding_does_not_take_the_shared_exponent(text, shape, constants, arch):
    inputs = {"x": noise(*shape)}
    assert_right(program(text, inputs, **constants), inputs, 0.05, format="Bfp8_b", target=arch)


@pytest.mark.parametrize("format", ["Float16_b", "Bfp8_b"])
@pytest.mark.parametrize(
    "text",
    [
        "c = Greater x 0; s = Sqrt x; y = Where c s 0",
        "c = Greater x 0; l = Log x; p = Mul x l; y = Where c p x",
        "r = Relu x; c = Equal r 0; t = Tanh r; q = Div t r; y = Where c 1 q",
        "c = Greater x 0; h = Mul x 99; e = Exp h; y = Where c x e",
        "c = Less x 0; d = Less x 1; p = Pow x 0.4; i = Where d p x; y = Where c x i",
        "c = Greater x 0; s = Sqrt x; t = Transpose s; u = Transpose c; y = Where u t 0",
    ],
)
def test_the_branch_not_taken_does_no_harm(text, format):
    inputs = {"x": np.round(8 * noise(8, 40)) / 8}
    assert_right(program(text, inputs), inputs, format=format)


@pytest.mark.parametrize("format", ["Float16_b", "Bfp8_b", "Float16"])
@pytest.mark.parametrize("hidden", [-np.inf, LOWEST, -1e9])
def test_a_mask_may_be_an_input(hidden, format, arch):
    keep = np.tri(7, dtype=bool)
    keep[3] &= bool(np.isinf(hidden))  # Under a finite mask, a wholly hidden row is uniform.
    mask = np.where(keep, 0, hidden).astype(np.float32)
    inputs = {"x": noise(4, 7, 7), "mask": mask, "v": noise(4, 7, 8)}
    model = program("s = Add x mask; p = Softmax s; y = MatMul p v", inputs)
    assert_right(model, inputs, format=format, target=arch)


def test_a_mask_hides_scores_that_fill_the_range_of_float16():
    inputs = {"x": np.float32([[-31000, -31008, -30992, 0]]), "m": np.float32([[0, 0, 0, -np.inf]])}
    assert_right(program("s = Add x m; y = Softmax s", inputs), inputs, format="Float16")


def test_masked_padding_does_not_overflow_when_squared():
    inputs = {"x": noise(2, 20, 48), "m": noise(2, 20, 48, seed=1) > -1}
    text = "t = Where m x -inf; p = ReduceMax t a keepdims=0; y = LayerNormalization p g"
    assert_right(program(text, inputs, a=[1], g=np.ones(48, np.float32)), inputs)


def test_a_mask_that_reaches_an_output_has_its_own_value_there():
    inputs = {"x": noise(4, 5), "m": noise(4, 5, seed=1) > 0}
    model = program("y = Where m x lowest", inputs, lowest=LOWEST)
    found = tw.compile(model, target="n150")(**inputs)["y"]
    np.testing.assert_allclose(found, np.where(inputs["m"], inputs["x"], LOWEST), 0.01)
    with pytest.warns(Warning, match="not finite"):
        found = tw.compile(program("y = Where m x -inf", inputs), target="n150")(**inputs)["y"]
    np.testing.assert_array_equal(np.isneginf(found), ~inputs["m"])


def test_a_root_of_zero_is_zero():
    inputs = {"x": np.maximum(noise(8, 40), 0)}
    assert_right(program("y = Pow x 0.1", inputs), inputs, 0.02)


@pytest.mark.parametrize("kind", ["Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
@pytest.mark.parametrize("threshold", ["0.99", "0.987", "0.984375"])
def test_a_threshold_is_not_rounded(kind, threshold):
    inputs = {"x": np.float32(np.arange(225, 257) / 256)}
    model = program(f"y = {kind} x {threshold}", inputs)
    found = tw.compile(model, target="n150", microbatch=1)(**inputs)["y"]
    np.testing.assert_array_equal(found, onnxruntime_outputs(model, inputs)["y"])


def test_a_tiny_number_is_positive_or_gets_a_warning():
    inputs = {"x": np.float32([2e-38, 1e-12, 0, -1e-35, 1e30])}
    model, expected = program("y = Greater x 0", inputs), inputs["x"] > 0
    np.testing.assert_array_equal(tw.compile(model, target="n150")(**inputs)["y"], expected)
    with pytest.warns(Warning, match="(?s)2 of the 5 values.*--format Float16_b"):
        tw.compile(model, target="n150", format="Float16")(**inputs)


@pytest.mark.parametrize("format", ["Float16_b", "Float16"])
@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("y = ReduceMean x", (1, 70_000)),
        ("y = ReduceMean x", (300, 300)),
        ("y = GlobalAveragePool x", (1, 2, 200, 200)),
        ("y = CumSum x one", (2, 3000)),
        ("s = Softmax x; y = Mul s 9000", (1, 9000)),
    ],
)
def test_a_long_sum_does_not_stall(text, shape, format, arch):
    inputs = {"x": np.ones(shape, np.float32)}
    assert_right(program(text, inputs, one=1), inputs, format=format, target=arch)


def test_softplus_keeps_its_tail():
    inputs = {"x": np.float32(np.linspace(-12, -4, 64))}
    model = tw.compile(program("y = Softplus x", inputs), target="n150")
    wanted = np.log1p(np.exp(inputs["x"]))
    np.testing.assert_allclose(model.run(inputs, exact=True)["y"], wanted, rtol=1e-4)
    # What is left is the error of the chip's exp.
    np.testing.assert_allclose(model.run(inputs, verify=False)["y"], wanted, rtol=0.2)


def test_an_output_that_is_not_finite_names_the_op_that_began_it():
    inputs = {"x": noise(4, 4)}
    model = program("root = Sqrt x; y = MatMul root w", inputs, w=noise(4, 4))
    for exact in (False, True):
        with pytest.warns(Warning, match="(?s)root.*output y.*not finite"):
            tw.compile(model, target="n150").run(inputs, exact=exact)


@pytest.mark.parametrize("text", ["y = Log x", "y = Reciprocal x", "s = Add x 99; y = Exp s"])
def test_a_result_that_is_truly_infinite_gets_a_warning(text):
    inputs = {"x": np.float32([0, 1, 2])}
    with pytest.warns(Warning) as caught:
        tw.compile(program(text, inputs), target="n150")(**inputs)
    assert any("values are not finite" in str(warning.message) for warning in caught)


def test_leaving_the_range_of_float16_names_the_op_and_a_cure_that_works(tmp_path):
    inputs = {"x": np.float32([[1000, *[1] * 63]])}
    model = program("y = RMSNormalization x g", inputs, g=np.ones(64, np.float32))
    tw.compile(model, target="n150", format="Float16").save(tmp_path / "out")
    np.savez(tmp_path / "in.npz", **inputs)
    run = ["run", tmp_path / "out", "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz"]
    (warning,) = command_json(*run)["warnings"]
    assert warning["subject"].startswith("y") and "range of Float16" in warning["message"]
    assert "--format Float16_b" in warning["remedy"]
    assert command_json(*run, "--no-verify")["warnings"] == []
    assert_right(model, inputs, format="Float16_b")


def test_a_constant_beyond_float16_gets_a_warning_at_once():
    with pytest.warns(Warning, match="(?s)format-range.*100000"):
        tw.compile(
            program("s = Mul x 1e5; y = Sin s", {"x": (4,)}), target="n150", format="Float16"
        )


def cancellation():
    inputs = {"x": 60 + noise(8, 40)}
    return program("d = Sub x c; y = MatMul d w", inputs, c=inputs["x"][0], w=noise(40, 8)), inputs


def test_a_pinned_float32_holds_through_inputs_constants_and_sums():
    model, inputs = cancellation()
    with pytest.warns(Warning, match="(?s)inaccurate-output.*--format Float(16|32) "):
        tw.compile(model, target="n150")(**inputs)
    pins = {"ops": {"*": {"format": "Float32", "fidelity": "HiFi4"}}}
    # The core still cuts its operands to 10 bits.
    assert_right(model, inputs, 0.02, overrides=pins)


def test_a_pinned_float32_gets_a_warning_where_sums_have_16_bits():
    with pytest.warns(Warning, match="narrow-accumulator"):
        tw.compile(
            cancellation()[0], target="e150", overrides={"ops": {"d": {"format": "Float32"}}}
        )


def test_errors_count_neither_padding_nor_masks():
    """The pin lets the padding's mask take the exponent of the four scores."""
    inputs = {"x": np.float32([[1, 2, 3, 4]])}
    model = program("l = MatMul x w; y = Softmax l", inputs, w=np.eye(4, dtype=np.float32))
    compiled = tw.compile(model, target="n150", overrides={"ops": {"l": {"format": "Bfp8_b"}}})
    errors = compiled.errors(inputs)
    assert (errors[0].op, errors[0].own) == ("l", pytest.approx(1))
    found = compiled.run(inputs, verify=False)["y"]
    (last,) = (error for error in errors if error.op == "y")
    exact = compiled.run(inputs, exact=True)["y"]
    assert last.total == pytest.approx(relative_error(found, exact), 1e-4)


@pytest.mark.parametrize("scale", [0, 1e-30, 1e-21, 1, 1e25])
def test_a_vector_of_any_length_is_normalised(scale):
    # onnxruntime is no judge here: its own squares vanish or overflow.
    unit = noise(4, 5)
    inputs = {"x": unit * np.float32(scale)}
    expected = unit / np.linalg.norm(unit, axis=1, keepdims=True) * (scale > 0)
    model = tw.compile(program("y = LpNormalization x axis=1", inputs), target="n150")
    np.testing.assert_allclose(model.run(inputs, exact=True)["y"], expected, atol=1e-5)
    np.testing.assert_allclose(model.run(inputs)["y"], expected, atol=0.02)
