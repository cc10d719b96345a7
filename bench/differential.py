"""Looks for silent errors: random ONNX graphs on every board and format, against onnxruntime.

python bench/differential.py [--first SEED] [--count N] [--jobs N] [--warnings]
"""

import argparse
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "python"))

from differential import FORMATS, Verdict, judge


def print_table(by_format: dict[str, list[Verdict]]) -> None:
    print("| Format | Graphs | Right with `--exact` | Right rounded | Refused, or silently wrong |")
    print("|---|--:|--:|--:|--:|")
    for name in FORMATS:
        verdicts = by_format[name]
        exact = sum(verdict.exact_is_right for verdict in verdicts)
        rounded = sum(verdict.rounded_is_right for verdict in verdicts)
        faults = sum(bool(verdict.faults) for verdict in verdicts)
        print(f"| {name} | {len(verdicts)} | {exact} | {rounded} | {faults} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--warnings", action="store_true", help="show those that excuse an error")
    arguments = parser.parse_args()

    by_format: dict[str, list[Verdict]] = defaultdict(list)
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for verdict in pool.map(judge, range(arguments.first, arguments.first + arguments.count)):
            by_format[verdict.options["format"]].append(verdict)
            right = verdict.exact_is_right and verdict.rounded_is_right
            if notes := verdict.faults or (arguments.warnings and not right and verdict.warnings):
                label = "FAULT" if verdict.faults else "warned"
                print(
                    label, verdict.seed, *verdict.options.values(), verdict.steps, notes, flush=True
                )
    print_table(by_format)
    return int(any(verdict.faults for verdicts in by_format.values() for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
