"""What a Buda runtime can run: that `compile` keeps to it, and that `check` tells of the rest."""

import json

import numpy as np
import onnx
import pytest
import yaml
from helpers import ROOT, command, command_json, make_model, noise, onnxruntime_outputs
from onnx.helper import make_node

import tilewright as tw

SMALL = ROOT / "tests" / "fuzz" / "seeds" / "netlist" / "small.yaml"
OVERLAY = "TT_BACKEND_OVERLAY_MAX_EXTRA_BLOB_SIZE"
WINDOW = range(0x3000_0000, 0x4000_0000)


class Folder:
    """A compiled model, which `check` must find legal."""

    def __init__(self, tmp_path, model, *flags):
        self.model, self.path = model, tmp_path / "out"
        onnx.save(model, tmp_path / "model.onnx")
        self.messages = command("compile", tmp_path / "model.onnx", "-o", self.path, *flags).stderr
        self.text = (self.path / "netlist.yaml").read_text()
        self.netlist = yaml.safe_load(self.text)
        self.plan = json.loads((self.path / "plan.json").read_text())
        self.verdict = command_json("check", self.path)
        assert self.verdict["files"][0]["buda_runtime"] == self.plan["buda_runtime"]

    def ops(self, kind):
        parts = [part for graph in self.netlist["graphs"].values() for part in graph.values()]
        return [op for op in parts if isinstance(op, dict) and op["type"] == kind]

    def expect_right_values(self, **samples):
        """Each array has a leading axis of samples."""
        outputs = tw.load(self.path).run(samples, exact=True)
        for index in range(len(next(iter(samples.values())))):
            sample = {name: array[index] for name, array in samples.items()}
            for name, expected in onnxruntime_outputs(self.model, sample).items():
                np.testing.assert_allclose(outputs[name][index], expected, rtol=1e-4, atol=1e-4)


def rules(findings):
    return [finding["rule"] for finding in findings]


def check_text(tmp_path, text, *flags, expect=0):
    (tmp_path / "edited.yaml").write_text(text)
    return command_json("check", tmp_path / "edited.yaml", *flags, expect=expect)


def residual_chain(layers, rows=64, width=64):
    """Every layer also reads the first, so one queue has readers in many epochs."""
    nodes, weights = [make_node("Tanh", ["x"], ["h0"], name="first")], {}
    for index in range(layers):
        weights[f"w{index}"] = noise(width, width, seed=index) / width**0.5
        result = "y" if index == layers - 1 else f"h{index + 1}"
        nodes += [
            make_node("MatMul", [f"h{index}", f"w{index}"], [f"p{index}"], name=f"layer{index}"),
            make_node("Add", [f"p{index}", "h0"], [result], name=f"sum{index}"),
        ]
    return make_model(nodes, {"x": (rows, width)}, weights)


def lookup(shape):
    ids = np.random.default_rng(0).integers(0, 100, (3, *shape))
    nodes = [make_node("Gather", ["table", "ids"], ["y"], name="look")]
    return make_model(nodes, {"ids": ids[0]}, {"table": noise(100, 32)}), ids


@pytest.mark.parametrize("board", ["e150", "n150", "n300"])
def test_queues_are_static_and_stay_right_as_their_pointers_wrap(board, tmp_path):
    overrides = tmp_path / "pins.yaml"
    overrides.write_text("buffers: [{from: first, to: layer0, kind: queue}]")
    flags = ["--target", board, "--grid", "2x2", "--microbatch", 2, "--overrides", overrides]
    folder = Folder(tmp_path, residual_chain(6), *flags)
    assert len(folder.plan["epochs"]) > 2 and "allocate_queue" not in folder.text
    assert folder.verdict["warnings"] == [] and "warning" not in folder.messages
    expected = {"optimization_level": 4, "environment": {}, "queued_microbatches": 2}
    assert folder.plan["buda_runtime"] == expected
    folder.expect_right_values(x=noise(20, 64, 64))


def test_queues_that_only_fit_by_sharing_dram_name_their_level(tmp_path):
    target = tmp_path / "small_dram.yaml"
    dram = "channel_bytes: 0x40000, reserved_bytes: 0, reserved_bytes_per_worker: 0"
    target.write_text(f"base: e150\ndram: {{{dram}}}")
    flags = ["--target", target, "--grid", "1x1", "--microbatch", 16]
    folder = Folder(tmp_path, residual_chain(10), *flags)
    assert "allocate_queue" in folder.text
    assert "warning[optimization-level]" in folder.messages and "level 3" in folder.messages
    assert rules(folder.verdict["warnings"]) == ["optimization-level"]
    assert folder.plan["buda_runtime"]["optimization_level"] == 3
    assert "with optimization level 3 or lower" in command("check", folder.path).stdout
    folder.expect_right_values(x=noise(33, 64, 64))
    once = folder.text.replace("loop: $p_loop_count", "loop: 1")
    assert check_text(tmp_path, once, "--target", target)["warnings"] == []


