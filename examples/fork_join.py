"""Finds the deadlock in fork_join.yaml and cures it twice: by hand, and by mapping it again."""

import tempfile
from pathlib import Path

import tilewright as tw

SOURCE = Path(__file__).with_suffix(".yaml")

hanging = tw.Netlist.load(SOURCE)
stuck = hanging.simulate()
print(stuck)
assert stuck.deadlock is not None

tiles = stuck.cures[0].input_buf_min_size_tiles
with tempfile.TemporaryDirectory() as folder:
    edited = Path(folder) / "cured.yaml"
    edited.write_text(SOURCE.read_text().replace("tiles: [0, 0]", f"tiles: [{tiles}, 0]"))
    by_hand = tw.Netlist.load(edited).simulate()
assert by_hand.deadlock is None
print(f"With room for {tiles} tiles: {by_hand.cycles_per_sample:.0f} modelled cycles a sample.")

# That is the least room which works. The compiler also sizes buffers for pace, and regrids.
remapped = hanging.rebalance().netlist.simulate()
assert remapped.deadlock is None
print(f"Rebalanced: {remapped.cycles_per_sample:.0f} modelled cycles a sample.")
