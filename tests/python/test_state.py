"""Tensors that stay on the chip from call to call. The judge is the same model, fed by hand."""

import json
import pickle
import re

import numpy as np
import onnx
import pytest
import torch
from helpers import (
    ROOT,
    command,
    command_json,
    make_model,
    noise,
    onnxruntime_outputs,
    relative_error,
)
from onnx.helper import make_node

import tilewright as tw
from tilewright import _core

STATE = {"h": "h_out"}


def recurrent_model():
    """`y` needs the old state after the new one is made."""
    nodes = [
        make_node("MatMul", ["h", "w"], ["mixed"]),
        make_node("Add", ["mixed", "x"], ["sum"]),
        make_node("Tanh", ["sum"], ["h_out"]),
        make_node("MatMul", ["h_out", "w"], ["again"]),
        make_node("Sub", ["again", "h"], ["y"]),
    ]
    return make_model(nodes, {"x": (1, 40), "h": (1, 40)}, {"w": noise(40, 40) / 8}, ("y", "h_out"))


def by_hand(model, xs, state, shapes):
    """The outputs `y`, and the last state."""
    held, ys = {name: np.zeros(shapes[name], np.float32) for name in state}, []
    for x in xs:
        outputs = onnxruntime_outputs(model, {"x": x, **held})
        held = {name: outputs[output] for name, output in state.items()}
        ys.append(outputs["y"])
    return np.stack(ys), held


XS = noise(6, 1, 40)
YS, LAST = by_hand(recurrent_model(), XS, STATE, {"h": (1, 40)})


@pytest.mark.parametrize("grid", [None, (1, 1)], ids=["one epoch", "many epochs"])
def test_each_call_goes_on_from_the_last_until_reset(grid, arch):
    step = tw.compile(recurrent_model(), state=STATE, target=arch, grid=grid)
    assert (list(step.inputs), list(step.outputs), step.plan.microbatch) == (["x"], ["y"], 1)
    assert (len(step.plan.epochs) > 1) == bool(grid)
    assert relative_error(np.stack([step(x=x, exact=True)["y"] for x in XS]), YS) < 1e-5
    assert relative_error(step.state["h"], LAST["h"]) < 1e-5
    step.reset()
    assert not step.state["h"].any()
    rounded = np.concatenate([step(XS[:3])["y"], step(XS[3:])["y"]])
    assert 0 < relative_error(rounded, YS) < 0.05
    assert step.netlist.check() == [] and step.netlist.simulate().deadlock is None


def test_the_example_of_the_manual():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/state.md").read_text(), re.DOTALL)
    exec(code, {})


def test_the_host_never_moves_the_state():
    step = tw.compile(recurrent_model(), state=STATE)
    old = step.netlist.queues["h"]
    (new,) = (queue for queue in step.netlist.queues.values() if queue.input == "h_out")
    assert (old.type, new.type, old.memory) == ("ram", "ram", "dram")
    assert old.allocations == new.allocations and old.entries == 2


def test_a_module_with_two_tensors_of_state():
    class Cell(torch.nn.LSTMCell):
        def forward(self, x, h, c):
            h, c = super().forward(x, (h, c))
            return {"y": h, "next_h": h, "next_c": c}

    torch.manual_seed(0)
    cell, h, c = Cell(20, 50), torch.zeros(3, 50), torch.zeros(3, 50)
    xs = torch.from_numpy(noise(5, 3, 20))
    step = tw.compile(cell, (xs[0], h, c), state={"h": "next_h", "c": "next_c"})
    for x in xs:
        _, h, c = cell(x, h, c).values()
        assert relative_error(step(x, exact=True)["y"], h.detach().numpy()) < 1e-4


def test_a_streaming_convolution_keeps_its_last_samples(arch):
    nodes = [
        make_node("Concat", ["past", "x"], ["all"], axis=2),
        make_node("Conv", ["all", "w"], ["y"]),
        make_node("Slice", ["all", "from", "to", "axes"], ["next"]),
    ]
    constants = {"w": noise(8, 6, 5), "from": [10], "to": [14], "axes": [2]}
    model = make_model(nodes, {"x": (1, 6, 10), "past": (1, 6, 4)}, constants, ("y", "next"))
    xs = noise(4, 1, 6, 10)
    ys, last = by_hand(model, xs, {"past": "next"}, {"past": (1, 6, 4)})
    step = tw.compile(model, state={"past": "next"}, target=arch)
    assert relative_error(step(xs, exact=True)["y"], ys) < 1e-5
    np.testing.assert_array_equal(step.state["past"], last["past"])


def test_states_may_swap_be_unread_or_be_all_that_a_model_gives():
    graph = tw.Builder()
    x, a, b, _ = (graph.input(name, (2, 3)) for name in ("x", "a", "b", "unread"))
    for name, value in {"next_a": b, "next_b": a + x, "next_unread": x}.items():
        graph.output(name, value)
    step = tw.compile(graph, state={name: f"next_{name}" for name in ("a", "b", "unread")})
    for value in (1, 10, 100):
        assert not step(np.full((2, 3), value))
    assert {name: set(array.flat) for name, array in step.state.items()} == {
        "a": {10},
        "b": {101},
        "unread": {100},
    }


def test_padding_does_not_grow_from_call_to_call():
    graph = tw.Builder()
    x, h = graph.input("x", (2, 5)), graph.input("h", (2, 5))
    # The elements stay at 0, while padding that took the same steps would overflow.
    graph.output("h_out", h * 1e4 + x + 1)
    graph.output("y", h @ np.ones((5, 5)))
    assert not tw.compile(graph, state=STATE)(-np.ones((20, 2, 5)))["y"].any()


