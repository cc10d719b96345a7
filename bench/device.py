"""Runs real kernels on ttsim, and has onnxruntime or Tenstorrent's CPU model judge the results.

python bench/device.py models|random|answers --target n150 --device PATH/libttsim.so [NAME...]
"""

import argparse
import csv
import sys
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT / "tests" / "python"), str(ROOT / "examples")]

import tilewright as tw  # noqa: E402

MODELS = ["minilm", "resnet18", "yolov5s", "llama_block"]
TOLERANCE = 0.05
SAMPLES = 2


def relative_error(found: Any, wanted: Any) -> float:
    found, wanted = np.asarray(found, float), np.asarray(wanted, float)
    scale = np.linalg.norm(wanted) + 1e-4 * np.sqrt(wanted.size)
    return float(np.nan_to_num(np.linalg.norm(found - wanted) / scale, nan=np.inf))


def worst_error(found: Any, wanted: Any) -> float:
    return max(relative_error(found[name], wanted[name]) for name in wanted)


def median_error(found: Any, wanted: Any) -> float:
    return max(
        float(np.median(np.abs(found[name] - x)[x != 0] / np.abs(x[x != 0])))
        for name, x in wanted.items()
    )


def on_device(model: tw.Model, inputs: Any, arguments: Any) -> Any:
    device = model.to_device(arguments.device, python=arguments.python, timeout=arguments.timeout)
    return device.run(inputs, verify=False)


def models(arguments: Any) -> bool:
    import onnxruntime
    from models import prepare

    cache = ROOT / "build" / "models"
    cache.mkdir(parents=True, exist_ok=True)
    print("| Model | Target | Error | `run`'s error | Cosine | Same top answer | Seconds |")
    errors = []
    for name in arguments.names or MODELS:
        if not (cache / f"{name}.out.npy").exists():
            prepare(name, cache)
        path = cache / f"{name}.onnx"
        inputs = {key: array[:SAMPLES] for key, array in np.load(cache / f"{name}.in.npz").items()}
        if len(next(iter(inputs.values()))) < SAMPLES:
            inputs = {key: np.concatenate([x, np.flip(x)]) for key, x in inputs.items()}
        session = onnxruntime.InferenceSession(path)
        feeds = [{key: x[sample] for key, x in inputs.items()} for sample in range(SAMPLES)]
        wanted = np.array([session.run(None, feed)[0] for feed in feeds])
        model = tw.compile(path, target=arguments.target, runtime="metalium")
        started = time.perf_counter()
        found = next(iter(on_device(model, inputs, arguments).values()))
        seconds = time.perf_counter() - started
        rounded = next(iter(model.run(inputs, verify=False).values()))
        cosine = np.vdot(found, wanted) / np.linalg.norm(found) / np.linalg.norm(wanted)
        same = np.sum(found.argmax(-1) == wanted.argmax(-1))
        top = f"{same} of {SAMPLES}" if wanted.ndim == 3 else ""
        errors.append(relative_error(found, wanted))
        print(
            f"| {name} | {arguments.target} | {errors[-1]:.1%} "
            f"| {relative_error(rounded, wanted):.1%} | {cosine:.5f} | {top} | {seconds:.0f} |",
            flush=True,
        )
    return max(errors) < TOLERANCE


def random(arguments: Any) -> bool:
    from helpers import onnxruntime_outputs
    from random_onnx import RandomGraph

    tally: Counter[str] = Counter()
    for seed in map(int, arguments.names or range(200)):
        graph = RandomGraph(seed)
        inputs = {name: np.stack([x, np.flip(x)]) for name, x in graph.inputs.items()}
        answers = [
            onnxruntime_outputs(
                graph.model(), {name: x[sample].copy() for name, x in inputs.items()}
            )
            for sample in range(SAMPLES)
        ]
        wanted = {name: np.stack([answer[name] for answer in answers]) for name in answers[0]}
        try:
            model = tw.compile(
                graph.model(), target=arguments.target, runtime="metalium", threads=1
            )
            error = worst_error(on_device(model, inputs, arguments), wanted)
        except tw.Error as failure:
            tally["failed"] += 1
            print(seed, failure, flush=True)
            continue
        rounded = worst_error(model.run(inputs, verify=False), wanted)
        verdict = "within 5%" if error < TOLERANCE else "off, as `run` is"
        tally["off" if rounded < TOLERANCE <= error else verdict] += 1
        if error >= TOLERANCE:
            print(f"{seed}: {error:.3f}, and {rounded:.3f} by `run`: {graph.steps}", flush=True)
    print(arguments.target, dict(tally))
    return not tally["failed"] and not tally["off"]


def answers(arguments: Any) -> bool:
    with (arguments.vendor / "answers" / "index.tsv").open() as index:
        rows = list(csv.reader(index, delimiter="\t"))[1:]
    outcomes = defaultdict(list)
    for name, netlist, arch, *_ in rows:
        if arch != "wormhole_b0" or name not in (arguments.names or [name]):
            continue
        inputs = dict(np.load(arguments.vendor / "answers" / f"{name}.in.npz"))
        wanted = dict(np.load(arguments.vendor / "answers" / f"{name}.out.npz"))
        original = tw.Netlist.load(arguments.vendor / netlist, target="wormhole_b0")
        try:
            original.rebalance(threads=1)
        except tw.Refusal as refusal:
            cause = refusal.problems[0].message.partition(";")[0]
            outcomes[f"refused under Buda too: {cause}"].append(name)
            continue
        try:
            model = original.rebalance(target=arguments.target, runtime="metalium", threads=1)
            found, rounded = on_device(model, inputs, arguments), original.run(inputs)
            # The new program may loop less often than the original's.
            common = {name: x[: len(found[name])] for name, x in wanted.items()}
            # Where rounding spoils the original too, as when it divides by a sum that cancels,
            # a few elements would decide the norm.
            measure = worst_error if worst_error(rounded, wanted) < TOLERANCE else median_error
            error, allowed = measure(found, common), max(0.02, 3 * measure(rounded, wanted))
            outcome = "right" if error < allowed else f"wrong: {error:.3f}"
            outcome += f", by {measure.__name__}"
        except tw.Error as failure:
            outcome = f"{failure.problems[0].rule}: {failure.problems[0].message}"
        outcomes[outcome].append(name)
        print(name, outcome, file=sys.stderr, flush=True)
    for outcome, names in outcomes.items():
        print(f"{len(names)}: {outcome}: {', '.join(names)}")
    return not any(outcome.startswith(("wrong", "device")) for outcome in outcomes)


def main() -> int:
    suites = {suite.__name__: suite for suite in (models, random, answers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites)
    parser.add_argument("names", nargs="*", help="models, seeds or netlists; by default all")
    parser.add_argument("--target", default="n150")
    parser.add_argument("--device", required=True)
    parser.add_argument("--python", default=ROOT / ".venv-device" / "bin" / "python")
    parser.add_argument("--timeout", type=float, default=1800)
    parser.add_argument("--vendor", type=Path, help="Tenstorrent's files, for `answers`")
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", tw.RuleWarning)
    return int(not suites[arguments.suite](arguments))


if __name__ == "__main__":
    sys.exit(main())
