"""Which of a netlist's queues rebalancing takes for inputs, and which for constants."""

import numpy as np
import pytest
from helpers import noise

import tilewright as tw

NETLIST = """
devices: {arch: wormhole_b0}
queues:
  x: {input: HOST, entries: COUNT, dram: [[0, 0x20000000]], QUEUE}
  held: {input: HOST, entries: ENTRIES, dram: [[1, 0x20000000]], QUEUE}
  y: {input: sum, entries: COUNT, dram: [[2, 0x20000000]], QUEUE}
graphs:
  main:
    target_device: 0
    input_count: COUNT
    sum: {type: add, inputs: [x, held], grid_loc: [0, 0], BLOCKS, ublock_order: r, buf_size_mb: 2,
          in_df: [Float16_b, Float16_b], out_df: Float16_b, intermed_df: Float16_b,
          acc_df: Float16_b, math_fidelity: HiFi3}
programs:
  - run:
    - var: {$c_count: COUNT, $c_wrap: WRAP}
    - staticvar: {$x: 0}
    - SCOPE: {$held: 0}
    - execute: {graph_name: main, queue_settings: {
        x: {prologue: false, rd_ptr_local: $x, rd_ptr_global: $x},
        held: {HOLD, rd_ptr_local: $held, rd_ptr_global: $held}}}
    - varinst: [$x, incwrap, $c_count, $c_wrap]
    - varinst: [$held, MOVE]
"""


def netlist(folder, move, count=1, entries=1, hold="prologue: true", scope="staticvar"):
    text = NETLIST
    for word, value in {
        "QUEUE": "type: queue, BLOCKS, df: Float16_b, target_device: 0, loc: dram",
        "BLOCKS": "grid_size: [1, 1], t: 1, mblock: [1, 1], ublock: [1, 1]",
        "COUNT": count,
        "WRAP": 2 * count,
        "ENTRIES": entries,
        "HOLD": hold,
        "MOVE": move,
        "SCOPE": scope,
    }.items():
        text = text.replace(word, str(value))
    (folder / "netlist.yaml").write_text(text)
    return tw.Netlist.load(folder / "netlist.yaml")


@pytest.mark.filterwarnings("ignore::tilewright.RuleWarning")
@pytest.mark.parametrize(
    "how",
    [
        {"move": "incwrap, 1, 2"},
        {"move": "incwrap, $c_count, 4", "entries": 2},
        {"move": "incwrap, 1, 2", "hold": "prologue: false, rd_ptr_autoinc: 0"},
    ],
)
def test_a_held_queue_whose_pointer_moves_stays_an_input(how, tmp_path):
    x, held = noise(12, 1, 32, 32), noise(12, 1, 32, 32, seed=1)
    before = netlist(tmp_path, **how)
    for each in (before, before.rebalance().netlist, before.rebalance(microbatch=2).netlist):
        np.testing.assert_array_equal(each.run({"x": x, "held": held}, exact=True)["y"], x + held)


@pytest.mark.filterwarnings("ignore::tilewright.RuleWarning")
@pytest.mark.parametrize(
    "how",
    [
        {"move": "set, 0"},
        {"move": "incwrap, $c_count, 2"},
        {"move": "add, $held, $c_count"},
        {"move": "incwrap, 1, 2", "scope": "var"},
    ],
)
def test_a_pointer_that_comes_back_to_its_place_marks_a_constant(how, tmp_path):
    x, held = noise(4, 1, 32, 32), noise(1, 1, 32, 32)
    after = netlist(tmp_path, count=2, **how).rebalance().netlist
    np.testing.assert_array_equal(after.run({"x": x, "held": held}, exact=True)["y"], x + held)


def test_a_new_entry_for_each_microbatch_is_refused(tmp_path):
    with pytest.raises(tw.Refusal, match="a new entry for every 2 samples"):
        netlist(tmp_path, "incwrap, 1, 2", count=2).rebalance()