def test_rounding_that_builds_up_over_calls_gets_a_warning():
    graph = tw.Builder()
    total = graph.input("h", (1,)) + graph.input("x", (1,))
    graph.output("h_out", total)
    graph.output("y", total)
    step = tw.compile(graph, state=STATE)
    step([512])
    # Each sum is only 0.2% off the exact one.
    with pytest.warns(tw.RuleWarning, match="inaccurate-output"):
        for _ in range(40):
            step([1])


def test_a_folder_starts_from_zeros_and_a_pickle_goes_on(tmp_path):
    step = tw.compile(recurrent_model(), state=STATE)
    step(XS[:3], exact=True)
    step.errors({"x": XS[3]})
    assert step.queues({"x": XS[3]})["h"].any()
    step.save(tmp_path / "out")
    loaded = tw.load(tmp_path / "out")
    assert relative_error(loaded(XS, exact=True)["y"], YS) < 1e-5
    loaded.state = step.state
    for copy in (loaded, pickle.loads(pickle.dumps(step)), step):
        assert relative_error(copy(XS[3:], exact=True)["y"], YS[3:]) < 1e-5


def test_the_commands_carry_state_through_files(tmp_path):
    onnx.save(recurrent_model(), tmp_path / "step.onnx")
    out, state = tmp_path / "out", tmp_path / "state.npz"
    plan = command_json(
        "compile", tmp_path / "step.onnx", "--state", "h=h_out", "--target", "n300", "-o", out
    )
    assert plan["target"]["chips"] == 1
    assert command_json("estimate", out)["cycles_per_sample"] == plan["cycles_per_sample"]
    run = ["run", out, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "y.npz", "--exact"]
    for part, flag in [(slice(3), "--save-state"), (slice(3, 6), "--state")]:
        np.savez(tmp_path / "in.npz", x=XS[part])
        command(*run, flag, state)
        assert relative_error(np.load(tmp_path / "y.npz")["y"], YS[part]) < 1e-5
    assert "state" in command("rebalance", out, "-o", tmp_path / "again", expect=1).stderr


def test_what_cannot_be_state_is_named():
    graph = tw.Builder()
    x, h, _ = graph.input("x", (4, 8)), graph.input("h", (4, 8)), graph.input("g", (4, 8))
    graph.output("h_out", x + h)
    graph.output("longer", tw.ops.concat([h, x], 0))
    for options, words in [
        ({"state": {"hh": "h_out"}}, "no such input"),
        ({"state": {"h": "h_ot"}}, "did you mean h_out"),
        ({"state": {"h": "longer"}}, "state cannot grow"),
        ({"state": {"h": "h_out", "g": "h_out"}}, "already the next value of h"),
        ({"state": ["h"]}, "a dictionary"),
        ({"state": STATE, "microbatch": 8}, "one sample at a time"),
    ]:
        with pytest.raises(tw.BadInput, match=words):
            tw.compile(graph, **options)
    step = tw.compile(recurrent_model(), state=STATE)
    with pytest.raises(tw.BadInput, match="this is state"):
        step(x=XS[0], h=XS[0])
    with pytest.raises(tw.BadInput, match="expected shape"):
        step(np.zeros((3, 40)))
    with pytest.raises(tw.BadInput, match="expected shape"):
        step.state = {"h": XS}


@pytest.mark.parametrize("seed", range(6))
def test_a_decoders_ops_in_graph_json_compute_what_defines_them(seed, arch, tmp_path):
    rng = np.random.default_rng(seed)
    batch, groups, each, size, blocks = map(int, rng.integers(1, [5, 4, 4, 70, 4]))
    tokens, width = (1, 32)[seed % 2], int(rng.integers(1, 700))
    shapes = {
        "q": (batch, tokens, groups * each, size),
        "rows": (batch, tokens, groups, size),
        "mask": (batch, tokens, 32 * blocks),
        "scores": (batch, width),
    } | dict.fromkeys(["keep", "put"] if tokens == 1 else [], (32, groups, size))
    nodes = [{"name": name, "op": "input", "shape": shape} for name, shape in shapes.items()]
    nodes += [
        {"name": "block", "op": "input", "shape": [], "dtype": "int64"},
        {
            "name": "all",
            "op": "cache",
            "store": "kept",
            "blocks": blocks,
            "inputs": ["rows", "block", *list(shapes)[4:]],
        },
        {
            "name": "y",
            "op": "attention",
            "inputs": ["q", "all", "all", "mask"],
            "softcap": seed % 3,
        },
        {"name": "best", "op": "partial_argmax", "inputs": ["scores"], "length": 32 * (1 + seed)},
    ]
    path = tmp_path / "graph.json"
    path.write_text(
        json.dumps(
            {"format_version": 1, "nodes": nodes, "outputs": [{"name": "y"}, {"name": "best"}]}
        )
    )
    inputs = {name: noise(*shape, seed=len(name)) for name, shape in shapes.items()}
    inputs |= {"block": np.array(blocks - 1), "scores": inputs["scores"].round()}
    expected = _core.Graph.read(bytes(path)).evaluate(inputs)
    model = tw.compile(path, target=arch)
    found = model.run(inputs, exact=True)
    # A soft cap goes through the fitted curve for tanh.
    assert relative_error(found["y"], expected["y"]) < (1e-4 if seed % 3 else 1e-5)
    np.testing.assert_array_equal(found["best"], expected["best"])
    with pytest.raises(tw.BadInput, match=f"0 to {blocks - 1}"):
        model.run(inputs | {"block": np.array(blocks)})
