"""Index, mask and position arithmetic: exact, on the host where the chip would round it."""

import pickle

import numpy as np
import pytest
from helpers import command, command_json, make_model, noise, onnxruntime_outputs, relative_error
from onnx import TensorProto
from onnx.helper import make_node

import tilewright as tw

pytestmark = pytest.mark.filterwarnings("ignore:.*idle-chip")


def node(kind, inputs, output, **attributes):
    return make_node(kind, inputs.split(), [output], output, **attributes)


def counted_positions():
    """As RoBERTa embeds: rows at the running count of the tokens that are not padding."""
    inputs = {"ids": np.where(np.arange(400) < 390, 50257, 50256)[None], "x": noise(1, 400, 8)}
    nodes = [
        node("Equal", "ids pad", "is_pad"),
        node("Not", "is_pad", "is_real"),
        node("Cast", "is_real", "real", to=TensorProto.INT64),
        node("CumSum", "real one", "count"),
        node("Mul", "count real", "positions"),
        node("Gather", "table positions", "rows"),
        node("Add", "rows x", "y"),
    ]
    constants = {"pad": 50256, "one": 1, "table": noise(401, 8)}
    return make_model(nodes, inputs, constants, outputs=("positions", "y")), inputs


@pytest.mark.parametrize("target", ["e150", "n300"])
def test_positions_are_exact_and_the_plan_lists_the_hosts_ops(target):
    model, inputs = counted_positions()
    compiled = tw.compile(model, target=target, format="Bfp8_b", fidelity="HiFi2")
    assert compiled.plan.host_ops == ["is_pad", "is_real", "count", "positions"]
    assert list(compiled.inputs) == ["ids", "x"] and list(compiled.outputs) == ["positions", "y"]

    other = {"ids": np.roll(inputs["ids"], 7), "x": -inputs["x"]}
    samples = [inputs, other, inputs]
    found = compiled.run({name: np.stack([s[name] for s in samples]) for name in inputs})
    for index, sample in enumerate(samples):
        expected = onnxruntime_outputs(model, sample)
        np.testing.assert_array_equal(found["positions"][index], expected["positions"])
        assert relative_error(found["y"][index], expected["y"]) < 0.03


def test_the_hosts_ops_survive_saving_pickling_and_rebalancing(tmp_path):
    model, inputs = counted_positions()
    compiled = tw.compile(model, target="n300")
    expected = compiled.run(inputs, exact=True)
    compiled.save(tmp_path / "out")
    plan = command_json("rebalance", tmp_path / "out", "-o", tmp_path / "again")
    assert plan["host_ops"] == compiled.plan.host_ops
    np.savez(tmp_path / "in.npz", **inputs)
    command("run", "again", "--inputs", "in.npz", "-o", "out.npz", "--exact", cwd=tmp_path)
    copies = [tw.load(tmp_path / "out"), pickle.loads(pickle.dumps(compiled))]
    for found in [np.load(tmp_path / "out.npz"), *(m.run(inputs, exact=True) for m in copies)]:
        for name in expected:
            np.testing.assert_array_equal(found[name], expected[name])

    (tmp_path / "out" / "host.json").unlink()
    with pytest.raises(tw.BadInput, match="host.json"):
        tw.load(tmp_path / "out")


def test_an_override_of_a_host_op_is_passed_over_with_a_warning():
    overrides = {"ops": {"count": {"grid": [1, 1]}}, "epoch_breaks": ["positions"]}
    with pytest.warns(Warning, match="override-host-op") as caught:
        tw.compile(counted_positions()[0], target="n150", overrides=overrides)
    assert len(caught) == 2


def test_an_input_that_only_the_host_reads_is_still_required():
    model, inputs = counted_positions()
    with pytest.raises(tw.BadInput, match="ids"):
        tw.compile(model, target="n150").run({"x": inputs["x"]})


@pytest.mark.parametrize("base", [1000, 2**24, 2**45])
@pytest.mark.parametrize("kind", ["Add", "Sub", "Div", "Mod", "Max", "Equal", "Less", "Clip"])
def test_integer_arithmetic_is_exact(kind, base):
    inputs = {"ids": (base + np.arange(-20, 20)) * np.array([[1], [-1]])}
    constant = 7 if kind in ("Div", "Mod") else base + 1
    model = make_model([node(kind, "ids c", "y")], inputs, {"c": constant})
    found = tw.compile(model, target="n150").run(inputs)["y"]
    np.testing.assert_array_equal(found, onnxruntime_outputs(model, inputs)["y"], strict=True)


