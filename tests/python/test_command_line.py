"""The command as a user meets it: its contract, odd names, bad files, and interruptions."""

import json
import re
import resource
import signal
import subprocess

import numpy as np
import onnx
import pytest
import small_encoder
from helpers import (
    COMMAND,
    ROOT,
    command,
    command_json,
    make_model,
    noise,
    onnxruntime_outputs,
    relative_error,
)
from onnx.helper import make_node

QUICK = ["--target", "n150", "--microbatch", "2"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def model(tmp_path):
    nodes = [make_node("MatMul", ["x", "w"], ["t"], "up"), make_node("Tanh", ["t"], ["y"], "act")]
    onnx.save(make_model(nodes, {"x": [33, 200]}, {"w": noise(200, 300) / 14}), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def test_every_command_on_one_model(encoder_path, arch, tmp_path):
    out = tmp_path / "dossier compilé"
    options = ["--shape", "input_ids=1x77", "--target", arch.upper(), "--format", "float16_B"]
    plan = command_json("compile", encoder_path, *options, "-o", out)
    assert {"netlist.yaml", "plan.json", "report.html"} <= set(names_in(out))
    assert plan["host_ops"] == [] and plan["format_version"] == 1
    assert 0 < plan["lower_bound_cycles"] <= plan["cycles_per_sample"] <= plan["latency_cycles"]
    assert {"name", "period", "limiter", "cores"} <= plan["epochs"][0].keys()

    inputs = small_encoder.inputs(77)
    np.savez(tmp_path / "in.npz", **inputs)
    command_json("run", out, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--exact")
    ((name, expected),) = onnxruntime_outputs(encoder_path, inputs).items()
    assert relative_error(np.load(tmp_path / "out.npz")[name], expected) < 1e-4

    assert command_json("check", out)["problems"] == []
    assert command_json("estimate", out)["cycles_per_sample"] == pytest.approx(
        plan["cycles_per_sample"]
    )
    assert command_json("simulate", out)["deadlock"] is None
    assert command_json("explain", out, "/layer.0/up/MatMul")
    assert command_json("rebalance", out, "--grid", "4x4", "-o", tmp_path / "narrow")["epochs"]
    assert command_json("diff", out, tmp_path / "narrow")["changes"]
    command_json("report", out, tmp_path / "narrow", "-o", tmp_path / "report.html")
    assert command_json("targets")["targets"]


def test_any_name_survives(tmp_path):
    names = ["a/b:0", "a_b_0", "null", "1e3", '"q" #{x}: [y]', "вход 入力", "~", "*a\nb"]
    nodes, previous = [], "yes"
    for name in names:
        nodes.append(make_node("MatMul", [previous, "w"], [f"{name}'"], name))
        previous = f"{name}'"
    nodes.append(make_node("Add", [previous, "в/x:0"], ["out: 結果"], "yes"))
    inputs = {"yes": noise(5, 6), "в/x:0": noise(5, 6, seed=1)}
    source = make_model(nodes, inputs, {"w": noise(6, 6) / 2}, ["out: 結果", "null'"])
    onnx.save(source, tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", **inputs)
    command("compile", "m.onnx", *QUICK, "-o", "out", cwd=tmp_path)
    command("check", "out/netlist.yaml", cwd=tmp_path)
    command("run", "out", "--inputs", "in.npz", "-o", "out.npz", "--exact", cwd=tmp_path)
    for name, expected in onnxruntime_outputs(source, inputs).items():
        assert relative_error(np.load(tmp_path / "out.npz")[name], expected) < 1e-4


def test_unsupported_ops_come_in_one_refusal_that_leaves_nothing(tmp_path):
    nodes = [
        make_node("Det", ["x"], ["a"], "first"),
        make_node("Relu", ["x"], ["b"], "fine"),
        make_node("NonZero", ["b"], ["y"], "second"),
    ]
    onnx.save(make_model(nodes, {"x": [7, 3, 3]}, {}, ["a", "y"]), tmp_path / "m.onnx")
    problems = command_json("compile", "m.onnx", *QUICK, "-o", "out", cwd=tmp_path, expect=1)[
        "problems"
    ]
    assert len(problems) == 2
    for problem, words in zip(
        problems, (["first", "Det", "7, 3, 3"], ["second", "NonZero"]), strict=True
    ):
        assert all(word in str(problem) for word in words)
    assert names_in(tmp_path) == ["m.onnx"]


@pytest.mark.parametrize("suffix", ["onnx", "json"])
@pytest.mark.parametrize("damage", ["empty", "binary", "truncated", "missing", "folder"])
def test_what_is_no_model_exits_with_2(model, suffix, damage):
    bad = model.with_name(f"bad.{suffix}")
    data = {"empty": b"", "binary": bytes(range(256)), "truncated": model.read_bytes()[:999]}
    if damage == "folder":
        bad.mkdir()
    elif damage in data:
        bad.write_bytes(data[damage])
    assert (
        bad.name in command("compile", bad, *QUICK, "-o", model.with_name("out"), expect=2).stderr
    )
    assert set(names_in(model.parent)) <= {"m.onnx", bad.name}


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--target", "n15"],
        [*QUICK, "--shape", "x"],
        [*QUICK, "--fidelity", "HiFi9"],
        [*QUICK, "--what"],
    ],
)
def test_a_wrong_call_exits_with_2_and_still_prints_json(model, arguments):
    assert command_json("compile", model, *arguments, "-o", model.with_name("out"), expect=2)[
        "problems"
    ]


def test_a_strangers_folder_is_left_alone(model):
    before = contents(model.parent)
    command("compile", model, *QUICK, "-o", model.parent, expect=2)
    assert contents(model.parent) == before


@pytest.mark.parametrize("limit", [1_000, 250_000])
def test_a_full_disk_leaves_the_earlier_folder(model, limit):
    """The lower limit stops the import, and the higher one the saving of the padded weights."""
    out = model.with_name("out")
    command("compile", model, *QUICK, "-o", out)
    before = contents(out)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command("compile", model, "--target", "e75", "-o", out, expect=2, preexec_fn=limit_files)
    assert contents(out) == before
    assert names_in(model.parent) == ["m.onnx", "out"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_the_earlier_folder(model, stop):
    out, slow = model.with_name("out"), model.with_name("slow.onnx")
    command("compile", model, *QUICK, "-o", out)
    before = contents(out)
    onnx.save(small_encoder.model(layers=12), slow)
    arguments = ["compile", slow, "--shape", "input_ids=1x384", "--target", "e150", "-o", out]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "lowering" in line)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
    assert contents(out) == before
    if stop == signal.SIGKILL:
        command("compile", model, *QUICK, "-o", out)
    assert names_in(model.parent) == ["m.onnx", "out", "slow.onnx"]


def test_eight_compiles_at_once_leave_one_whole_folder(model):
    out = model.with_name("out")
    calls = [
        ["compile", model, "--target", "n150", "--microbatch", str(n), "-o", out]
        for n in range(1, 9)
    ]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen([*COMMAND, *call], **quiet) for call in calls]
    assert [process.wait() for process in processes] == [0] * 8
    assert names_in(model.parent) == ["m.onnx", "out"]
    survivor = contents(out)
    command(*calls[json.loads(survivor["plan.json"])["microbatch"] - 1])
    assert contents(out) == survivor


def test_the_manual_names_every_command_and_flag():
    manual = (ROOT / "docs" / "commands.md").read_text()
    for name in re.findall(r"^  ([a-z]+)  ", command("--help").stdout, re.MULTILINE):
        assert f"tilewright {name}" in manual
        for flag in re.findall(r"--[a-z-]+", command(name, "--help").stdout):
            assert flag in manual, f"{name} {flag}"
