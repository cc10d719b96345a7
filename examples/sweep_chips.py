"""What would a larger chip, more L1 or faster DRAM be worth? Writes sweep.svg.

Each point is a target file of two lines, so nothing is rebuilt.
"""

import tempfile
from pathlib import Path

import small_encoder

import tilewright as tw

MODEL = small_encoder.model(layers=1, width=768, heads=12)
SHAPES = {"input_ids": (1, 128)}
# For each sweep: its line of YAML, and the values that fill it in.
SWEEPS: dict[str, tuple[str, dict[int, float]]] = {
    "cores": ("grid: [{0}, {0}]", {side * side: side for side in (4, 6, 8, 12)}),
    "L1 of a core, KiB": (
        "core: {{l1_bytes: {0}}}",
        {kib: kib * 1024 for kib in (512, 768, 1464, 2928)},
    ),
    "DRAM, GB/s": ("dram: {{channel_gb_per_s: {0}}}", {6 * x: x for x in (5, 10, 20, 40)}),
}
PANEL, HEIGHT, MARGIN = 260, 180, 40


def samples_per_second(change: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "what_if.yaml"
        target.write_text(f"base: n150\n{change}\n")
        model = tw.compile(MODEL, target=target, shapes=SHAPES, microbatch=16)
        assert not model.netlist.check()
        return float(model.plan.samples_per_second)


def label(x: float, y: float, words: object) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="middle">{words}</text>'


def panel(left: int, title: str, rates: dict[int, float], top_rate: float) -> str:
    floor = MARGIN + HEIGHT
    width = (PANEL - MARGIN) / len(rates)
    parts = [label(left + (PANEL - MARGIN) / 2, floor + 36, title)]
    for index, (value, rate) in enumerate(rates.items()):
        middle, height = left + (index + 0.5) * width, HEIGHT * rate / top_rate
        parts += [
            f'<rect x="{middle - 18:.0f}" y="{floor - height:.0f}" width="36"'
            f' height="{height:.0f}" fill="#2563eb"/>',
            label(middle, floor - height - 4, f"{rate:.0f}"),
            label(middle, floor + 16, value),
        ]
    return "\n".join(parts)


def chart(results: dict[str, dict[int, float]]) -> str:
    top_rate = max(max(rates.values()) for rates in results.values())
    width = MARGIN + PANEL * len(results)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}"'
            f' height="{HEIGHT + 2 * MARGIN + 10}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            label(width / 2, 16, "Modelled samples a second on an n150, with one thing changed"),
            *(
                panel(MARGIN + index * PANEL, title, rates, top_rate)
                for index, (title, rates) in enumerate(results.items())
            ),
            "</svg>\n",
        ]
    )


results = {}
for title, (line, values) in SWEEPS.items():
    results[title] = {key: samples_per_second(line.format(x)) for key, x in values.items()}
    print(title, {key: round(rate) for key, rate in results[title].items()})
assert results["cores"][144] > results["cores"][16]
Path("sweep.svg").write_text(chart(results))
print("wrote sweep.svg")