def test_a_constant_output_of_integers_is_exact():
    nodes = [node("Relu", "x", "y"), node("Identity", "c", "z")]
    model = make_model(nodes, {"x": (4, 4)}, {"c": [1001, 2**24 + 1]}, outputs=("y", "z"))
    assert tw.compile(model, target="n150")(x=noise(4, 4))["z"].tolist() == [1001, 2**24 + 1]


def test_rotary_angles_are_right_at_any_position():
    inputs = {"p": np.arange(0, 100_000, 997)[:, None], "x": noise(101, 16)}
    nodes = [
        node("Cast", "p", "f", to=TensorProto.FLOAT),
        node("MatMul", "f rates", "angles"),
        node("Cos", "angles", "cos"),
        node("Mul", "x cos", "y"),
    ]
    model = make_model(nodes, inputs, {"rates": np.float32(1e4 ** -np.linspace(0, 1, 16))[None]})
    compiled = tw.compile(model, target="n150")
    assert compiled.plan.host_ops == ["angles", "cos"]
    assert relative_error(compiled(**inputs)["y"], onnxruntime_outputs(model, inputs)["y"]) < 0.01


def test_pixels_and_embeddings_stay_on_the_chip():
    inputs = {"image": np.uint8(np.arange(64).reshape(8, 8) * 4), "ids": np.arange(8)}
    nodes = [
        node("Cast", "image", "pixels", to=TensorProto.FLOAT),
        node("Mul", "pixels scale", "scaled"),
        node("Gather", "table ids", "rows"),
        node("Cos", "rows", "cos"),
        node("MatMul", "scaled cos", "y"),
    ]
    model = make_model(nodes, inputs, {"scale": np.float32(2), "table": noise(8, 8)})
    assert tw.compile(model, target="n150").plan.host_ops == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["Float16_b", "Bfp4"])
def test_the_chip_compares_any_id_with_a_small_one(format):
    inputs = {"ids": np.array([254, 255, 256, 257, 50_000, 2**40, 2**62, -255])}
    model = make_model([node("Equal", "ids c", "y")], inputs, {"c": 255})
    compiled = tw.compile(model, target="n150", format=format)
    assert compiled.plan.host_ops == []
    np.testing.assert_array_equal(compiled(**inputs)["y"], inputs["ids"] == 255)


def test_a_model_that_leaves_the_chip_idle_says_so():
    model = make_model([node("Add", "ids ids", "y")], {"ids": np.arange(4)})
    with pytest.warns(Warning, match="idle-chip"):
        tw.compile(model, target="n150")


def test_integers_beyond_the_hosts_range_get_a_warning():
    model = make_model([node("Mul", "ids ids", "y")], {"ids": np.arange(4)})
    with pytest.warns(Warning, match=r"(?s)integer-range.*2\^53"):
        tw.compile(model, target="n150")(ids=np.arange(4) + 2**30)


def test_dividing_by_zero_names_the_op():
    inputs = {"a": np.arange(4), "b": np.arange(4)}
    compiled = tw.compile(make_model([node("Div", "a b", "y")], inputs), target="n150")
    with pytest.raises(tw.BadInput, match="(?s)y.*by zero"):
        compiled(**inputs)


def count_of_positives(length):
    nodes = [
        node("Greater", "x zero", "above"),
        node("Cast", "above", "ones", to=TensorProto.INT64),
        node("ReduceSum", "ones last", "y"),
    ]
    return make_model(nodes, {"x": (3, length)}, {"zero": np.float32(0), "last": [1]})


@pytest.mark.filterwarnings("error")
def test_a_count_of_activations_is_exact_up_to_256_in_any_format(arch):
    x = np.sign(noise(3, 256) + 1.5)
    compiled = tw.compile(count_of_positives(256), target=arch, format="Bfp4_b", fidelity="LoFi")
    np.testing.assert_array_equal(compiled(x=x)["y"].ravel(), (x > 0).sum(1))


def test_a_longer_count_gets_a_warning():
    with pytest.warns(Warning, match=r"(?s)rounded-integer.*y.*may reach 257"):
        tw.compile(count_of_positives(257), target="n150")
