"""Boards, what-if chips and the kernel model, through the command."""

import numpy as np
import pytest
import small_encoder
from helpers import (
    CURVE_ERROR,
    ROOT,
    command,
    command_json,
    noise,
    onnxruntime_outputs,
    relative_error,
)

import tilewright as tw

SHAPES = {"input_ids": (1, 40)}
EXAMPLE_BOARDS = sorted((ROOT / "examples" / "targets").glob("*.yaml"))


@pytest.mark.parametrize("board", [*tw.targets(), *EXAMPLE_BOARDS], ids=str)
def test_every_board_compiles_an_encoder(board, encoder_path):
    chips = command_json("targets", "--target", board)["targets"][0]["chips"]
    model = tw.compile(encoder_path, target=board, shapes=SHAPES, microbatch=2)
    assert not model.netlist.check()
    assert model.netlist.simulate().deadlock is None
    assert model.plan.copies == chips

    samples = [small_encoder.inputs(40, seed) for seed in range(3)]
    stacked = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    found = model.run(stacked, exact=True)["last_hidden_state"]
    for index, sample in enumerate(samples):
        expected = onnxruntime_outputs(encoder_path, sample)["last_hidden_state"]
        assert relative_error(found[index], expected) < 1e-3


def test_two_chips_are_nearly_twice_as_fast_as_one(encoder_path):
    one, both = (
        tw.compile(encoder_path, target="n300", chips=chips, shapes=SHAPES).plan for chips in (1, 2)
    )
    assert both.samples_per_second >= 1.8 * one.samples_per_second


@pytest.mark.parametrize("inputs", ["dram", "host"])
@pytest.mark.parametrize("outputs", ["dram", "host"])
def test_inputs_and_outputs_wait_where_they_are_asked_to(arch, inputs, outputs, tmp_path):
    graph, x, weights = tw.Builder(), noise(70, 96), noise(96, 50)
    graph.output("out", graph.input("x", x.shape) @ weights)
    model = tw.compile(graph, target=arch, input_memory=inputs, output_memory=outputs)
    assert [model.netlist.queues[name].memory for name in ("x", "out")] == [inputs, outputs]
    assert relative_error(model.run({"x": x}, exact=True)["out"], x @ weights) < 1e-5


@pytest.mark.parametrize("outputs", ["dram", "host"])
@pytest.mark.parametrize(("board", "second_chip"), [("e300", "host"), ("n300", "dram")])
def test_host_memory_serves_each_chip_with_pcie_in_every_epoch(board, second_chip, outputs):
    graph, table, weights = tw.Builder(), noise(100, 96), noise(96, 96) / 10
    x, rows = graph.input("x", (70, 96)), tw.ops.take(table, graph.input("ids", (70,), "int64"))
    graph.output("same", x)
    graph.output("out", (tw.ops.tanh(rows @ weights + x) * x).named("late"))
    model = tw.compile(
        graph,
        target=board,
        grid="3x3",
        microbatch=2,
        input_memory="host",
        output_memory=outputs,
        overrides={"epoch_breaks": ["late"]},
    )
    places = {name: queue.memory for name, queue in model.netlist.queues.items()}
    assert [places[name] for name in ("x", "ids", "out")] == ["host", "host", outputs]
    assert places["x_copy1"] == second_chip
    assert places["out_copy1"] == (second_chip if outputs == "host" else "dram")
    assert not model.netlist.check()

    x, ids = noise(5, 70, 96), np.random.default_rng(0).integers(0, 100, (5, 70))
    found = model.run({"x": x, "ids": ids}, exact=True)
    np.testing.assert_array_equal(found["same"], x)
    assert relative_error(found["out"], np.tanh(table[ids] @ weights + x) * x) < CURVE_ERROR


@pytest.mark.parametrize("option", ["input_memory", "output_memory"])
def test_the_microbatch_shrinks_to_fit_the_hosts_memory(option):
    graph = tw.Builder()
    graph.output("y", tw.ops.relu(graph.input("x", (4096, 4096))))
    with pytest.warns(tw.RuleWarning, match="the host's memory"):
        model = tw.compile(graph, target="e150", grid="2x2", **{option: "host"})
    assert model.plan.microbatch == 16  # Of 32 MiB each, in a window of 896 MiB.
    assert not model.netlist.check()


@pytest.mark.parametrize("board", ["e300", "n300", *EXAMPLE_BOARDS], ids=str)
def test_an_input_that_no_output_needs_runs_on_several_chips(board):
    graph, x = tw.Builder(), noise(9, 4, 8)
    graph.input("unused", (4, 8))
    graph.output("y", tw.ops.relu(graph.input("x", (4, 8))))
    model = tw.compile(graph, target=board, microbatch=2)
    assert model.plan.copies > 1
    np.testing.assert_array_equal(model.run({"x": x, "unused": x}, exact=True)["y"], x.clip(0))


