"""Compiles models for one chip and for every chip of a board, and compares the two plans.

python bench/boards.py [--target n300] MODEL.onnx...
"""

import argparse
import time
from pathlib import Path

import numpy as np

import tilewright as tw


def sample_inputs(model: tw.Model, samples: int) -> dict[str, np.ndarray]:
    """Noise for real inputs; zeros and ones, which suit ids and masks alike, for the others."""
    rng = np.random.default_rng(0)
    return {
        name: rng.standard_normal((samples, *spec.shape)).astype(spec.dtype)
        if np.issubdtype(spec.dtype, np.floating)
        else rng.integers(0, 2, (samples, *spec.shape)).astype(spec.dtype)
        for name, spec in model.inputs.items()
    }


def compare(path: Path, target: str) -> str:
    alone = tw.compile(path, target=target, chips=1)
    start = time.process_time()
    spread = tw.compile(path, target=target)
    seconds = time.process_time() - start

    plan = spread.plan
    inputs = sample_inputs(alone, plan.copies)
    expected, found = alone.run(inputs, exact=True), spread.run(inputs, exact=True)
    same = all(np.array_equal(expected[name], found[name]) for name in expected)
    return (
        f"{path.stem:<16} {alone.plan.samples_per_second:>10.1f} {plan.samples_per_second:>10.1f}"
        f" {plan.samples_per_second / alone.plan.samples_per_second:>6.2f} {plan.copies:>6}"
        f" {'same' if same else 'DIFFER':>8} {seconds:>6.1f}  {plan.host_limiter or ''}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--target", default="n300")
    arguments = parser.parse_args()
    print(f"Modelled samples a second on {arguments.target}.")
    print(
        f"{'model':<16} {'one chip':>10} {'all chips':>10} {'gain':>6} {'copies':>6}"
        f" {'outputs':>8} {'CPU s':>6}  host link that sets the pace"
    )
    for path in arguments.models:
        print(compare(path, arguments.target), flush=True)


if __name__ == "__main__":
    main()
