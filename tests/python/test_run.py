"""The `run` command, on files that numpy writes and reads."""

import numpy as np
import pytest
from helpers import ROOT, command, command_json, noise

BLOCKS = "grid_size: [1, 1], t: 1, mblock: [1, 2], ublock: [1, 1], ublock_order: r"
SHAPE = (2, 1, 32, 64)


def copying_netlist(folder, data_format="Float32"):
    queue = f"type: queue, entries: 2, {BLOCKS}, df: {data_format}, target_device: 0, loc: dram"
    path = folder / "copy é.yaml"
    path.write_text(f"""
devices: {{arch: wormhole_b0}}
queues:
  source: {{input: HOST, {queue}, dram: [[0, 0x10000000]]}}
  result: {{input: copy, {queue}, dram: [[1, 0x10000000]]}}
graphs:
  main:
    target_device: 0
    input_count: 2
    copy: {{type: nop, grid_loc: [0, 0], {BLOCKS}, inputs: [source], buf_size_mb: 2,
           in_df: [{data_format}], out_df: {data_format}, intermed_df: {data_format},
           acc_df: Float32, math_fidelity: HiFi3}}
programs:
  - forward:
    - staticvar: [$p]
    - execute: {{graph_name: main, queue_settings: {{
        source: {{rd_ptr_local: $p, rd_ptr_global: $p}}}}}}
    - varinst: [$p, incwrap, 2, 4]
""")
    return path


def run(netlist, *flags, save=np.savez, expect=0, **arrays):
    inputs, outputs = netlist.with_name("in.npz"), netlist.with_name("out.npz")
    save(inputs, **arrays)
    result = command("run", netlist, "--inputs", inputs, "-o", outputs, *flags, expect=expect)
    assert outputs.exists() == (expect == 0)
    return np.load(outputs)["result"] if expect == 0 else result.stderr


@pytest.mark.parametrize("dtype", ["f8", ">f4", "longdouble", "i1", ">i8", "u2", "bool"])
def test_any_dtype_in_fortran_order_and_compressed(tmp_path, dtype):
    source = np.asfortranarray(np.abs(noise(*SHAPE) * 9).astype(dtype))
    result = run(copying_netlist(tmp_path), "--exact", save=np.savez_compressed, source=source)
    np.testing.assert_array_equal(result, source.astype(np.float32), strict=True)


def test_every_float16_is_read_as_numpy_reads_it(tmp_path):
    source = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, *SHAPE[1:])
    result = run(copying_netlist(tmp_path), source=source)
    np.testing.assert_array_equal(result, source.astype(np.float32))


def test_exact_skips_the_rounding(tmp_path):
    netlist, source = copying_netlist(tmp_path, "Float16_b"), noise(*SHAPE)
    truncated = (source.view(np.uint32) & 0xFFFF0000).view(np.float32)
    np.testing.assert_array_equal(run(netlist, source=source), truncated)
    np.testing.assert_array_equal(run(netlist, "--exact", source=source), source)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"source": noise(2, 1, 64, 32)}, "expected shape (entries, 1, 32, 64), found (2, 1, 64"),
        ({"sorce": noise(*SHAPE)}, "the nearest name given is sorce"),
        ({"source": np.zeros(SHAPE, complex)}, "c16 is not a real number"),
    ],
)
def test_a_wrong_array_says_what_was_expected(tmp_path, arrays, words):
    assert words in run(copying_netlist(tmp_path), expect=2, **arrays)


def test_dumped_queues_repeat_a_random_run(tmp_path):
    netlist, dump = copying_netlist(tmp_path, "Bfp8_b"), tmp_path / "queues.npz"
    flags = ["--random", 5, "--samples", 4, "--dump-queues", dump, "--errors"]
    answer = command_json("run", netlist, *flags)
    assert answer["outputs"] == [{"name": "result", "shape": [4, 1, 32, 64], "dtype": "float32"}]
    queues = np.load(dump)
    error = np.linalg.norm(queues["result"] - queues["source"]) / np.linalg.norm(queues["source"])
    assert answer["errors"][0]["total"] == pytest.approx(error, rel=1e-3)
    np.testing.assert_array_equal(run(netlist, **queues), queues["result"])


@pytest.mark.parametrize(
    "flags", [[], ["--random", 1, "--inputs", "in.npz"], ["--random", 1, "--samples", 0]]
)
def test_a_wrong_call_exits_with_2(tmp_path, flags):
    command("run", copying_netlist(tmp_path), "-o", tmp_path / "out.npz", *flags, expect=2)


def test_a_folder_of_format_version_1_still_runs(tmp_path):
    """It was compiled from relu(x @ weights), at a microbatch of 2."""
    folder = ROOT / "tests/python/folders/version_1"
    x, weights = noise(3, 2, 5), (np.arange(15).reshape(5, 3) - 7) / 4
    np.savez(tmp_path / "in.npz", x=x)
    command("run", folder, "--inputs", tmp_path / "in.npz", "-o", tmp_path / "out.npz", "--exact")
    expected = np.maximum(x @ weights, 0)
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], expected, atol=1e-5)
