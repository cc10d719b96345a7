"""`max_error`: precision that is chosen under an error budget."""

import pickle
import re

import numpy as np
import onnx
import pytest
from helpers import command, command_json, make_model, noise, relative_error
from onnx.helper import make_node

import tilewright as tw

SEEN = {"x": noise(4, 64, 256)}
UNSEEN = {"x": noise(4, 64, 256, seed=1)}


def two_branches():
    """`faint` adds a hundredth of what `loud` does, for the same work."""
    nodes = [
        make_node("MatMul", ["x", "a"], ["loud"], "loud"),
        make_node("MatMul", ["x", "b"], ["faint"], "faint"),
        make_node("Gelu", ["loud"], ["bent"], "bent"),
        make_node("Add", ["bent", "faint"], ["y"]),
    ]
    weights = {"a": noise(256, 512) / 16, "b": noise(256, 512, seed=1) / 1600}
    return make_model(nodes, {"x": (64, 256)}, weights, opset=20)


def compiled(arch, **options):
    return tw.compile(two_branches(), target=arch, grid=(2, 3), **options)


def error_on(inputs, model):
    exact = model.run(inputs, exact=True)["y"]
    return relative_error(model.run(inputs, verify=False)["y"], exact)


def test_error_is_spent_where_it_costs_least_and_holds_on_other_inputs(arch):
    model = compiled(arch, max_error=0.03, calibration=SEEN)
    spent = model.plan.error_budget
    assert spent.error == pytest.approx(error_on(SEEN, model), rel=1e-3)
    assert spent.error <= 0.03 and error_on(UNSEEN, model) <= 0.033
    assert spent.samples_per_second_before == compiled(arch).plan.samples_per_second
    assert model.plan.samples_per_second > 1.1 * spent.samples_per_second_before
    assert model.netlist.ops["faint"].fidelity == "LoFi" != model.netlist.ops["loud"].fidelity


def test_a_larger_budget_gives_more_speed(arch):
    tight, loose = (compiled(arch, max_error=e, calibration=SEEN).plan for e in (0.03, 0.3))
    assert loose.samples_per_second > tight.samples_per_second


def test_what_the_user_pins_stays(arch):
    pins = {"ops": {"faint": {"fidelity": "HiFi4"}}}
    model = compiled(arch, max_error=0.3, calibration=SEEN, overrides=pins)
    assert model.netlist.ops["faint"].fidelity == "HiFi4"


def test_the_overrides_that_it_writes_give_the_same_netlist(arch, tmp_path):
    onnx.save(two_branches(), tmp_path / "model.onnx")
    np.savez(tmp_path / "in.npz", **SEEN)
    start = ["compile", tmp_path / "model.onnx", "--target", arch, "--grid", "2x3", "-o"]
    budget = ["--max-error", 0.05, "--calibration", tmp_path / "in.npz"]
    assert "choice 1" in command(*start, tmp_path / "a", *budget).stderr
    pickle.loads(pickle.dumps(tw.load(tmp_path / "a"))).save(tmp_path / "copy")
    plan = command_json(*start, tmp_path / "b", "--overrides", tmp_path / "copy/overrides.yaml")
    assert "error_budget" not in plan
    assert (tmp_path / "a/netlist.yaml").read_text() == (tmp_path / "b/netlist.yaml").read_text()


def test_a_budget_that_cannot_be_met_is_refused_with_one_that_can(arch):
    with pytest.raises(tw.Refusal, match="the least is") as refusal:
        compiled(arch, max_error=1e-6, calibration=SEEN)
    (least,) = re.findall(r"--max-error (\S+)", str(refusal.value))
    assert error_on(SEEN, compiled(arch, max_error=float(least), calibration=SEEN)) <= float(least)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"max_error": 0.1}, "calibration"),
        ({"calibration": SEEN}, "max.error"),
        ({"max_error": -1, "calibration": SEEN}, "positive"),
        ({"max_error": float("nan"), "calibration": SEEN}, "positive"),
        ({"max_error": 0.1, "calibration": {"z": SEEN["x"]}}, "x"),
        ({"max_error": 0.1, "calibration": {"x": noise(4, 64, 255)}}, "255"),
    ],
)
def test_a_wrong_budget_is_named(options, named):
    with pytest.raises(tw.BadInput, match=named):
        compiled("n150", **options)


def test_a_model_with_state_is_calibrated_over_a_stream():
    graph = tw.Builder()
    hidden = graph.input("x", (64, 256)) + graph.input("h", (64, 256)) @ (noise(256, 256) / 32)
    graph.output("next", hidden)
    graph.output("y", hidden)
    model = tw.compile(graph, state={"h": "next"}, grid=(1, 2), max_error=0.05, calibration=SEEN)
    exact = model.run(SEEN, exact=True)["y"]
    model.reset()
    assert relative_error(model.run(SEEN)["y"], exact) <= 0.05
