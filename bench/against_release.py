"""Compiles the models of bench/models.py with two builds, and prices both results with this one.

    python bench/against_release.py OTHER_TILEWRIGHT [NAME...] [--target T] [--microbatch N]

OTHER_TILEWRIGHT is the `tilewright` command of another commit. Both get the default options.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from models import SOURCES, command, prepare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(SOURCES))
    parser.add_argument("--target", default="n150")
    parser.add_argument("--microbatch", default="64")
    parser.add_argument("--cache", type=Path, default=Path("build/models"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    flags = ["--target", options.target, "--microbatch", options.microbatch]

    print("| Model | The other's, samples/s | This one's | Gain |\n|---|--:|--:|--:|")
    gains = []
    for name in options.names or SOURCES:
        if not (options.cache / f"{name}.out.npy").exists():
            prepare(name, options.cache)
        with tempfile.TemporaryDirectory() as scratch:
            graph, folder = Path(scratch, "graph.json"), Path(scratch, "out")
            importer = [sys.executable, "-m", "tilewright.onnx_import"]
            subprocess.run([*importer, options.cache / f"{name}.onnx", graph], check=True)
            other = [options.other, "compile", graph, "-o", folder, *flags]
            if subprocess.run(other, capture_output=True, check=False).returncode != 0:
                print(f"| {name} | refused | | |", flush=True)
                continue
            before = min(
                command(question, folder)[0]["samples_per_second"]
                for question in ("estimate", "simulate")
            )
            now = command("compile", graph, "-o", folder, *flags)[0]["samples_per_second"]
        gains.append(now / before)
        print(f"| {name} | {before:,.0f} | {now:,.0f} | {gains[-1]:.2f} |", flush=True)
    print(f"| Geometric mean | | | {geometric_mean(gains):.2f} |")


if __name__ == "__main__":
    main()