def test_a_loop_of_more_epochs_than_a_runtime_holds_names_its_level(tmp_path):
    folder = Folder(tmp_path, residual_chain(17), "--target", "n150", "--grid", "1x1")
    assert len(folder.plan["epochs"]) > 32 and "allocate_queue" not in folder.text
    assert "optimization-level" in rules(folder.verdict["notes"])
    assert folder.plan["buda_runtime"]["optimization_level"] == 3


def test_a_larger_overlay_is_avoided_where_that_costs_little(tmp_path):
    model = residual_chain(2, rows=256, width=256)
    flags = ["--microbatch", 8, "--approximate"]
    roomy = Folder(tmp_path, model, "--target", "n150", *flags)
    target = tmp_path / "small_overlay.yaml"
    target.write_text("base: n150\ncore: {overlay_bytes: 4096}")
    tight = Folder(tmp_path, model, "--target", target, *flags)
    assert "without larger overlays" in tight.messages and "overlay_size" not in tight.text
    assert tight.verdict["warnings"] == [] and tight.plan["buda_runtime"]["environment"] == {}
    assert tight.plan["samples_per_second"] > 0.98 * roomy.plan["samples_per_second"]
    tight.expect_right_values(x=noise(1, 256, 256))


def test_an_overlay_that_cannot_be_avoided_is_recorded_and_repeated(tmp_path):
    target = tmp_path / "tiny_overlay.yaml"
    target.write_text("base: n150\ncore: {overlay_bytes: 256}")
    folder = Folder(tmp_path, residual_chain(1), "--target", target)
    extra = max(op.overlay_size for op in tw.Netlist.load(folder.path).ops.values()) - 256
    assert folder.plan["buda_runtime"]["environment"] == {OVERLAY: str(extra)}
    assert rules(folder.verdict["warnings"]) == ["larger-overlay"]
    assert f"{OVERLAY}={extra}" in folder.messages
    assert f"{OVERLAY}={extra}" in command("check", folder.path).stdout


@pytest.mark.parametrize(
    ("shape", "flags", "pieces"),
    [
        ((1, 2100), ["--grid", "2x2"], 2),
        ((64, 128), [], 1),
        ((1, 351 * 32), ["--grid", "1x1"], 12),
    ],
)
def test_no_core_takes_more_indices_than_the_host_can_push(shape, flags, pieces, arch, tmp_path):
    model, ids = lookup(shape)
    folder = Folder(tmp_path, model, "--target", arch, "--microbatch", 2, *flags)
    counts = [op["attributes"]["num_indices"] for op in folder.ops("embedding")]
    assert len(counts) == pieces and max(counts) <= 1024
    folder.expect_right_values(ids=ids)


def test_too_many_indices_on_a_core_are_refused(tmp_path):
    onnx.save(lookup((1, 2048))[0], tmp_path / "model.onnx")
    (tmp_path / "pins.yaml").write_text("ops: {look: {grid: [1, 1]}}")
    flags = ["--target", "n150", "--overrides", tmp_path / "pins.yaml", "-o", tmp_path / "out"]
    assert "[index-push]" in command("compile", tmp_path / "model.onnx", *flags, expect=1).stderr

    text = (ROOT / "tests" / "backends" / "buda" / "measured" / "embedding.yaml").read_text()
    for old, new in [
        ("mblock: [1, 1], ublock: [1, 1]", "mblock: [1, 2], ublock: [1, 1]"),
        ("mblock: [1, 4]", "mblock: [33, 4]"),
        ("mblock: [2, 4]", "mblock: [66, 4]"),
        ("num_indices: 32", "num_indices: 1056"),
    ]:
        text = text.replace(old, new)
    verdict = check_text(tmp_path, text.partition("measured:")[0], expect=1)
    assert "index-push" in rules(verdict["problems"])


@pytest.mark.parametrize("shape", [(96, 1024), (160, 1024), (128, 1024)])
def test_a_fused_maximum_gets_no_broadcast_that_it_would_misread(shape, arch, tmp_path):
    nodes = [make_node("Mul", ["x", "three"], ["t"]), make_node("Max", ["t", "vector"], ["y"])]
    constants = {"three": np.float32(3), "vector": noise(shape[1])}
    model = make_model(nodes, {"x": shape}, constants)
    (tmp_path / "pins.yaml").write_text("ops: {y: {grid: [2, 2], streaming: none, ublock: [1, 8]}}")
    pins = ["--overrides", tmp_path / "pins.yaml"] if shape == (128, 1024) else []
    folder = Folder(tmp_path, model, "--target", arch, "--grid", "2x2", *pins)
    (fused,) = folder.ops("fused_op")
    if shape == (128, 1024):  # Here the backend finds the right tiles, so the vector stays held.
        assert max(fused["attributes"]["kernel_broadcast"].values()) > 1
    folder.expect_right_values(x=noise(1, *shape))


