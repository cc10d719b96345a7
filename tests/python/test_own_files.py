"""No command writes over what it reads."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from helpers import command, command_json, make_model, noise
from onnx.helper import make_node

QUICK = "--target n150 --microbatch 2"


def product():
    return make_model([make_node("MatMul", ["x", "w"], ["y"])], {"x": [4, 8]}, {"w": noise(8, 8)})


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    onnx.save(product(), folder / "m.onnx")
    np.savez(folder / "in.npz", x=noise(4, 8))
    (folder / "board.yaml").write_text("base: n150\n")
    (folder / "times.csv").write_text("arch,op,cycles\n")
    command(*"compile m.onnx --target board.yaml --microbatch 2 -o out".split(), cwd=folder)
    shutil.copy(folder / "out" / "netlist.yaml", folder / "bare.yaml")
    return folder


@pytest.fixture
def work(template, tmp_path):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    (tmp_path / "link.yaml").symlink_to("bare.yaml")
    (tmp_path / "alias").symlink_to("out")
    (tmp_path / "inner.yaml").symlink_to("out/netlist.yaml")
    return tmp_path


def assert_refused(call, folder):
    before = snapshot(folder)
    (problem,) = command_json(*call.split(), cwd=folder, expect=2)["problems"]
    assert problem["rule"] == "output-in-the-way"
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "call",
    [
        "report bare.yaml -o bare.yaml",
        "report out bare.yaml -o ./out/../bare.yaml",
        "report bare.yaml -o missing/../bare.yaml",
        "report bare.yaml -o link.yaml",
        "report link.yaml -o bare.yaml",
        "report out -o alias/plan.json",
        "report bare.yaml --target board.yaml -o board.yaml",
        "simulate bare.yaml --trace bare.yaml",
        "simulate out --trace out/target.yaml",
        "run out --inputs in.npz -o in.npz",
        "run out --inputs in.npz -o out/tensors.npz",
        "run out --inputs in.npz -o y.npz --dump-queues in.npz",
        "run out --inputs in.npz -o y.npz --dump-queues ./y.npz",
        "calibrate times.csv --fit -o times.csv",
        "rebalance out -o out/",
        "rebalance alias -o out",
        "rebalance out/netlist.yaml -o alias",
        "rebalance inner.yaml -o out",
        "rebalance bare.yaml --overrides out/choices.json -o out",
        f"compile out/plan.json {QUICK} -o out",
    ],
)
def test_an_output_that_is_an_input_is_refused(call, work):
    assert_refused(call, work)


def test_a_models_data_files_are_inputs_too(work):
    (work / "out" / "tensors.npz").unlink()
    external = {"save_as_external_data": True, "size_threshold": 0}
    onnx.save(product(), work / "split.onnx", location="out/tensors.npz", **external)
    assert_refused(f"compile split.onnx {QUICK} -o out", work)

    importer = [sys.executable, "-m", "tilewright.onnx_import", "split.onnx"]
    before = snapshot(work)
    for output in ("split.onnx", "alias/tensors.npz"):
        assert subprocess.run([*importer, output], cwd=work, capture_output=True).returncode == 2
    assert snapshot(work) == before

    subprocess.run([*importer, "g.json"], cwd=work, check=True)
    graph = json.loads((work / "g.json").read_text())
    (work / graph["tensors"]).replace(work / "out" / "tensors.npz")
    (work / "g.json").write_text(json.dumps(graph | {"tensors": "out/tensors.npz"}))
    assert_refused(f"compile g.json {QUICK} -o out", work)


def test_what_loses_nothing_is_allowed(work):
    shutil.copy(work / "m.onnx", work / "out")
    for call in [
        "compile out/m.onnx --target out/target.yaml --microbatch 2 -o out",
        "report out -o out/report.html",
        "run out --inputs in.npz -o out/y.npz",
        "run out --inputs in.npz -o out/y.npz",
        "run out --inputs in.npz -o /dev/null --dump-queues /dev/null",
    ]:
        command(*call.split(), cwd=work)
    assert (work / "out" / "m.onnx").read_bytes() == (work / "m.onnx").read_bytes()
    assert (work / "out" / "target.yaml").read_text() == "base: n150\n"
