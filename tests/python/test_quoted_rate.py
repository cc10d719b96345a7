"""The rate that `compile` and `rebalance` quote."""

import json
import re

import pytest
from helpers import ROOT, command, command_json, noise
from test_search import attention_block

import tilewright as tw


@pytest.fixture(scope="module")
def stalling(tmp_path_factory):
    """A compiled folder whose pipeline fills more slowly than the estimate has it."""
    folder = tmp_path_factory.mktemp("stalling")
    attention_block().save(folder / "m.json")
    flags = ["--target", "n150", "--microbatch", 4]
    printed = command("compile", "m.json", *flags, "-o", "out", cwd=folder).stdout
    return folder / "out", printed


def test_compile_quotes_the_slower_of_the_estimate_and_the_simulation(stalling):
    out, printed = stalling
    plan = json.loads((out / "plan.json").read_text())
    estimate, simulation = command_json("estimate", out), command_json("simulate", out)
    assert simulation["cycles_per_sample"] > 1.02 * estimate["cycles_per_sample"]
    assert plan["cycles_per_sample"] == estimate["cycles_per_sample"]
    assert plan["estimated_samples_per_second"] == estimate["samples_per_second"]
    assert plan["simulated_cycles_per_sample"] == simulation["cycles_per_sample"]
    assert plan["samples_per_second"] == simulation["samples_per_second"]
    headline = "modelled: {samples_per_second:.1f} samples/s, {cycles_per_sample:.0f} cycles"
    assert headline.format(**simulation) in printed
    assert headline.format(**simulation) in repr(tw.load(out).plan)
    assert '"simulated_cycles_per_sample":' in (out / "report.html").read_text()
    assert plan["warnings"] == []
    assert plan["dram_bytes"] > 4 * 2 * 96 * 128


def test_rebalance_gives_the_originals_rate_and_warns_only_of_a_loss(tmp_path):
    graph = tw.Builder()
    graph.output("y", graph.input("x", (256, 512)) @ noise(512, 512))
    tw.compile(graph, target="n150", grid="2x2").save(tmp_path / "first")
    before = command_json("estimate", tmp_path / "first")
    call = ["rebalance", tmp_path / "first", "-o", tmp_path / "second"]

    faster = command_json(*call, "--grid", "8x8")
    assert faster["original_cycles_per_sample"] == before["cycles_per_sample"]
    assert faster["original_samples_per_second"] == before["samples_per_second"]
    assert faster["warnings"] == command_json(*call)["warnings"] == []

    slower = command(*call, "--microbatch", 1)
    assert re.search(r"original: [\d.]+ samples/s.* 0\.\d+ times as fast", slower.stdout)
    assert "warning[slower-than-original]" in slower.stderr and "keep the original" in slower.stderr

    (warning,) = command_json(*call, "--grid", "1x1")["warnings"]
    assert warning["rule"] == "slower-than-original" and "its own target" in warning["remedy"]


def test_nothing_is_slower_than_an_original_that_deadlocks(tmp_path):
    original = ROOT / "examples" / "fork_join.yaml"
    plan = command_json("rebalance", original, "--microbatch", 1, "-o", tmp_path / "out")
    assert plan["original_samples_per_second"] == 0
    assert plan["warnings"] == []
