"""Rebalances Tenstorrent's BERT netlists, and prints the modelled gain and how well it holds.

    python bench/rebalance.py VENDOR_DIR [--quick] [--chart docs/rebalance.svg]

`--quick` stops after the first table. It exits with 1 if a result breaks a rule or deadlocks.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import yaml
from rebalance_chart import Bar, chart_svg

ROOT = Path(__file__).parents[1]
GRIDS = {"grayskull": "10x12", "wormhole_b0": "8x8"}
ASSUMED = {
    "epoch switch": [("epoch_switch_cycles",)],
    "NoC links": [("noc", "link_bytes_per_cycle")],
    "DRAM": [("dram", "channel_gb_per_s")],
}
WINDOW_CYCLES = (400, 3000)


@dataclass
class Case:
    original: Path
    folder: Path
    cycles: dict[str, float] = field(default_factory=dict)
    seconds: float = 0
    megabytes: float = 0

    @property
    def arch(self) -> str:
        return self.original.parents[1].name

    @property
    def name(self) -> str:
        return ("wormhole " if self.arch != "grayskull" else "") + self.original.stem[5:]

    @property
    def is_newest(self) -> bool:
        return self.original.stem.endswith("_v3") or self.arch != "grayskull"

    def gain(self, key: str) -> float:
        return self.cycles["original"] / self.cycles[key]


class Bench:
    def __init__(self, bin_dir: Path, scratch: Path) -> None:
        self.bin_dir, self.scratch = bin_dir, scratch

    def command(self, *arguments: object) -> tuple[Any, float, float]:
        """The command's JSON, its seconds and its peak megabytes."""
        started = time.perf_counter()
        words = [str(self.bin_dir / "tilewright"), *map(str, arguments), "--json"]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(
                f"{' '.join(words)} exited with {process.returncode}:\n{output.decode()[:2000]}"
            )
        return json.loads(output), time.perf_counter() - started, usage.ru_maxrss / 1024

    def cycles(self, *arguments: object) -> float:
        return float(self.command(*arguments)[0]["cycles_per_sample"])

    def rebalanced(self, case: Case, *options: str) -> float:
        other = self.scratch / "other"
        return self.cycles(
            "rebalance", case.original, "-o", other, "--grid", GRIDS[case.arch], *options
        )

    def measure(self, case: Case) -> None:
        plan, case.seconds, case.megabytes = self.command(
            "rebalance", case.original, "-o", case.folder, "--grid", GRIDS[case.arch]
        )
        self.command("check", case.folder)
        case.cycles = {
            "original": self.cycles("estimate", case.original),
            "ribbon": self.rebalanced(case, "--policy", "ribbon"),
            "optimal": plan["cycles_per_sample"],
            "search bound": plan["search_bound_cycles"],
            "work bound": plan["lower_bound_cycles"],
        }

    def gain_under(self, case: Case, command: str, *options: object) -> float:
        before = self.cycles(command, case.original, *options)
        return before / self.cycles(command, case.folder / "netlist.yaml", *options)

    def target_with(self, arch: str, changes: dict[tuple[str, ...], float]) -> Path:
        target: dict[str, Any] = {"base": arch}
        for path, value in changes.items():
            section = target.setdefault(path[0], {}) if len(path) > 1 else target
            section[path[-1]] = value
        file = self.scratch / "target.yaml"
        file.write_text(yaml.safe_dump(target))
        return file

    def gain_with_scaled(self, case: Case, constant: str, factor: float) -> float:
        (source,) = ROOT.glob(f"arch/*/{case.arch}.yaml")
        chip = yaml.safe_load(source.read_text())
        values = {
            path: (chip[path[0]] if len(path) > 1 else chip)[path[-1]] for path in ASSUMED[constant]
        }
        changes = {path: value * factor for path, value in values.items()}
        if constant == "epoch switch":
            changes = {path: round(value) for path, value in changes.items()}
        return self.gain_under(case, "estimate", "--target", self.target_with(case.arch, changes))

    def gain_with_window(self, case: Case, cycles: float) -> float:
        changes: dict[tuple[str, ...], float] = {("firmware", "window_cycles"): cycles}
        return self.gain_under(case, "estimate", "--target", self.target_with(case.arch, changes))

    def placed_by_us(self, case: Case) -> float:
        return float(
            subprocess.check_output([self.bin_dir / "bench_dram_placement", case.original])
        )


