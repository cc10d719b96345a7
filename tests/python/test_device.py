"""Real kernels, on simulators of the chips. The exact run is the judge."""

import math
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import decoders
import device_cases
import numpy as np
import pytest
from device_cases import CASES, compiled
from helpers import ARCHS, ROOT, TTSIM_VARIABLES, command, command_json, noise, relative_error

import tilewright as tw
from tilewright import ops

pytestmark = pytest.mark.skipif("wormhole_b0" not in ARCHS, reason="Metalium has no Grayskull")


def error_on(device, python, model, inputs):
    found = model.to_device(device, python=python).run(inputs, verify=False)["y"]
    return relative_error(found, model.run(inputs, exact=True)["y"])


def children_left(folder):
    """The processes that still work in a temporary folder under `folder`."""
    links = subprocess.run("readlink /proc/[0-9]*/cwd", shell=True, capture_output=True, text=True)
    return [line for line in links.stdout.splitlines() if line.startswith(str(folder))]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_each_kernel_on_wolfpine(case, board, python):
    assert error_on("wolfpine", python, *compiled(case, board)) < 0.02


def test_the_cases_use_every_kernel_and_several_epochs(tmp_path):
    kernels = set()
    for case in CASES:
        compiled(case, "n150")[0].save(tmp_path / "out")
        kernels |= {path.name for path in (tmp_path / "out").glob("*.cpp")}
    assert kernels == {path.name for path in ROOT.glob("backends/metalium/kernels/*.cpp")}
    buffering = compiled(device_cases.buffers, "n150")[0].plan.buffering
    assert {"nop", "queue"} <= {buffer.kind for buffer in buffering}
    assert len(compiled(device_cases.fork_join, "n150")[0].netlist.epochs) > 1


@pytest.mark.parametrize(
    ("format", "fidelity", "tolerance"),
    [
        ("Float16_b", "LoFi", 0.08),
        ("Float16_b", "HiFi2", 0.04),
        ("Float32", "HiFi4", 0.003),
        ("Bfp8_b", "HiFi3", 0.03),
        ("Bfp4_b", "HiFi3", 0.4),
    ],
)
def test_each_format_and_fidelity_on_ttsim(format, fidelity, tolerance, board, python, ttsim):
    model, inputs = compiled(device_cases.matmul, board, format=format, fidelity=fidelity)
    assert error_on(ttsim, python, model, inputs) < tolerance


def test_more_samples_than_a_microbatch_take_several_passes(python):
    model, inputs = compiled(device_cases.splice, "n150", samples=3, microbatch=2)
    assert error_on("wolfpine", python, model, inputs) < 0.01


