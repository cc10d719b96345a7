"""What `compile` says of where the time goes, and `advise`, whose advice the tests follow."""

import json
import shlex
import shutil

import numpy as np
import onnx
import pytest
from decoders import small_model, tokens
from helpers import ROOT, command, command_json, make_model, noise, relative_error
from onnx.helper import make_node

import tilewright as tw

SMALL = ["--target", "n150", "--grid", "4x4", "--microbatch", "8"]


def layers_of_softmax(path):
    """Two like layers, in which a wide softmax outweighs a thin product."""
    nodes, constants, value = [], {}, "x"
    for layer in range(2):
        constants |= {f"up{layer}": noise(32, 256, seed=layer) / 6, f"down{layer}": noise(256, 32)}
        result = "y" if layer else "middle"
        nodes += [
            make_node("MatMul", [value, f"up{layer}"], [f"a{layer}"], f"/layer.{layer}/up/MatMul"),
            make_node("Softmax", [f"a{layer}"], [f"b{layer}"], f"/layer.{layer}/gate/Softmax"),
            make_node("MatMul", [f"b{layer}", f"down{layer}"], [result], f"/layer.{layer}/down/M"),
        ]
        value = result
    onnx.save(make_model(nodes, {"x": ["rows", 32]}, constants), path)
    return path


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A folder with the model and its inputs, and `out`; and what `compile` printed."""
    folder = tmp_path_factory.mktemp("advice")
    layers_of_softmax(folder / "gates.onnx")
    np.savez(folder / "in.npz", x=noise(2, 128, 32))
    arguments = ["gates.onnx", "--shape", "rows=128", *SMALL, "-o", "out"]
    return folder, command("compile", *arguments, cwd=folder).stdout


@pytest.fixture
def out(compiled, tmp_path):
    return shutil.copytree(compiled[0] / "out", tmp_path / "out")


def plan_of(folder):
    return json.loads((folder / "plan.json").read_text())


def test_compile_ends_on_where_the_time_goes_in_the_models_terms(compiled):
    folder, printed = compiled
    plan = plan_of(folder / "out")
    profile = plan["profile"]
    assert printed.startswith("gates.onnx on n150")
    assert profile["kinds"][0]["name"] == "softmax" and profile["kinds"][0]["mostly"] == "exp"
    assert profile["modules"][0]["name"] == "/layer.*/gate"
    assert "/layer.*/gate/Softmax" in profile["findings"][0] and profile["findings"][0] in printed
    for parts in ("kinds", "modules", "like_epochs"):
        assert sum(part["share"] for part in profile[parts]) == pytest.approx(1)
    assert sum(profile["dram_bytes_by_channel"]) == plan["dram_bytes"]
    cycles = max(plan["cycles_per_sample"], plan["simulated_cycles_per_sample"])
    assert f"{cycles / plan['lower_bound_cycles']:.2f} times the bound" in printed
    assert sum(file.stat().st_size for file in (folder / "out").glob("source*")) < 1000


def test_like_epochs_count_together():
    graph = tw.Builder()
    value = graph.input("x", (128, 256))
    for layer in range(2):
        value = tw.ops.exp(value).named(f"/layer.{layer}/Exp")
    graph.output("y", tw.ops.sqrt(value).named("/head/Sqrt"))
    breaks = {"epoch_breaks": ["/layer.1/Exp", "/head/Sqrt"]}
    groups = tw.compile(graph, grid=(2, 2), overrides=breaks).plan.profile.like_epochs
    assert {group.heaviest: sorted(group.epochs) for group in groups} == {
        "/layer.*/Exp": [0, 1],
        "/head/Sqrt": [2],
    }


def test_tensors_are_named_with_their_size_traffic_and_padding():
    graph = tw.Builder()
    graph.output("y", (graph.input("x", (1, 8)) @ noise(8, 32768)).named("wide"))
    profile = tw.compile(graph, microbatch=1, output_memory="dram").plan.profile
    tensors = {tensor.name: tensor for tensor in profile.tensors}
    weight = tensors["weights of wide"]
    # 1,024 tiles of 2,080 bytes, of whose 32 rows 8 are in use.
    assert (weight.bytes, weight.traffic_bytes, weight.padding) == (1024 * 2080, 1024 * 2080, 0.75)
    assert tensors["result of wide"].padding == 31 / 32
    assert tensors["input x"].padding == 1 - 8 / 1024
    assert profile.dram_traffic_bytes == sum(tensor.traffic_bytes for tensor in profile.tensors)


def test_time_spent_on_padded_weights_is_a_finding():
    graph = tw.Builder()
    graph.output("y", (graph.input("x", (1024, 1024)) @ noise(1024, 2)).named("thin"))
    findings = tw.compile(graph, grid=(1, 2)).plan.findings
    assert any("zeros that pad weights" in text and "thin" in text for text in findings)


def test_copies_on_two_chips_have_the_tensors_of_one(compiled):
    one, two = (
        tw.compile(compiled[0] / "gates.onnx", shapes={"rows": 128}, target="n300", chips=chips)
        for chips in (1, 2)
    )
    assert two.plan.copies == 2
    assert [t.to_dict() for t in two.plan.profile.tensors] == [
        t.to_dict() for t in one.plan.profile.tensors
    ]
    assert {m.name for m in two.plan.profile.modules} == {m.name for m in one.plan.profile.modules}


def test_following_any_advice_gives_its_gain_and_its_error(compiled, out, tmp_path):
    folder = compiled[0]
    advice = command_json("advise", out, "--inputs", folder / "in.npz", "--target", "n300")
    assert advice["baseline"]["rate"] == plan_of(out)["samples_per_second"]
    assert not any("another netlist" in note for note in advice["notes"])
    flags = [change["flags"] for change in advice["changes"]]
    assert {"--approximate", "--microbatch 64", "--target n300"} <= set(flags)

    x = np.load(folder / "in.npz")["x"]
    for change in advice["changes"]:
        asked = {} if "target" in change["options"] else {"grid": (4, 4)}
        options = {"microbatch": 8, **asked, **change["options"]}
        model = tw.compile(folder / "gates.onnx", shapes={"rows": 128}, **options)
        assert model.plan.samples_per_second == change["rate"]
        assert change["gain"] == pytest.approx(change["rate"] / advice["baseline"]["rate"])
        assert change["gain"] > 1
        rounded, exact = (model.run({"x": x}, exact=e, verify=False)["y"] for e in (False, True))
        assert change["error"] == pytest.approx(relative_error(rounded, exact), rel=1e-3)

    assert flags[0] in (out / "report.html").read_text()
    again = ["compile", folder / "gates.onnx", "--shape", "rows=128", "--target", "n150"]
    command(*again, *shlex.split(flags[0]), "-o", out)
    assert not (out / "advice.json").exists()


def test_advise_finds_a_model_that_has_moved_only_when_told(compiled, tmp_path):
    model = shutil.copy(compiled[0] / "gates.onnx", tmp_path)
    out = tmp_path / "out"
    command("compile", model, "--shape", "rows=128", *SMALL, "-o", out)
    moved = shutil.move(model, tmp_path / "moved.onnx")

    advice = command_json("advise", out)
    assert advice["rebalanced"] and "is no longer there" in advice["notes"][0]
    assert advice["baseline"]["rate"] >= plan_of(out)["samples_per_second"]
    for change in advice["changes"][:2]:
        followed = tw.Netlist.load(out).rebalance(**change["options"])
        assert followed.plan.samples_per_second == change["rate"]
    assert "--approximate" in command("advise", out, "--model", moved).stdout


def test_wrong_calls_are_refused_and_leave_the_folder_as_it_was(compiled, out, tmp_path):
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    np.savez(tmp_path / "other.npz", z=noise(3))
    other = ["--model", compiled[0] / "gates.onnx", "--shape", "rows=32"]
    for arguments, message in (
        ([out / "netlist.yaml"], "no folder that compile or rebalance wrote"),
        ([out, "--inputs", tmp_path / "other.npz"], "x"),
        ([out, *other], "inputs and outputs are not those of"),
        ([out, "--model", tmp_path / "absent.onnx"], "absent.onnx"),
        ([out, "--target", "n151"], "n151"),
        ([out, "--grid", "2x2"], "--target"),
    ):
        assert message in command("advise", *arguments, expect=2).stderr
    assert {file.name: file.read_bytes() for file in out.iterdir()} == before
    (out / "source.json").write_text("[]")
    assert "source.json" in command("advise", out, expect=2).stderr


def test_a_folder_of_the_first_release_gets_what_rebalancing_can_give(tmp_path):
    out = shutil.copytree(ROOT / "tests/python/folders/version_1", tmp_path / "out")
    advice = command_json("advise", out)
    assert advice["rebalanced"] and "--model" in advice["notes"][0]
    assert advice["changes"][0]["gain"] > 1
    assert advice["changes"][0]["flags"] in (out / "report.html").read_text()


def test_a_model_from_memory_is_advised_from_its_source_and_saves_the_advice(tmp_path):
    graph = tw.Builder()
    graph.output("y", tw.ops.gelu(graph.input("x", (128, 256))))
    model = tw.compile(graph, grid=(2, 2))
    assert model.advise().rebalanced
    advice = model.advise({"x": noise(128, 256)}, source=graph)
    (quick,) = (change for change in advice.changes if change.flags == "--approximate")
    assert quick.error > advice.baseline.error > 0
    assert tw.compile(graph, grid=(2, 2), **quick.options).plan.samples_per_second == quick.rate
    model.save(tmp_path / "out")
    assert "--approximate" in (tmp_path / "out/report.html").read_text()


def test_a_decoder_is_profiled_and_advised_by_its_step(tmp_path):
    source = small_model(num_hidden_layers=1)
    decoder = tw.compile_decoder(source, context=32)
    profile, steps = decoder.plan.profile, decoder.plan.programs.decode.epochs
    assert sorted(e for group in profile.like_epochs for e in group.epochs) == list(range(steps))
    assert "one input at a time" in profile.findings[0]
    with pytest.raises(tw.BadInput, match="source="):
        decoder.advise()
    advice = decoder.advise({"input_ids": tokens(1, 3)}, source=source, target="n150")
    assert advice.unit == "tokens" and 0 < advice.baseline.error < 0.1
    assert advice.baseline.rate == pytest.approx(decoder.tokens_per_second)
    best = advice.changes[0]
    assert best.flags == "--batch 8"
    followed = tw.compile_decoder(source, context=32, **best.options)
    assert followed.tokens_per_second == pytest.approx(best.rate)


def test_the_command_takes_formats_by_their_names_in_pytorch_and_ttnn(compiled, tmp_path):
    arguments = [
        "compile",
        compiled[0] / "gates.onnx",
        "--shape",
        "rows=32",
        *SMALL,
        "-o",
        tmp_path,
    ]
    command(*arguments, "--format", "BFloat16", "--weight-format", "bfloat8_b")
    queues = tw.Netlist.load(tmp_path).queues
    assert queues["x"].format == "Float16_b"
    assert queues["_layer.0_up_MatMul.weight"].format == "Bfp8_b"
    assert "bfloat16" in command(*arguments, "--format", "bfloat17", expect=2).stderr