def summary_row(label: str, cases: list[Case], gains: list[float]) -> str:
    newest = [gain for case, gain in zip(cases, gains, strict=True) if case.is_newest]
    figures = (geometric_mean(gains), min(gains), geometric_mean(newest), min(newest))
    return f"| {label} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |"


def print_gains(bench: Bench, cases: list[Case]) -> None:
    columns = ["ribbon", "optimal", "search bound", "work bound"]
    titles = " | ".join(column.capitalize() for column in columns)
    print(f"| Netlist | Original, cycles | {titles} | Seconds | MB |")
    print("|---|" + "--:|" * 7)
    for case in cases:
        bench.measure(case)
        gains = " | ".join(f"{case.gain(column):.2f}" for column in columns)
        print(
            f"| {case.name} | {case.cycles['original']:,.0f} | {gains} "
            f"| {case.seconds:.1f} | {case.megabytes:.0f} |",
            flush=True,
        )
    print(
        "\n| Gain | Mean of all | Least | Mean of the newest | Least of them |\n|---|" + "--:|" * 4
    )
    print(summary_row("Estimated, fitted kernels", cases, [case.gain("optimal") for case in cases]))
    over_ribbon = [case.gain("optimal") / case.gain("ribbon") for case in cases]
    print(summary_row("Over `--policy ribbon`", cases, over_ribbon))


def print_robustness(bench: Bench, cases: list[Case]) -> None:
    def row(label: str, gains: list[float]) -> None:
        print(summary_row(label, cases, gains), flush=True)

    row(
        "Estimated, vendor kernels",
        [bench.gain_under(c, "estimate", "--kernels", "vendor") for c in cases],
    )
    row("Simulated", [bench.gain_under(case, "simulate") for case in cases])
    for cycles in WINDOW_CYCLES:
        row(f"A window costs {cycles:,}", [bench.gain_with_window(c, cycles) for c in cases])
    for constant in ASSUMED:
        for word, factor in (("halved", 0.5), ("doubled", 2)):
            row(
                f"{constant} {word}",
                [bench.gain_with_scaled(case, constant, factor) for case in cases],
            )

    placed = [bench.placed_by_us(case) for case in cases]
    plain = [bench.rebalanced(case, "--no-rewrites") for case in cases]
    row(
        "From DRAM placement alone",
        [c.cycles["original"] / p for c, p in zip(cases, placed, strict=True)],
    )
    row("Then from grids and cuts", [p / q for p, q in zip(placed, plain, strict=True)])
    row("Then from rewrites", [q / c.cycles["optimal"] for c, q in zip(cases, plain, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendor", type=Path)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/release/bin")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    originals = sorted(
        arguments.vendor.glob("netlists/perf_lib/graph_tests/*/inference/bert_*.yaml")
    )
    if not originals:
        sys.exit(f"{arguments.vendor} holds no BERT netlists")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.bin, Path(scratch))
        cases = [Case(path, Path(scratch) / str(index)) for index, path in enumerate(originals)]
        print_gains(bench, cases)
        if arguments.chart:
            bars = [
                Bar(
                    c.name, c.is_newest, c.gain("ribbon"), c.gain("optimal"), c.gain("search bound")
                )
                for c in cases
            ]
            arguments.chart.write_text(chart_svg(bars))
        if not arguments.quick:
            print_robustness(bench, cases)


if __name__ == "__main__":
    main()
