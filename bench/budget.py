"""Plots modelled speed against error, for `max_error` and for every uniform precision.

    python bench/budget.py [minilm] [resnet50] [--budgets 0.05 0.1] [-o budget.svg]

Each model is calibrated on 8 samples and judged on 8 others as well. It exits with 1 if a budget is
exceeded by over a tenth on those, or if a uniform precision within the budget is as fast.
"""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import cbook
from models import Inputs, prepare

import tilewright as tw

SAMPLES = 8
UNSEEN_ALLOWANCE = 1.1
FORMATS = [
    ("Float16_b", "Float16_b"),
    ("Float16_b", "Bfp8_b"),
    ("Bfp8_b", "Bfp8_b"),
    ("Bfp8_b", "Bfp4_b"),
]
FIDELITIES = ["HiFi3", "HiFi2", "LoFi"]
SENTENCES = [
    "The ferry leaves at dawn, whatever the weather.",
    "She planted beans along the south wall, where the soil warms first.",
    "Interest rates rose for the third time this year.",
    "A compiler turns one program into another that means the same.",
    "Nobody had told the goalkeeper that the match had been moved.",
    "Boil the potatoes for twenty minutes, and then drain them.",
    "The committee will meet again on Thursday to hear the witnesses.",
    "Glaciers carve valleys that are wide at the bottom.",
    "His second novel sold badly, but the critics loved it.",
    "Can you send me the invoice before the end of the month?",
    "The vaccine must be kept cold until it is used.",
    "Two violins and a cello were waiting in the empty hall.",
]


def texts(rng: np.random.Generator) -> Inputs:
    """Passages of one to eight sentences."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    passages = [
        " ".join(rng.choice(SENTENCES, rng.integers(1, 9), replace=False))
        for _ in range(2 * SAMPLES)
    ]
    tokens = tokenizer(passages, padding="max_length", max_length=128, return_tensors="np")
    return {name: array[:, None] for name, array in tokens.items()}


def photographs(rng: np.random.Generator) -> Inputs:
    """Parts of matplotlib's sample photograph, at any scale and turned any way."""
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        pixels = (plt.imread(file) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    parts = []
    for _ in range(2 * SAMPLES):
        side = rng.integers(160, 512)
        rows, cols = (
            rng.integers(size - side) + np.arange(224) * side // 224 for size in pixels.shape[:2]
        )
        parts.append(np.rot90(pixels[rows][:, cols], rng.integers(4)).transpose(2, 0, 1))
    return {"pixel_values": np.array(parts, np.float32)[:, None]}


SOURCES = {"minilm": texts, "resnet50": photographs}


@dataclass
class Point:
    label: str
    speed: float
    error: float


def only(outputs: Any) -> Any:
    (array,) = outputs.values()
    return array.astype(np.float64)


def error_of(model: tw.Model, inputs: Inputs, exact: Any) -> float:
    rounded = only(model.run(inputs, verify=False))
    return float(np.linalg.norm(rounded - exact) / np.linalg.norm(exact))


def uniform_points(graph: Any, target: str, inputs: Inputs) -> list[Point]:
    """The default comes first."""
    points, netlists, exact = [], set(), None
    for approximate, (format, weights), fidelity in product([False, True], FORMATS, FIDELITIES):
        model = tw.compile(
            graph,
            target=target,
            format=format,
            weight_format=weights,
            fidelity=fidelity,
            approximate=approximate,
        )
        if approximate and model.netlist.text in netlists:
            break  # It has no function to approximate.
        netlists.add(model.netlist.text)
        exact = only(model.run(inputs, exact=True)) if exact is None else exact
        label = f"{format}, weights {weights}, {fidelity}" + ", approximate" * approximate
        points.append(Point(label, model.plan.samples_per_second, error_of(model, inputs, exact)))
        print(f"{label}: {points[-1].speed:.0f}/s, {points[-1].error:.3f}", file=sys.stderr)
    return points


def draw(axes: Any, name: str, uniform: list[Point], chosen: list[Point]) -> None:
    for points, style in [
        (uniform, {"fmt": "o", "color": "gray", "label": "one precision for all ops"}),
        (uniform[:1], {"fmt": "s", "color": "black", "label": "the default"}),
        (chosen, {"fmt": "D-", "color": "tab:red", "label": "--max-error"}),
    ]:
        axes.errorbar([p.error for p in points], [p.speed for p in points], **style)
    for point in chosen:
        place = (point.error, point.speed)
        axes.annotate(point.label, place, (-8, 4), textcoords="offset points", ha="right")
    axes.set(title=name, xscale="log", xlabel="relative error", ylabel="modelled samples/s")
    axes.grid(alpha=0.3)


def measure(name: str, options: argparse.Namespace, axes: Any) -> bool:
    if not (options.cache / f"{name}.out.npy").exists():
        prepare(name, options.cache)
    graph = tw.export(options.cache / f"{name}.onnx")
    samples = SOURCES[name](np.random.default_rng(0))
    seen = {key: array[:SAMPLES] for key, array in samples.items()}
    unseen = {key: array[SAMPLES:] for key, array in samples.items()}
    uniform = uniform_points(graph, options.target, seen)
    chosen, holds = [], True
    for budget in options.budgets:
        clock, cpu = time.perf_counter(), time.process_time()
        model = tw.compile(graph, target=options.target, max_error=budget, calibration=seen)
        clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
        point = Point(f"{budget:g}", model.plan.samples_per_second, model.plan.error_budget.error)
        elsewhere = error_of(model, unseen, only(model.run(unseen, exact=True)))
        rivals = [rival for rival in uniform if rival.error <= budget] or uniform[:1]
        rival = max(rivals, key=lambda rival: rival.speed)
        print(
            f"| {name} | {budget:g} | {point.error:.3f} | {elsewhere:.3f} | {point.speed:.0f} "
            f"| {point.speed / uniform[0].speed:.2f} | {point.speed / rival.speed:.2f} "
            f"| {rival.label} | {clock:.0f} | {cpu:.0f} |",
            flush=True,
        )
        chosen.append(point)
        holds &= elsewhere <= UNSEEN_ALLOWANCE * budget and point.speed > rival.speed
    draw(axes, f"{name} on {options.target}", uniform, chosen)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join(SOURCES))
    parser.add_argument("--budgets", nargs="*", type=float, default=[0.05, 0.1])
    parser.add_argument("--target", default="n150")
    parser.add_argument("--cache", type=Path, default=Path("build/models"))
    parser.add_argument("-o", "--output", type=Path, default=Path("build/budget.svg"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", tw.RuleWarning)

    names = options.names or list(SOURCES)
    plt.rcParams["svg.fonttype"] = "none"
    figure, panels = plt.subplots(
        1, len(names), figsize=(5 * len(names), 4), squeeze=False, layout="constrained"
    )
    print(
        "| Model | Budget | Error | On unseen samples | Modelled samples/s | Times the default "
        "| Times the best uniform | Which is | Seconds | CPU seconds |"
    )
    print("|---" * 10 + "|")
    held = [measure(name, options, axes) for name, axes in zip(names, panels[0], strict=True)]
    panels[0][0].legend(loc="lower right")
    figure.savefig(
        options.output, metadata={"Date": None} if options.output.suffix == ".svg" else {}
    )
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