def test_a_long_chain_becomes_several_kernels(tmp_path):
    names = ["x", *(f"t{index}" for index in range(69)), "y"]
    kinds = ["Sin", "Cos"] * 35
    nodes = [make_node(kind, [a], [b]) for kind, a, b in zip(kinds, names, names[1:], strict=False)]
    folder = Folder(tmp_path, make_model(nodes, {"x": (64, 64)}), "--target", "n150")
    lengths = [len(fused["schedules"][0]) for fused in folder.netlist["fused_ops"].values()]
    assert max(lengths) == 25
    folder.expect_right_values(x=noise(1, 64, 64))


def test_the_largest_microbatch_keeps_its_pointers_within_16_bits(tmp_path):
    model = make_model([make_node("Exp", ["x"], ["y"])], {"x": (1, 8)})
    folder = Folder(tmp_path, model, "--target", "n150", "--microbatch", 32768)
    assert {queue["entries"] for queue in folder.netlist["queues"].values()} == {32768}
    assert folder.plan["buda_runtime"]["queued_microbatches"] == 1
    folder.expect_right_values(x=noise(3, 1, 8))


def test_outputs_keep_out_of_the_top_of_the_last_host_channel(tmp_path):
    def compile_outputs(count, **options):
        names = [f"y{index}" for index in range(count)]
        nodes = [make_node("LeakyRelu", ["x"], [y], alpha=i / 8) for i, y in enumerate(names, 1)]
        onnx.save(make_model(nodes, {"x": (256, 256)}, outputs=names), tmp_path / "model.onnx")
        flags = ["--target", "n150", "--microbatch", 3100, "--output-memory", "host"]
        return command(
            "compile", tmp_path / "model.onnx", *flags, "-o", tmp_path / "out", **options
        )

    # Each takes 388 MiB in one piece. The channels have 896, 1024, 1024 and 768.
    compile_outputs(7)
    assert "has 3712 MiB" in compile_outputs(8, expect=1).stderr


def test_an_input_lies_where_the_host_writes_directly_unless_that_slows_the_chip(arch, tmp_path):
    light = Folder(tmp_path, residual_chain(20, width=512), "--target", arch, "--grid", "2x2")
    assert all(ch == 0 and at in WINDOW for ch, at in light.netlist["queues"]["x"]["dram"])
    assert "indirect-push" not in rules(light.verdict["notes"])

    # It is read three times, so its channel is slower than the host's one push.
    kinds = ["ReduceMax", "ReduceMin", "ReduceMean"]
    nodes = [make_node(kind, ["x"], [kind], axes=[1]) for kind in kinds]
    nodes.append(make_node("Sum", kinds, ["y"]))
    heavy = Folder(tmp_path, make_model(nodes, {"x": (1024, 1024)}, opset=13), "--target", arch)
    assert len({channel for channel, _ in heavy.netlist["queues"]["x"]["dram"]}) > 1
    assert rules(heavy.verdict["notes"]) == ["indirect-push"]


def test_no_buffer_of_a_queue_holds_only_padding(tmp_path):
    # Five rows of tiles on three cores leave the last with one row and one of padding.
    pins = tmp_path / "pins.yaml"
    pins.write_text(
        "ops: {first: {grid: [3, 1], ublock: [1, 1], streaming: none}}\nepoch_breaks: [second]"
    )
    nodes = [
        make_node("Tanh", ["x"], ["t"], name="first"),
        make_node("Sin", ["t"], ["y"], name="second"),
    ]
    flags = ["--target", "n150", "--grid", "3x3", "--microbatch", 1, "--overrides", pins]
    folder = Folder(tmp_path, make_model(nodes, {"x": (64, 160, 32)}), *flags)
    assert "unpad" in folder.text
    folder.expect_right_values(x=noise(1, 64, 160, 32))


def test_a_queue_that_the_host_must_serve_during_a_run_is_noted(tmp_path):
    text = SMALL.read_text()
    assert "shallow-queue" not in rules(check_text(tmp_path, text)["notes"])
    old = "out: {input: copy, type: queue, entries: "
    verdict = check_text(tmp_path, text.replace(old + "2", old + "1"))
    assert [n["subject"] for n in verdict["notes"] if n["rule"] == "shallow-queue"] == ["out"]
    assert verdict["files"][0]["buda_runtime"]["queued_microbatches"] == 0
