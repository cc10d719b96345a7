"""A plain function over tw.ops, compiled once for each shape that it meets."""

from typing import Any

import numpy as np

import tilewright as tw


def block(x: Any, w: Any) -> Any:
    return tw.ops.gelu(x @ w) + x


compiled = tw.jit(block, target="e150")

rng = np.random.default_rng(0)
w = rng.normal(size=(256, 256)) / 16
for rows in (128, 77, 128):
    x = rng.normal(size=(rows, 256))
    # Given arrays, tw.ops compute at once, so the function is its own reference.
    expected = block(x, w)
    error = np.linalg.norm(compiled(x, w) - expected) / np.linalg.norm(expected)
    print(f"{rows} rows: relative error {error:.4f}; {len(compiled.models)} compiled so far")
    assert error < 0.02

print(compiled.models[0].plan)
