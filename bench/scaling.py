"""Shows how the time of a compile grows with the layers, when no two layers are alike.

    python bench/scaling.py [--layers 6]

It exits with 1 if ten times the layers cost more than twelve times the time.
"""

from __future__ import annotations

import argparse
import sys
import time

import numpy as np

import tilewright as tw

MOST_GROWTH = 12.0
SEQUENCE, WIDTH, HEAD = 128, 256, 32


def encoder(layers: int) -> tw.Builder:
    """Each layer has its own pair of head count and hidden width."""
    rng = np.random.default_rng(0)

    def weights(rows: int, columns: int) -> np.ndarray:
        return rng.normal(size=(rows, columns)).astype(np.float32)

    graph = tw.Builder()
    x = graph.input("x", (SEQUENCE, WIDTH))
    for layer in range(layers):
        heads, hidden = 2 + layer % 7, 64 * (4 + layer % 17)
        q, k, v = (
            (x @ weights(WIDTH, heads * HEAD)).reshape((SEQUENCE, heads, HEAD)).transpose((1, 0, 2))
            for _ in range(3)
        )
        mixed = (tw.ops.softmax(q @ k.mT) @ v).transpose((1, 0, 2)).reshape((SEQUENCE, -1))
        x = tw.ops.layer_norm(x + mixed @ weights(heads * HEAD, WIDTH))
        x = tw.ops.layer_norm(x + tw.ops.gelu(x @ weights(WIDTH, hidden)) @ weights(hidden, WIDTH))
    graph.output("y", x)
    return graph


def seconds_to_compile(layers: int, target: str) -> float:
    graph = encoder(layers)
    started = time.process_time()
    tw.compile(graph, target=target)
    return time.process_time() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=6)
    layers = parser.parse_args().layers
    worst = 0.0
    for target in ("grayskull", "wormhole_b0"):
        few, many = (seconds_to_compile(count, target) for count in (layers, 10 * layers))
        print(
            f"{target}: {layers} layers {few:.2f} CPU s, {10 * layers} layers {many:.2f} CPU s,"
            f" {many / few:.1f} times as long"
        )
        worst = max(worst, many / few)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
