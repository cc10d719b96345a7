"""Edits an emitted netlist by hand, then uses the commands to see what the edit did."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import tilewright as tw


def tilewright(*arguments: Any, expect: int = 0) -> Any:
    print("$ tilewright", *arguments, flush=True)
    line = [sys.executable, "-m", "tilewright", *arguments, "--json"]
    result = subprocess.run(line, stdout=subprocess.PIPE, cwd=folder)
    assert result.returncode == expect
    return json.loads(result.stdout)


def measure() -> tuple[float, float]:
    tilewright("check", "out")
    tilewright("run", "out", "--inputs", "in.npz", "-o", "out.npz")
    error = np.linalg.norm(np.load(folder / "out.npz")["y"] - expected) / np.linalg.norm(expected)
    rate = tilewright("estimate", "out")["samples_per_second"]
    print(f"relative error {error:.4f}, modelled {rate:.0f} samples/s\n")
    return float(error), rate


rng = np.random.default_rng(0)
x, weights = rng.normal(size=(256, 1024)), rng.normal(size=(1024, 1024))
expected = x @ weights
graph = tw.Builder()
graph.output("y", graph.input("x", x.shape) @ weights)

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    np.savez(folder / "in.npz", x=x)
    tw.compile(graph, target="n150", grid=(4, 4), fidelity="HiFi4").save(folder / "out")
    netlist = folder / "out" / "netlist.yaml"
    emitted = netlist.read_text()
    error, rate = measure()

    print("# One pass of the multiplier instead of four is faster, and coarser.")
    netlist.write_text(emitted.replace("math_fidelity: HiFi4", "math_fidelity: LoFi"))
    coarse_error, fast_rate = measure()
    assert coarse_error > error and fast_rate > rate

    print("# An op cannot stand off the chip.")
    row, column = next(iter(tw.Netlist.load(netlist).ops.values())).location
    netlist.write_text(emitted.replace(f"grid_loc: [{row}, {column}]", "grid_loc: [20, 0]"))
    assert tilewright("check", "out", expect=1)["problems"][0]["rule"] == "grid-off-chip"