def test_the_command_takes_the_memories_too(encoder_path, tmp_path):
    flags = [
        "--target",
        "n150",
        "--shape",
        "input_ids=1x40",
        "--microbatch",
        "1",
        "-o",
        tmp_path / "out",
    ]
    command("compile", encoder_path, *flags, "--input-memory", "Host", "--output-memory", "dram")
    queues = tw.Netlist.load(tmp_path / "out").queues
    assert (queues["input_ids"].memory, queues["last_hidden_state"].memory) == ("host", "dram")
    refusal = command("compile", encoder_path, *flags, "--input-memory", "l1", expect=2)
    assert "the input memory must be dram or host, not 'l1'" in refusal.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--target", "n300", "--chips", "3"], "3 chips were asked for, and n300 has 2"),
        (["--target", "n150", "--harvested-rows", "3,6"], "cannot harvest row 6"),
        (["--target", "e150", "--harvested-rows", "0x1"], "cannot harvest row 0"),
        (["--target", "e75", "--grid", "10x12"], "10x12 does not fit the 8x12 workers"),
    ],
)
def test_an_impossible_request_is_named(flags, words):
    assert words in command("targets", *flags, expect=2).stderr


def test_the_parts_of_an_estimate_add_up():
    netlist = ROOT / "tests" / "fuzz" / "seeds" / "netlist" / "small.yaml"
    for epoch in command_json("estimate", netlist, "--ops")["epochs"]:
        overhead = epoch["switch"] + epoch["prologue"] + epoch["fill"]
        assert epoch["cycles"] == overhead + epoch["input_count"] * epoch["period"]
        assert all(0 < op["kernel"] <= op["pace"] <= epoch["period"] for op in epoch["ops"])
    assert "product" in command("estimate", netlist, "--ops").stdout


def test_a_fit_to_ones_own_measurements_becomes_a_target(tmp_path):
    table, fitted = tmp_path / "mesures d'été.csv", tmp_path / "mine.yaml"
    rows = [
        f"wormhole_b0;exp;Float16_b;Float16_b;HiFi3;{m};1;1;{u};{50 + 3000 * m * u}"
        for m in range(1, 9)
        for u in (1, 2, 4, 8)
    ]
    header = "arch;op;in_df;out_df;fidelity;mblock_r;mblock_c;ublock_r;ublock_c;cycles"
    table.write_text("\r\n".join([header, *rows]), encoding="utf-8-sig")

    assert command_json("calibrate", table)["mean_error"] > 0.3
    assert "-o FILE" in command("calibrate", table, "--fit", expect=2).stderr
    result = command_json("calibrate", table, "--fit", "-o", fitted)
    assert result["rows"] == len(rows)
    assert result["held_out"]["mean_error"] < 0.01
    fitted.write_text("base: n150\n" + fitted.read_text())
    assert command_json("calibrate", table, "--target", fitted)["p95_error"] < 0.01


def test_the_fit_beats_the_vendors_model_on_silicon(vendor_dir):
    table = vendor_dir / "silicon_kernels.csv"
    fitted = command_json("calibrate", table)
    vendor = command_json("calibrate", table, "--kernels", "vendor")
    assert fitted["mean_error"] <= 0.03 < vendor["mean_error"]
    assert fitted["p95_error"] <= 0.12 < vendor["p95_error"]


def test_a_larger_overlay_is_announced_and_its_room_in_dram_is_kept(arch, encoder_path, tmp_path):
    def lowest_address(model):
        queues = model.netlist.queues.values()
        addresses = [address for queue in queues for _, address in queue.allocations]
        return min(filter(None, addresses))

    target = tmp_path / "small_overlay.yaml"
    target.write_text(f"base: {arch}\ncore: {{overlay_bytes: 4096}}\n")
    options = {"shapes": SHAPES, "microbatch": 2}
    with pytest.warns(tw.RuleWarning, match="TT_BACKEND_OVERLAY_MAX_EXTRA_BLOB_SIZE=") as caught:
        model = tw.compile(encoder_path, target=target, **options)
    model.save(tmp_path / "out")
    extra = int(str(caught[0].message).rpartition("=")[2])
    assert max(op.overlay_size for op in model.netlist.ops.values()) == 4096 + extra
    # The runtime keeps 32 epochs' programs of at least 12 cores in each channel.
    usual = lowest_address(tw.compile(encoder_path, target=arch, **options))
    assert lowest_address(model) >= usual + 32 * 12 * extra
