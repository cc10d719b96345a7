"""Compiles whole networks, checks and simulates each netlist, and compares it with its framework.

    python bench/models.py [NAME...] [--targets n150 e150] [--cache DIR] [--backend DIR] [--no-run]

With no name it takes them all: pretrained models from Hugging Face, others with seeded weights, and
the nine light models of the onnx package. PyTorch judges a module, and onnxruntime an ONNX file.
It exits with 1 if any falls short.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from brought_models import MODULES, PRETRAINED_MODULES, without_rounding
from samples import TEXT, pictures

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("tests/python", "examples")]

Inputs = dict[str, Any]
Source = Callable[[], tuple[onnx.ModelProto, Inputs]]

LIGHT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
EXACT_TOLERANCE = 1e-3
# An answer is clear when the judge's best score leads its second by this much.
CLEAR_LEAD = 1.0


def pretrained(repository: str, kind: str) -> tuple[onnx.ModelProto, Inputs]:
    import architectures
    import torch
    import transformers

    inner = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(repository)
    inner.config.use_cache = False
    if kind == "ImageClassification":
        samples = {"pixel_values": pictures()}
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        tokens = tokenizer(2 * TEXT, padding="max_length", max_length=128, return_tensors="np")
        samples = {name: array[None] for name, array in tokens.items()}

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = inner

        def forward(self, *tensors: Any) -> Any:
            return self.model(**dict(zip(samples, tensors, strict=True))).logits

    return architectures.to_onnx(Logits(), {k: v[0] for k, v in samples.items()}), samples


def demo_model(file: str = "onnx/model.onnx") -> tuple[onnx.ModelProto, Inputs]:
    import demo

    _, samples = demo.pretrained()
    model = onnx.load(demo.download(file))
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, (1, demo.SEQUENCE), strict=True):
            dim.dim_value = size
    return model, {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def seeded(name: str, shape: tuple[int, ...]) -> tuple[onnx.ModelProto, Inputs]:
    import architectures

    model, inputs = architectures.seeded(getattr(architectures, name), shape)
    return model, {name: array[None] for name, array in inputs.items()}


def light(path: Path) -> tuple[onnx.ModelProto, Inputs]:
    model = onnx.load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    (name,) = (value.name for value in model.graph.input if value.name not in weights)
    return model, {name: pictures()[:1]}


PRETRAINED: dict[str, Source] = {
    "resnet18": partial(pretrained, "microsoft/resnet-18", "ImageClassification"),
    "resnet50": partial(pretrained, "microsoft/resnet-50", "ImageClassification"),
    "vit_base": partial(pretrained, "google/vit-base-patch16-224", "ImageClassification"),
    "bert_base": partial(pretrained, "google-bert/bert-base-uncased", "MaskedLM"),
    "gpt2": partial(pretrained, "openai-community/gpt2", "CausalLM"),
}
SOURCES: dict[str, Source] = {
    "minilm": demo_model,
    "minilm_quantised": partial(demo_model, "onnx/model_quantized.onnx"),
    **PRETRAINED,
    "yolov5s": partial(seeded, "YoloV5", (1, 3, 320, 320)),
    "mobilenet_v2": partial(seeded, "mobilenet_v2", (1, 3, 224, 224)),
    "mobilenet_v3": partial(seeded, "mobilenet_v3", (1, 3, 224, 224)),
    "unet": partial(seeded, "unet", (1, 3, 128, 128)),
    "llama_block": partial(seeded, "LlamaBlock", (1, 128, 512)),
    **{path.stem: partial(light, path) for path in sorted(LIGHT.glob("*.onnx"))},
}
# Their first output has a score for each class or word.
CHOOSERS = {*PRETRAINED, *PRETRAINED_MODULES} - {"dinov2"}
POLICIES = {"yolov5s": ["optimal", "ribbon"]}


def prepare_module(name: str, cache: Path) -> None:
    import families

    import tilewright as tw

    module, inputs = MODULES[name]()
    tw.export(module, inputs).save(cache / f"{name}.json")
    np.savez(cache / f"{name}.in.npz", **{key: x.numpy()[None] for key, x in inputs.items()})
    first, *others = families.answers(module, inputs).items()
    np.savez(cache / f"{name}.others.npz", **{key: array[None] for key, array in others})
    np.save(cache / f"{name}.out.npy", first[1][None])


def prepare(name: str, cache: Path) -> None:
    """Writes NAME.onnx, NAME.in.npz, and the judge's answer as NAME.out.npy.

    A module is NAME.json instead, and its further outputs are NAME.others.npz.
    """
    if name in MODULES:
        return prepare_module(name, cache)
    model, samples = SOURCES[name]()
    onnx.save(model, cache / f"{name}.onnx")
    np.savez(cache / f"{name}.in.npz", **samples)
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(without_rounding(model).SerializeToString())
    feeds = [dict(zip(samples, row, strict=True)) for row in zip(*samples.values(), strict=True)]
    np.save(cache / f"{name}.out.npy", [session.run(None, feed)[0] for feed in feeds])


class Failed(Exception):
    pass


def command(*arguments: Any) -> tuple[Any, float, float]:
    """The JSON that a tilewright command prints, its CPU seconds and its peak megabytes."""
    with tempfile.TemporaryFile("w+") as out:
        line = [sys.executable, "-m", "tilewright", *map(str, arguments), "--json"]
        process = subprocess.Popen(line, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        out.seek(0)
        if status != 0:
            raise Failed(f"{arguments[0]}: {' '.join(out.read(600).split())}")
        return json.load(out), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def answers(folder: Path, inputs: Path, *flags: str) -> Inputs:
    command("run", folder, "--inputs", inputs, "-o", folder.with_suffix(".npz"), *flags)
    return dict(np.load(folder.with_suffix(".npz")))


def relative_error(found: Any, wanted: Any) -> float:
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def cosine_of(found: Any, wanted: Any) -> float:
    return float(np.vdot(found, wanted) / np.linalg.norm(found) / np.linalg.norm(wanted))


def same_top_answers(scores: Any, wanted: Any) -> Any:
    """For each image or token to which the judge has a clear answer."""
    second, best = np.moveaxis(np.sort(wanted)[..., -2:], -1, 0)
    return (scores.argmax(-1) == wanted.argmax(-1))[best - second >= CLEAR_LEAD]


def measure(
    name: str, cache: Path, folder: Path, flags: list[str], checks: list[str], run: bool
) -> str:
    source = cache / f"{name}.{'json' if name in MODULES else 'onnx'}"
    plan, seconds, megabytes = command("compile", source, "-o", folder, *flags)
    command("check", folder, *checks)
    rate = plan["samples_per_second"]
    row = f"{seconds:.1f} | {megabytes:.0f} | {len(plan['epochs'])} | {rate:.0f} | "
    if not run:
        return row + "| |"
    command("simulate", folder)
    runs = [answers(folder, cache / f"{name}.in.npz", flag) for flag in ("--exact", "--no-verify")]
    first, others = next(iter(runs[0])), {}
    if name in MODULES:
        first = json.loads(source.read_text())["outputs"][0]["name"]
        others = dict(np.load(cache / f"{name}.others.npz"))
    judged = {first: np.load(cache / f"{name}.out.npy")} | others
    wanted, exact, rounded = (
        [arrays[output].astype(np.float64) for output in judged] for arrays in (judged, *runs)
    )
    error = max(map(relative_error, exact, wanted))
    cosine = min(map(cosine_of, rounded, wanted))
    same = same_top_answers(rounded[0], wanted[0]) if name in CHOOSERS else np.ones(0, bool)
    row += f"{error:.1e} | {cosine:.5f} | " + (f"{same.sum()} of {same.size}" if same.size else "")
    if not (error < EXACT_TOLERANCE and same.all()):
        raise Failed(row)
    return row


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls it in a process of its own: a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=" ".join([*SOURCES, *MODULES]))
    parser.add_argument("--targets", nargs="*", default=["n150", "e150"])
    parser.add_argument("--cache", type=Path, default=Path("build/models"))
    parser.add_argument("--backend", help="a Buda backend for `check`, built for the one target")
    parser.add_argument("--no-run", action="store_true", help="only compile and check")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    checks = ["--backend", options.backend] if options.backend else []

    print(
        "| Model | Target | Compile CPU s | MB | Epochs | Modelled samples/s "
        "| Exact error | Cosine | Same top answer |"
    )
    print("|---" * 9 + "|")
    failures = 0
    for name in options.names or [*SOURCES, *MODULES]:
        if not (options.cache / f"{name}.out.npy").exists():
            apart(prepare, name, options.cache)
        for target, policy in product(options.targets, POLICIES.get(name, ["optimal"])):
            with tempfile.TemporaryDirectory() as scratch:
                flags = ["--target", target, "--policy", policy]
                try:
                    folder = Path(scratch, "out")
                    row = apart(
                        measure, name, options.cache, folder, flags, checks, not options.no_run
                    )
                except Failed as failure:
                    row, failures = f"FAILED {failure}", failures + 1
            label = name if policy == "optimal" else f"{name}, {policy}"
            print(f"| {label} | {target} | {row} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
