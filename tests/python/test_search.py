"""The search, its rewrites, and rebalancing."""

import json

import numpy as np
import pytest
import yaml
from helpers import CURVE_ERROR, command, command_json, noise, relative_error

import tilewright as tw

# Without this, lowering has already cut Grayskull's long sums, and the search has nothing to split.
WHOLE_SUMS = {"approximate": True}


def mlp(rows, widths):
    """Its builder, an input, and numpy's answer."""
    graph = tw.Builder()
    x = noise(rows, widths[0])
    value, expected = graph.input("x", x.shape), x
    for index, shape in enumerate(zip(widths, widths[1:], strict=False)):
        weights, bias = noise(*shape, seed=index) / np.sqrt(shape[0]), noise(shape[1], seed=index)
        value = tw.ops.tanh((value @ weights).named(f"layer{index}") + bias)
        expected = np.tanh(expected @ weights + bias)
    graph.output("y", value)
    return graph, x, expected


def attention_block():
    graph = tw.Builder()
    x = graph.input("x", (96, 128))
    heads = [
        (x @ (noise(128, 128, seed=seed) / 11)).reshape((96, 4, 32)).transpose((1, 0, 2))
        for seed in range(3)
    ]
    mixed = tw.ops.softmax(heads[0] @ heads[1].mT) @ heads[2]
    hidden = tw.ops.layer_norm(mixed.transpose((1, 0, 2)).reshape((96, 128)) + x)
    graph.output("y", tw.ops.gelu(hidden @ (noise(128, 256) / 11) + noise(256)))
    return graph


def netlist_text(model, folder):
    model.save(folder)
    return (folder / "netlist.yaml").read_text()


@pytest.mark.parametrize("microbatch", [1, 64])
@pytest.mark.parametrize("grid", [(2, 2), (4, 6)])
def test_the_result_lies_between_the_bounds_and_the_baseline(arch, grid, microbatch):
    options = {"target": arch, "grid": grid, "microbatch": microbatch}
    best = tw.compile(attention_block(), **options).plan
    ribbon = tw.compile(attention_block(), policy="ribbon", **options).plan
    assert 0 < best.lower_bound_cycles <= best.search_bound_cycles <= best.cycles_per_sample
    assert best.cycles_per_sample <= ribbon.cycles_per_sample


def test_both_policies_compute_the_same(arch):
    x = {"x": noise(96, 128)}
    best, ribbon = (
        tw.compile(attention_block(), target=arch, grid=(3, 4), policy=policy).run(x, exact=True)
        for policy in ("optimal", "ribbon")
    )
    assert relative_error(ribbon["y"], best["y"]) < 1e-5


def test_any_number_of_threads_writes_the_same_bytes(arch, tmp_path):
    texts = {
        netlist_text(
            tw.compile(attention_block(), target=arch, grid=(4, 4), threads=n), tmp_path / str(n)
        )
        for n in (1, 2, 5)
    }
    assert len(texts) == 1


def test_a_microbatch_of_one_has_the_lower_latency(arch, tmp_path):
    graph, _, _ = mlp(256, [512] * 7)
    alone = tw.compile(graph, target=arch, microbatch=1).plan
    many = tw.compile(graph, target=arch, microbatch=256).plan
    one_of_many = sum(e.switch + e.prologue + e.fill + e.period for e in many.epochs)
    assert alone.latency_cycles < one_of_many
    assert many.cycles_per_sample < alone.cycles_per_sample


def test_weights_too_large_for_one_rectangle_are_split_and_stay_in_l1(arch, tmp_path):
    graph, x, expected = mlp(1, [2048, 3072])
    model = tw.compile(graph, target=arch, **WHOLE_SUMS)
    assert "layer0.part1" in netlist_text(model, tmp_path / "split")
    assert relative_error(model.run({"x": x}, exact=True)["y"], expected) < 1e-5
    whole = tw.compile(
        graph, target=arch, overrides={"ops": {"layer0": {"grid": [1, 8]}}}, **WHOLE_SUMS
    )
    assert 4 * model.plan.cycles_per_sample < whole.plan.cycles_per_sample


def test_a_matmul_whose_bias_is_one_value_is_split_too(arch, tmp_path):
    graph, x, weights = tw.Builder(), noise(1, 2048), noise(2048, 3072) / 45
    product = (graph.input("x", x.shape) @ weights).named("layer")
    graph.output("y", product + np.full(3072, 0.5, np.float32))
    model = tw.compile(graph, target=arch, **WHOLE_SUMS)
    assert "layer.part1" in netlist_text(model, tmp_path / "split")
    assert relative_error(model.run({"x": x}, exact=True)["y"], x @ weights + 0.5) < 1e-5


