"""Times `tilewright check` on whole models, and shows how its cost grows with a netlist's size.

    python bench/check.py VENDOR_DIR [--command FILE]

It exits with 1 if a model takes 3 CPU-seconds, or ten times the input costs over 15 times as much.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MOST_SECONDS = 3.0
MOST_GROWTH = 15.0
BLOCKS = "grid_size: [1, 1], t: 1, mblock: [2, 2], ublock: [2, 2], ublock_order: r"
FORMATS = "in_df: [Float16], out_df: Float16, intermed_df: Float16, acc_df: Float16"


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    exit_code: int


def cost_of_check(command: str, netlist: Path) -> Cost:
    process = subprocess.Popen(
        [command, "check", netlist], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, process.returncode)


def chain(epochs: int) -> str:
    """A legal netlist in which each epoch passes one queue through eight ops into the next."""
    queues, graphs, program = [], [], []
    for index in range(epochs + 1):
        writer = f"op_{index - 1}_7" if index else "HOST"
        place = f"[{index % 8}, {0x10000000 + index // 8 * 0x10000}]"
        queues.append(
            f"  q_{index}: {{input: {writer}, type: queue, entries: 1, {BLOCKS}, df: Float16,"
            f" target_device: 0, loc: dram, dram: [{place}]}}"
        )
    for index in range(epochs):
        graphs.append(f"  g_{index}:\n    target_device: 0\n    input_count: 1")
        for step in range(8):
            source = f"op_{index}_{step - 1}" if step else f"q_{index}"
            graphs.append(
                f"    op_{index}_{step}: {{type: exp, grid_loc: [0, {step}], inputs: [{source}],"
                f" {BLOCKS}, buf_size_mb: 2, {FORMATS}, math_fidelity: HiFi3}}"
            )
        program.append(
            f"    - execute: {{graph_name: g_{index}, queue_settings:"
            f" {{q_{index}: {{rd_ptr_local: 0, rd_ptr_global: 0}}}}}}"
        )
    head = ["devices: {arch: grayskull}", "queues:"]
    return "\n".join([*head, *queues, "graphs:", *graphs, "programs:", "  - run:", *program, ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendor_dir", type=Path)
    parser.add_argument("--command", default="tilewright")
    arguments = parser.parse_args()

    models = sorted(arguments.vendor_dir.glob("netlists/perf_lib/graph_tests/*/inference/*.yaml"))
    if not models:
        parser.error(f"{arguments.vendor_dir} holds no whole models")
    costs = [cost_of_check(arguments.command, model) for model in models]
    for model, cost in zip(models, costs, strict=True):
        name = f"{model.parts[-3]}/{model.stem}"
        print(f"{name:50} {cost.seconds:6.2f} s {cost.megabytes:6.0f} MiB  exit {cost.exit_code}")

    with tempfile.TemporaryDirectory() as folder:
        grown = []
        for epochs in (300, 3000):
            netlist = Path(folder) / f"chain_{epochs}.yaml"
            netlist.write_text(chain(epochs))
            grown.append(cost := cost_of_check(arguments.command, netlist))
            name = f"{epochs * 8} ops, {netlist.stat().st_size / 2**20:.1f} MiB"
            print(f"{name:50} {cost.seconds:6.2f} s {cost.megabytes:6.0f} MiB")
    time, memory = grown[1].seconds / grown[0].seconds, grown[1].megabytes / grown[0].megabytes
    print(f"Ten times the ops: {time:.1f} times the time, {memory:.1f} times the memory")

    quick = all(cost.seconds < MOST_SECONDS and cost.exit_code in (0, 1) for cost in costs)
    linear = max(time, memory) <= MOST_GROWTH and not any(cost.exit_code for cost in grown)
    return 0 if quick and linear else 1


if __name__ == "__main__":
    sys.exit(main())
