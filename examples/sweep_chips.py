"""What would a larger chip, more L1 or faster DRAM be worth? Writes a table and a plot in sweep/.

Each point changes keys of an n150's description, so nothing is rebuilt.
"""

import small_encoder

import tilewright as tw

graph = tw.export(
    small_encoder.model(layers=1, width=768, heads=12), shapes={"input_ids": (1, 128)}
)
table = tw.sweep(
    graph,
    {
        "target.grid": [(4, 4), (8, 8), (12, 12)],
        "target.core.l1_bytes": [768 * 1024, 1464 * 1024],
        "target.dram.channel_gb_per_s": [10, 40],
    },
    target="n150",
    microbatch=16,
    cost="cores",
    folder="sweep",
)
print(table)
assert [row.cores for row in table.pareto()][-1] == 144
print("wrote sweep/table.csv and sweep/pareto.svg")
