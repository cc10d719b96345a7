"""Models that outgrow a chip's DRAM, shown on chips with little of it."""

import numpy as np
import pytest
from helpers import ROOT, noise, relative_error

import tilewright as tw

WIDTH = 1024
LAYERS = 16  # Of 2 MiB each.
X = noise(64, WIDTH)
WEIGHTS = [
    np.random.default_rng(layer).normal(0, WIDTH**-0.5, (WIDTH, WIDTH)).astype(np.float32)
    for layer in range(LAYERS)
]


def layers(x, skips=0):
    """A chain of matmuls, to whose end the results of the first `skips` are added."""
    results = []
    for weights in WEIGHTS:
        x = x @ weights
        results.append(x)
    for skipped in results[:skips]:
        x = x + skipped
    return x


def small(board, mib_a_channel, folder):
    size = int(mib_a_channel * 2**20)
    target = folder / "small.yaml"
    target.write_text(
        f"{board}\ndram: {{channel_bytes: {size}, peer_window: [{size - 4096}, {size}],"
        " reserved_bytes: 0, reserved_bytes_per_worker: 0, reserved_bytes_per_ethernet_core: 0}"
    )
    return target


def compiled(board, mib_a_channel, folder, skips=0, **options):
    graph = tw.Builder()
    graph.output("y", layers(graph.input("x", X.shape), skips))
    return tw.compile(graph, target=small(board, mib_a_channel, folder), microbatch=4, **options)


@pytest.mark.parametrize("policy", ["optimal", "ribbon"])
@pytest.mark.parametrize("skips", [0, 5])
def test_wide_ops_do_not_keep_a_model_from_spreading(skips, policy, tmp_path):
    model = compiled("base: n300", 4.5, tmp_path, skips, policy=policy)
    assert model.plan.copies == 1
    assert not model.netlist.check()
    assert model.netlist.simulate().deadlock is None
    assert relative_error(model.run({"x": X}, exact=True)["y"], layers(X, skips)) < 1e-4


def test_a_pipeline_keeps_in_host_memory_what_its_first_chip_reads(tmp_path):
    memories = {"input_memory": "host", "output_memory": "host"}
    model = compiled("base: n300", 4.5, tmp_path, grid="2x2", **memories)
    assert model.plan.copies == 1
    assert model.netlist.queues["x"].memory == "host"
    assert not model.netlist.check()
    assert relative_error(model.run({"x": X}, exact=True)["y"], layers(X)) < 1e-4


def test_a_tensor_is_relayed_over_several_chips(tmp_path):
    board = (ROOT / "examples" / "targets" / "four_wormholes.yaml").read_text()
    model = compiled(board, 2.4, tmp_path, skips=2)
    assert any(".relay" in name for name in model.netlist.ops)
    assert {op.device for op in model.netlist.ops.values()} == {0, 1, 2, 3}
    assert not model.netlist.check()
    assert model.netlist.simulate().deadlock is None
    assert relative_error(model.run({"x": X}, exact=True)["y"], layers(X, 2)) < 1e-4


@pytest.mark.parametrize(
    ("board", "mib_a_channel", "narrow_enough"),
    [("n150", 4.5, "Bfp8_b"), ("n150", 2.5, "Bfp4_b"), ("n300", 2.4, "Bfp8_b")],
)
def test_a_refusal_names_a_weight_format_that_fits(board, mib_a_channel, narrow_enough, tmp_path):
    with pytest.raises(tw.Refusal, match=rf"take 33 MiB; with a weight format of {narrow_enough}"):
        compiled(f"base: {board}", mib_a_channel, tmp_path)
    model = compiled(f"base: {board}", mib_a_channel, tmp_path, weight_format=narrow_enough)
    assert not model.netlist.check()


def test_a_refusal_says_when_no_format_is_enough(tmp_path):
    with pytest.raises(tw.Refusal, match="no narrower format is enough"):
        compiled("base: n150", 0.5, tmp_path)


@pytest.mark.parametrize("board", ["n150", "e150", "n300"])
def test_the_default_microbatch_shrinks_and_a_given_one_is_refused(board, tmp_path):
    graph, target = tw.Builder(), small(f"base: {board}", 2, tmp_path)
    graph.output("y", tw.ops.tanh(graph.input("x", (256, WIDTH))))
    progress = []
    with pytest.warns(tw.RuleWarning, match="smaller-microbatch"):
        model = tw.compile(graph, target=target, progress=progress.append)
    fitting = model.plan.microbatch
    assert 1 < fitting < 64
    assert [warning.rule for warning in model.plan.warnings] == ["smaller-microbatch"]
    assert sum("a microbatch of" in line for line in progress) == 1
    assert not model.netlist.check()
    x = noise(3, 256, WIDTH)
    assert relative_error(model.run({"x": x}, exact=True)["y"], np.tanh(x)) < 1e-5

    with pytest.raises(tw.Refusal, match=f"use --microbatch {fitting},"):
        tw.compile(graph, target=target, microbatch=2 * fitting)
    assert tw.compile(graph, target=target, microbatch=fitting).netlist.text == model.netlist.text


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, "--format Bfp4_b"),
        ({"microbatch": 8}, "--format Bfp4_b --microbatch 1"),
        ({"microbatch": 1, "weight_format": "Float32"}, "--format Bfp4_b --weight-format Bfp4_b"),
    ],
)
def test_a_refusal_names_a_format_when_inputs_take_the_room(options, flags, tmp_path):
    graph, target = tw.Builder(), small("base: n150\ngrid: [2, 2]", 2, tmp_path)
    value = graph.input("x", X.shape)
    for layer in range(8):
        value = value @ graph.input(f"w{layer}", (WIDTH, WIDTH))
    graph.output("y", value)
    with pytest.raises(tw.Refusal, match=f"use {flags}, with which all fits"):
        tw.compile(graph, target=target, **options)
    with pytest.raises(tw.Refusal):
        tw.compile(graph, target=target, microbatch=1, format="Bfp8_b")
    assert not tw.compile(graph, target=target, microbatch=1, format="Bfp4_b").netlist.check()