def test_state_stays_on_the_device_between_calls(python, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    graph = tw.Builder()
    x, h = graph.input("x", (3, 40)), graph.input("h", (3, 40))
    graph.output("h_out", h + x)
    graph.output("y", h - x)
    model = tw.compile(graph, state={"h": "h_out"}, runtime="metalium", grid=(1, 2))
    xs = noise(4, 3, 40)
    expected = np.cumsum(xs, 0) - 2 * xs
    device = model.to_device("wolfpine", python=python)
    found = [device(xs[0])["y"], *device.run({"x": xs[1:3]}, verify=False)["y"], device(xs[3])["y"]]
    assert relative_error(np.stack(found), expected) < 0.02
    device.reset()
    assert relative_error(device(xs[0])["y"], expected[0]) < 0.02
    assert children_left(tmp_path)
    device.close()
    assert not children_left(tmp_path) and not any(tmp_path.iterdir())


def test_a_decoder_generates_on_ttsim_with_its_cache_there(board, python, ttsim):
    model = decoders.small_model(hidden_size=64, num_attention_heads=2, num_key_value_heads=1)
    decoder = tw.compile_decoder(model, target=board, runtime="metalium", batch=2, context=64)
    device = decoder.to_device(ttsim, python=python)
    # Decoding passes from the first block of the cache into the second.
    ids = decoders.greedy(model, decoders.tokens(2, 30), 6)
    assert device.generate(ids[:, :30], 6).tolist() == ids.tolist()
    found = device.log_probabilities(ids, start=34)
    assert (found - model(ids).logits.log_softmax(-1)[:, 33:]).abs().mean() < 0.03
    assert (found - decoder.log_probabilities(ids, start=34)).abs().mean() < 0.01


def test_the_functions_are_accurate_to_bfloat16(python):
    def rounded(values):
        return (np.float32(values).view(np.uint32) & 0xFFFF0000).view(np.float32).reshape(32, 32)

    either = rounded(np.linspace(-4, 4, 1024))
    wide = rounded(np.linspace(-80, 80, 1024))
    positive = rounded(np.geomspace(1e-30, 1e30, 1024))
    erfc = np.vectorize(math.erfc)
    functions = {
        "exp": (wide, np.exp),
        "log": (positive, np.log),
        "sqrt": (positive, np.sqrt),
        "reciprocal": (-positive, np.reciprocal),
        "sigmoid": (wide, lambda x: 1 / (1 + np.exp(-x))),
        "tanh": (either, np.tanh),
        "sin": (wide, np.sin),
        "cos": (wide, np.cos),
        "gelu": (either, lambda x: x * erfc(-x / math.sqrt(2)) / 2),
    }
    graph = tw.Builder()
    for name in functions:
        graph.output(f"{name}_y", getattr(ops, name)(graph.input(name, (32, 32))))
    model = tw.compile(graph, runtime="metalium", grid=(1, 3))
    found = model.to_device("wolfpine", python=python).run({k: v[0] for k, v in functions.items()})
    for name, (x, function) in functions.items():
        # Half of bfloat16's last place is 2^-8 at the most.
        np.testing.assert_allclose(
            found[f"{name}_y"], function(x.astype(float)), 2**-8 * 1.1, err_msg=name
        )


@pytest.mark.parametrize("simulator", ["wolfpine", "ttsim"])
def test_a_fork_join_hangs_where_predicted_and_runs_with_the_cure(simulator, python, tmp_path):
    device = "wolfpine" if simulator == "wolfpine" else os.environ.get(TTSIM_VARIABLES["n150"])
    if not device:
        pytest.skip(f"{TTSIM_VARIABLES['n150']} does not name a libttsim.so")
    text = (ROOT / "examples" / "fork_join.yaml").read_text()
    text = text.replace("64", "20").replace("input_count: 8", "input_count: 1")
    netlist, x = tmp_path / "netlist.yaml", noise(1, 20, 32, 32)
    np.savez(tmp_path / "in.npz", x=x)
    (tmp_path / "scratch").mkdir()

    def run(tiles, timeout, expect):
        netlist.write_text(text.replace("[0, 0]}\n", f"[{tiles}, 0]}}\n"))
        verdict = command_json("simulate", netlist, "--runtime", "metalium", expect=expect)
        flags = ["--runtime", "metalium", "--device", device, "--device-python", python]
        files = ["--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz"]
        environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
        result = command(
            "run", netlist, *files, *flags, "--timeout", timeout, expect=expect, env=environment
        )
        assert not children_left(tmp_path / "scratch") and not any((tmp_path / "scratch").iterdir())
        return verdict, result

    netlist.write_text(text)
    (cure,) = command_json("simulate", netlist, "--runtime", "metalium", expect=1)["cures"]
    tiles = cure["input_buf_min_size_tiles"]
    started = os.times().elapsed
    run(tiles, 250, expect=0)
    assert relative_error(np.load(tmp_path / "out.npz")["y"], x - x.max(1, keepdims=True)) < 0.01
    # One tile less, with longer than the cured run took, though that compiled the kernels too.
    verdict, result = run(tiles - 1, math.ceil(os.times().elapsed - started) + 10, expect=1)
    assert verdict["deadlock"]
    assert "device-timeout" in result.stderr and "running epoch main" in result.stderr


def test_what_is_missing_is_named(tmp_path):
    model, inputs = compiled(device_cases.splice, "n150")
    for device, python, words in [
        ("wolfpine", sys.executable, "has no ttnn"),
        ("wolfpine", tmp_path / "python", "cannot be run"),
        (tmp_path / "libttsim.so", sys.executable, "there is no file"),
    ]:
        with pytest.raises(tw.BadInput, match=words):
            model.to_device(device, python=python).run(inputs)
    with pytest.raises(tw.Refusal, match="--runtime metalium"):
        compiled(device_cases.splice, "n150", runtime="buda")[0].to_device().run(inputs)


def test_a_format_that_wolfpine_lacks_is_named(python):
    model, inputs = compiled(device_cases.matmul, "n150", weight_format="Bfp8_b")
    with pytest.raises(tw.Refusal, match="no block floats, and product uses Bfp8_b"):
        model.to_device("wolfpine", python=python).run(inputs)


def test_a_simulator_that_does_not_load_is_named(python, tmp_path):
    (tmp_path / "libttsim.so").write_text("no library")
    model, inputs = compiled(device_cases.splice, "n150")
    with pytest.raises(tw.Refusal, match="while opening the device"):
        model.to_device(tmp_path / "libttsim.so", python=python).run(inputs)


@pytest.mark.parametrize(
    ("target", "grid"), [("n150", [8, 8]), ("n300", [7, 8]), ("p100", [10, 11]), ("p150", [10, 11])]
)
def test_a_folder_remembers_its_runtime_for_every_command(target, grid, encoder_path, tmp_path):
    runtime = [] if target.startswith("p") else ["--runtime", "metalium"]
    out = tmp_path / "out"
    plan = command_json(
        "compile",
        encoder_path,
        "--shape",
        "input_ids=1x40",
        "--target",
        target,
        *runtime,
        "-o",
        out,
    )
    assert (plan["target"]["runtime"], plan["target"]["grid"], plan["target"]["chips"]) == (
        "metalium",
        grid,
        1,
    )
    assert "metalium_runtime" in command_json("check", out)["files"][0]
    assert command_json("estimate", out)["cycles_per_sample"] == plan["cycles_per_sample"]
    assert command_json("simulate", out)["deadlock"] is None
    command("report", out, "-o", tmp_path / "page.html")
    assert (
        command_json("rebalance", out, "-o", tmp_path / "again")["target"]["runtime"] == "metalium"
    )
    tw.load(out).save(tmp_path / "copy")
    assert {path.name for path in Path(tmp_path / "copy").iterdir()} == {
        path.name for path in out.iterdir()
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "e150"}, "does not run on this grayskull"),
        ({"target": "p150", "runtime": "buda"}, "does not run on this blackhole"),
        ({"target": "n300", "chips": 2}, "one chip"),
        ({"target": "n150", "grid": (9, 8)}, "8x8 cores"),
        ({"target": "n150", "input_memory": "host"}, "wait in DRAM"),
        ({"target": "n150", "runtime": "metal"}, "buda or metalium"),
    ],
)
def test_what_a_runtime_lacks_is_refused(options, words):
    with pytest.raises(tw.BadInput, match=words):
        compiled(device_cases.splice, **options)