def test_a_column_of_weights_too_long_for_l1_is_summed_in_terms(arch, tmp_path):
    graph, x, expected = mlp(1, [24_570, 250])
    model = tw.compile(graph, target=arch, **WHOLE_SUMS)
    assert "layer0.term1" in netlist_text(model, tmp_path / "split")
    assert relative_error(model.run({"x": x}, exact=True)["y"], expected) < 1e-5
    assert relative_error(tw.compile(graph, target=arch).run({"x": x})["y"], expected) < 0.05
    whole = tw.compile(
        graph, target=arch, overrides={"ops": {"layer0": {"grid": [1, 8]}}}, **WHOLE_SUMS
    )
    assert model.plan.cycles_per_sample < whole.plan.cycles_per_sample
    # Once it is split, the host's traffic can hide the rest of the gain.
    split, unsplit = (sum(epoch.cycles for epoch in each.plan.epochs) for each in (model, whole))
    assert split < unsplit / 1.2


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize("slices", [1, 2])
def test_a_concat_longer_than_one_cores_l1_compiles(arch, axis, slices):
    graph = tw.Builder()
    shapes = [[slices, 32, 32], [slices, 32, 32]]
    shapes[0][axis], shapes[1][axis] = 300 * 32, 100 * 32
    inputs = {name: noise(*shape) for name, shape in zip("ab", shapes, strict=True)}
    joined = tw.ops.concat([tw.ops.tanh(graph.input(k, x.shape)) for k, x in inputs.items()], axis)
    graph.output("joined", joined)
    graph.output("sine", tw.ops.sin(joined))
    model = tw.compile(graph, target=arch, microbatch=2)
    expected = np.tanh(np.concatenate(list(inputs.values()), axis))
    found = model.run(inputs, exact=True)
    assert relative_error(found["joined"], expected) < 1e-5
    assert relative_error(found["sine"], np.sin(expected)) < 1e-5
    assert model.netlist.simulate().deadlock is None


def test_a_picker_too_large_for_l1_is_streamed_though_its_reader_takes_one_line(arch):
    graph, x = tw.Builder(), noise(1, 256, 16, 16)
    graph.output("y", tw.ops.softmax(tw.ops.tanh(graph.input("x", x.shape)).reshape((1, x.size))))
    powers = np.exp(np.tanh(x)).reshape(1, -1)
    found = tw.compile(graph, target=arch, microbatch=2).run({"x": x}, exact=True)["y"]
    assert relative_error(found, powers / powers.sum()) < 1e-4


def test_a_narrow_op_that_streams_its_weights_does_not_slow_the_others(arch):
    graph = tw.Builder()
    value = graph.input("x", (2048, 512))
    for seed in range(8):
        value = tw.ops.tanh(value @ noise(512, 512, seed=seed))
    graph.output("y", value[:64].reshape((1, 32768)) @ np.ones((32768, 128), np.float32))
    plan = tw.compile(graph, target=arch).plan
    assert plan.cycles_per_sample < 1.5 * plan.search_bound_cycles


def test_a_prime_number_of_tiles_is_padded_to_use_more_cores(arch):
    graph, x, expected = mlp(13 * 32, [17 * 32, 19 * 32, 64])
    model = tw.compile(graph, target=arch, grid=(8, 8))
    (op,) = model.explain("layer0").ops
    assert op.grid[0] * op.grid[1] > 8
    assert relative_error(model.run({"x": x}, exact=True)["y"], expected) < CURVE_ERROR


@pytest.mark.parametrize("grid", ["2x3", "8x8"])
def test_a_compiled_folder_rebalances_with_its_tensors(arch, grid, tmp_path):
    model = tw.compile(attention_block(), target=arch, grid=(5, 5))
    model.save(tmp_path / "first")
    command("rebalance", tmp_path / "first", "-o", tmp_path / "second", "--grid", grid)
    again, x = tw.load(tmp_path / "second"), {"x": noise(96, 128)}
    assert relative_error(again.run(x, exact=True)["y"], model.run(x, exact=True)["y"]) < 1e-5
    assert again.netlist.simulate().deadlock is None


