"""What a user of PyTorch expects: batches, outputs, dtypes, dicts, and a sign of life."""

import fcntl
import gc
import json
import os
import pickle
import pty
import struct
import sys
import termios
import time

import numpy as np
import pytest
import small_encoder
from helpers import noise, onnxruntime_outputs, relative_error

import tilewright as tw
from tilewright import errors, progress

STATES = "last_hidden_state"
SHAPES = {"input_ids": (1, 21)}
SMALL_CHIP = {"base": "n150", "grid": (3, 2), "dram": {"channel_gb_per_s": np.float32(4.5)}}


def product():
    graph = tw.Builder()
    y = (graph.input("x", (1, 64)) @ noise(64, 32)).named("up")
    graph.output("y", y)
    graph.output("row", tw.ops.relu(y)[0])
    return graph


def test_a_model_for_one_row_takes_a_batch(encoder_path):
    model = tw.compile(encoder_path, shapes=SHAPES, microbatch=2)
    samples = [small_encoder.inputs(21, seed) for seed in range(4)]
    batch = {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}
    expected = onnxruntime_outputs(encoder_path, batch)[STATES]
    assert relative_error(model(**batch, exact=True)[STATES], expected) < 1e-4
    assert model.errors(batch)[0].own > 0
    with pytest.raises(tw.BadInput, match=r"\(4, 21\)"):
        model(batch["input_ids"], batch["attention_mask"][:3])


def test_an_output_with_no_batch_axis_gains_one():
    outputs = tw.compile(product(), microbatch=1)(noise(3, 64), exact=True)
    assert relative_error(outputs.y, noise(3, 64) @ noise(64, 32)) < 1e-4
    np.testing.assert_array_equal(outputs.row, np.maximum(outputs.y, 0))


def test_a_signature_still_refuses_a_batch():
    centred = tw.jit([(1, 8)], microbatch=1)(lambda x: x - x.mean(0) + 1)
    with pytest.raises(tw.BadInput, match="shape"):
        centred(noise(4, 8))


def test_outputs_are_a_dict_that_also_answers_to_places_and_attributes():
    outputs = tw.compile(product(), microbatch=1)(noise(1, 64))
    assert isinstance(outputs, dict) and list(outputs) == ["y", "row"] and 0 not in outputs
    assert outputs[0] is outputs.y is outputs["y"] and outputs[-1] is outputs.row
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(outputs)).y, outputs.y)
    for kind, ask in ((IndexError, lambda: outputs[2]), (AttributeError, lambda: outputs.z)):
        with pytest.raises(kind, match="y, row"):
            ask()
    with pytest.raises(KeyError):
        outputs["z"]


def test_formats_by_other_names():
    import torch

    def netlist(format):
        options = {"overrides": {"ops": {"up": {"weight_format": format}}}, "microbatch": 1}
        return tw.compile(product(), format=format, **options).netlist.text

    for name, aliases in {
        "Float16_b": ["bfloat16", torch.bfloat16],
        "Float16": [torch.half, np.float16],
        "Float32": [torch.float32, np.dtype("f4")],
        "Bfp8_b": ["bfloat8_b"],
    }.items():
        assert set(map(netlist, aliases)) == {netlist(name)}
    with pytest.raises(tw.BadInput, match="one of Float32.*'int64'"):
        tw.compile(product(), format=torch.int64)


def test_a_dict_as_a_target_is_that_file(tmp_path):
    (tmp_path / "custom.yaml").write_text("base: n150\ngrid: [3, 2]\ndram: {channel_gb_per_s: 4.5}")
    model = tw.compile(product(), target=SMALL_CHIP)
    assert model.plan == tw.compile(product(), target=tmp_path / "custom.yaml").plan
    target = pickle.loads(pickle.dumps(tw.Target.load(SMALL_CHIP)))
    gc.collect()
    assert target.grid == [3, 2] and tw.compile(product(), target=target).plan == model.plan
    model.save(tmp_path / "out")
    for options in ({}, {"target": SMALL_CHIP}):
        assert tw.Netlist.load(tmp_path / "out", **options).estimate() == model.netlist.estimate()
    assert model.netlist.rebalance(target=SMALL_CHIP | {"grid": [4, 4]}).plan.target.grid == [4, 4]
    with pytest.raises(tw.BadInput, match="(?s)^target: .*did you mean 'l1_bytes'"):
        tw.compile(product(), target={"base": "n150", "core": {"l1_byte": 1}})


def test_one_export_serves_many_compiles(encoder_path, tmp_path):
    stages = []
    graph = tw.export(encoder_path, shapes=SHAPES, progress=stages.append)
    assert stages == ["importing from ONNX"] and "input_ids (1, 21)" in repr(graph)
    graph.save(tmp_path / "graph.json")
    copies = [pickle.loads(pickle.dumps(graph)), tw.export(tmp_path / "graph.json")]
    inputs = small_encoder.inputs(21)
    for target, copy in zip(("n150", "e150"), copies, strict=True):
        direct = tw.compile(encoder_path, shapes=SHAPES, target=target, microbatch=1)
        for source in (graph, copy):
            model = tw.compile(source, target=target, microbatch=1)
            assert model.netlist.text == direct.netlist.text
            np.testing.assert_array_equal(model(**inputs)[0], direct(**inputs)[0])
    with pytest.raises(tw.BadInput, match="a graph has its shapes"):
        tw.compile(graph, shapes=SHAPES)
    with pytest.raises(tw.BadInput, match="cannot write"):
        graph.save(tmp_path / "nowhere" / "graph.json")


def test_graph_json_written_by_hand_exports(tmp_path):
    np.arange(8, dtype="<f4").tofile(tmp_path / "weights")
    nodes = [
        {"name": "x//y", "op": "input", "shape": ["2", 3]},
        {"name": "w", "op": "constant", "shape": [3, 2], "offset": "8"},
        {"name": "b", "op": "constant", "shape": [2], "offset": 8},
        {"name": "p", "op": "matmul", "inputs": ["x//y", "w"]},
    ]
    document = {"format_version": 1, "tensors": "weights", "nodes": nodes}
    text = json.dumps(document | {"outputs": [{"name": "p"}]})
    (tmp_path / "graph.json").write_text(f"// a comment\n{text} /* another */")
    model = tw.compile(tw.export(tmp_path / "graph.json"), microbatch=1)
    expected = noise(2, 3) @ np.arange(2, 8).reshape(3, 2)
    assert relative_error(model(noise(2, 3), exact=True).p, expected) < 1e-5


def test_long_work_shows_a_bar_on_a_terminal_alone(monkeypatch, capsys):
    def work(seconds):
        with progress.showing(None, 4) as shown:
            shown("balancing", 3)
            errors.warn("careful")
            time.sleep(seconds)

    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.1)
    with pytest.warns(tw.RuleWarning, match="careful"):
        work(0.4)
    assert capsys.readouterr().err == ""

    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with (
        open(terminal, "w") as stderr,
        open(screen, "rb", 0) as seen,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", stderr)
        with pytest.warns(tw.RuleWarning, match="careful"):
            work(0.8)
        os.set_blocking(screen, False)
        assert b"3/4 00:00 balancing" in (seen.read(4096) or b"")
