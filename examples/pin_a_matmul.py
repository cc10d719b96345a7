"""A large matrix product and a matrix-vector product: as searched, and then pinned by hand."""

from typing import Any

import numpy as np

import tilewright as tw


def compare(rows: int, inner: int, columns: int, pins: dict[str, Any], microbatch: int) -> None:
    graph = tw.Builder()
    weights = np.random.default_rng(0).standard_normal((inner, columns), np.float32)
    graph.output("y", (graph.input("x", (rows, inner)) @ weights).named("product"))

    print(f"\n== [{rows}, {inner}] x [{inner}, {columns}]\n")
    searched = tw.compile(graph, target="n150", microbatch=microbatch)
    print(searched.explain("product"))
    pinned = tw.compile(
        graph, target="n150", microbatch=microbatch, overrides={"ops": {"product": pins}}
    )
    print()
    for label, model in (("searched", searched), (f"pinned to {pins}", pinned)):
        slowest = max(model.plan.epochs, key=lambda epoch: epoch.period)
        rate = model.plan.samples_per_second
        print(f"{label}: modelled {rate:.1f} samples/s, set by {slowest.limiter}")
        assert not model.netlist.check()
    # A pin only narrows the search.
    assert searched.plan.cycles_per_sample <= pinned.plan.cycles_per_sample


compare(4096, 4096, 4096, {"grid": [4, 8]}, microbatch=4)
compare(1, 4096, 14336, {"grid": [1, 2]}, microbatch=1)
