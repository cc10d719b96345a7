"""A compiled model lives in memory, and its parts are objects."""

import pickle
import tempfile

import numpy as np
import pytest
import yaml
from helpers import command, command_json, noise

import tilewright as tw

X = noise(64, 96)


def two_layers():
    graph = tw.Builder()
    hidden = (graph.input("x", X.shape) @ noise(96, 128)).named("ff1")
    graph.output("y", (tw.ops.exp(hidden) @ noise(128, 32)).named("ff2"))
    return graph


def test_nothing_is_written_until_save(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    model = tw.compile(two_layers(), overrides={"ops": {"ff1": {"grid": [2, 2]}}})
    assert model.netlist.ops["ff1"].grid == (2, 2)
    assert model.netlist.check() == []
    assert model.netlist.simulate().deadlock is None
    assert model.explain("ff1") and model(X)["y"].shape == (64, 32)
    model.save(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_memory_and_files_give_the_same_answers(tmp_path, arch):
    model = tw.compile(two_layers(), target=arch)
    model.save(tmp_path / "out")
    loaded = tw.load(tmp_path / "out")
    assert model.netlist.text == loaded.netlist.text
    assert model.plan.to_dict() == loaded.plan.to_dict()
    assert model.netlist.estimate().to_dict() == loaded.netlist.estimate().to_dict()
    assert model.explain("ff2").to_dict() == loaded.explain("ff2").to_dict()
    np.testing.assert_array_equal(model(X)["y"], loaded(X)["y"])
    np.testing.assert_array_equal(model(X)["y"], pickle.loads(pickle.dumps(model))(X)["y"])


def test_objects_say_what_the_yaml_says(arch):
    netlist = tw.compile(two_layers(), target=arch, grid=(1, 2)).netlist
    document = yaml.safe_load(netlist.text)
    assert [epoch.name for epoch in netlist.epochs] == list(document["graphs"])
    assert [op.name for epoch in netlist.epochs for op in epoch.ops] == list(netlist.ops)
    for op in netlist.ops.values():
        entry = document["graphs"][op.graph][op.name]
        assert (op.type, op.inputs, op.format) == (entry["type"], entry["inputs"], entry["out_df"])
        assert [*op.grid, *op.location] == entry["grid_size"] + entry["grid_loc"]
        assert [op.t, *op.mblock, *op.ublock] == [entry["t"], *entry["mblock"], *entry["ublock"]]
    assert list(netlist.queues) == list(document["queues"])
    for queue in netlist.queues.values():
        entry = document["queues"][queue.name]
        assert (queue.input, queue.entries) == (entry["input"], entry["entries"])
        assert list(map(list, queue.allocations)) == entry[queue.memory]


def test_an_edit_of_its_files_counts():
    netlist = tw.compile(two_layers()).netlist
    assert netlist.ops["ff1"].fidelity == "HiFi3"
    (netlist.path / "netlist.yaml").write_text(netlist.text.replace("HiFi3", "LoFi"))
    assert netlist.ops["ff1"].fidelity == "LoFi"


def test_a_target_is_an_object():
    target = tw.Target.load("n150", grid=(3, 4))
    printed = command_json("targets", "--target", "n150", "--grid", "3x4")["targets"]
    assert [target.to_dict()] == printed
    assert tw.compile(two_layers(), target=target).plan.target.grid == [3, 4]
    with pytest.raises(tw.BadInput, match="n150"):
        tw.Target.load("n151")


def test_the_stages_are_dumped(tmp_path):
    two_layers().save(tmp_path / "graph.json")
    flags = ["--target", "n150", "-o", tmp_path / "out", "--dump-stages", tmp_path / "stages"]
    command("compile", tmp_path / "graph.json", *flags)
    stages = sorted((tmp_path / "stages").glob("[0-9]*"))
    assert len(stages) > 5 and "schedule" in stages[-2].name
    for stage in stages:
        assert yaml.safe_load(text := stage.read_text()) and "ff1" in text