def test_a_format_that_metalium_lacks_is_widened_with_a_warning():
    with pytest.warns(tw.RuleWarning, match="no Bfp2_b, so Bfp4_b"):
        model, _ = compiled(device_cases.long_sum, "n150", weight_format="Bfp2_b")
    assert {queue.format for queue in model.netlist.queues.values()} == {"Float16_b", "Bfp4_b"}


def test_run_packs_a_long_sum_as_the_device_does(python):
    model, inputs = compiled(device_cases.long_sum, "n150", fidelity="HiFi4")
    found = model.to_device("wolfpine", python=python).run(inputs)["y"]
    # Truncating would put them 0.4% apart.
    assert relative_error(model.run(inputs)["y"], found) < 0.001


def test_the_manual_gets_from_pytorch_to_a_device(python, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/metalium.md").read_text(), re.DOTALL)
    monkeypatch.chdir(ROOT)
    exec(textwrap.dedent(code), {})


def test_a_program_that_reads_its_queue_otherwise_is_refused(python, tmp_path):
    text = (ROOT / "examples" / "fork_join.yaml").read_text().replace("64", "2")
    text = text.replace("input_count: 8", "input_count: 1").replace(
        "rd_ptr_local: 0", "rd_ptr_local: 1"
    )
    (tmp_path / "netlist.yaml").write_text(text)
    np.savez(tmp_path / "in.npz", x=noise(2, 2, 32, 32))
    flags = ["--runtime", "metalium", "--device", "wolfpine", "--device-python", python]
    files = [tmp_path / "netlist.yaml", "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz"]
    assert "loop over the samples" in command("run", *files, *flags, expect=1).stderr