def test_a_pin_that_cannot_work_names_the_nearest_that_does(arch):
    graph, _, _ = mlp(128, [256, 256])
    with pytest.raises(tw.Refusal) as refusal:
        tw.compile(graph, target=arch, overrides={"ops": {"layer0": {"grid": [3, 4]}}})
    (problem,) = refusal.value.problems
    assert problem.message == "a grid of 3x4 does not divide its 4x8 tiles"
    grid = json.loads(problem.remedy.split("grid: ")[1].split("}")[0])
    pinned = tw.compile(graph, target=arch, overrides={"ops": {"layer0": {"grid": grid}}})
    assert list(pinned.explain("layer0").ops[0].grid) == grid


def test_explain_suggests_the_nearest_name(tmp_path):
    tw.compile(mlp(64, [64, 64])[0], target="n150").save(tmp_path / "out")
    assert "did you mean layer0?" in command("explain", tmp_path / "out", "layr0", expect=1).stderr


BERTS = {
    "grayskull": ["bert_base_lofi_bfp8b_v3", "bert_large_lofi_bfp8b_4encoders_oct5"],
    "wormhole_b0": ["bert_large_hifi3_fp16b"],
}


def test_tenstorrents_berts_become_faster_and_compute_the_same(arch, vendor_dir, tmp_path):
    for name in BERTS[arch]:
        original = vendor_dir / f"netlists/perf_lib/graph_tests/{arch}/inference/{name}.yaml"
        grid = "10x12" if arch == "grayskull" else "8x8"
        plan = command_json("rebalance", original, "-o", tmp_path / name, "--grid", grid)
        assert (
            1.5 * plan["cycles_per_sample"]
            < command_json("estimate", original)["cycles_per_sample"]
        )
        assert command_json("check", tmp_path / name)["problems"] == []
        outputs = []
        for netlist in (original, tmp_path / name / "netlist.yaml"):
            command(
                "run", netlist, "--random", 7, "--samples", 1, "--exact", "-o", tmp_path / "y.npz"
            )
            outputs.append(dict(np.load(tmp_path / "y.npz")))
        assert outputs[0].keys() == outputs[1].keys()
        for queue, expected in outputs[0].items():
            assert relative_error(outputs[1][queue], expected) < 1e-3


@pytest.mark.parametrize("function", [tw.ops.softmax, tw.ops.layer_norm, tw.ops.rms_norm])
def test_sums_along_rows_fuse_and_compute_the_same(function, arch):
    graph, x, weights = tw.Builder(), noise(256, 256), noise(256, 256, seed=1) / 16
    graph.output("y", function(graph.input("x", x.shape) @ weights) @ weights)
    fused, apart = (
        tw.compile(graph, target=arch, grid=(2, 4), policy=policy)
        for policy in ("optimal", "ribbon")
    )
    if function is tw.ops.layer_norm:  # The others fuse or not as their costs fall.
        assert "matmul" in str(yaml.safe_load(fused.netlist.text)["fused_ops"])
    assert fused.plan.cycles_per_sample < apart.plan.cycles_per_sample
    expected = apart.run({"x": x}, exact=True)["y"]
    assert relative_error(fused.run({"x": x}, exact=True)["y"], expected) < 1e-5
    assert relative_error(fused.run({"x": x})["y"], expected) < 0.05


def test_one_rows_residual_is_its_matmuls_bias(arch):
    graph = tw.Builder()
    x, first, second = noise(1, 256), noise(256, 256) / 16, noise(256, 256, seed=1) / 16
    hidden = tw.ops.relu(graph.input("x", x.shape) @ first)
    graph.output("y", tw.ops.exp(hidden + hidden @ second))
    model = tw.compile(graph, target=arch, microbatch=1)
    hidden = np.maximum(x @ first, 0)
    expected = np.exp(hidden + hidden @ second)
    assert relative_error(model.run({"x": x}, exact=True)["y"], expected) < 1e-5
    graphs = yaml.safe_load(model.netlist.text)["graphs"].values()
    ops = {name: op for each in graphs for name, op in each.items() if isinstance(op, dict)}
    (biased,) = (op for op in ops.values() if op.get("attributes", {}).get("bias"))
    assert biased["inputs"][2] == biased["inputs"][0]


def test_a_training_netlist_is_refused_with_its_reasons(vendor_dir, tmp_path):
    texts = ((path, path.read_text()) for path in sorted(vendor_dir.glob("netlists/**/*.yaml")))
    training = next(path for path, text in texts if "gradient_op: true" in text)
    refusal = command("rebalance", training, "-o", tmp_path / "out", expect=1)
    assert "it accumulates a gradient" in refusal.stderr
    assert not (tmp_path / "out").exists()
