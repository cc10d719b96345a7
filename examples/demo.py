"""Compiles a pretrained sentence encoder for both chips, and checks each against onnxruntime."""

from __future__ import annotations

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import small_encoder
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import tilewright as tw

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SEQUENCE = 128
SENTENCES = [
    "A compiler maps each layer of the network onto a grid of cores.",
    "The layers of a neural network are placed on the chip by the compiler.",
    "My grandmother bakes rye bread every Sunday morning.",
]
MAX_EXACT_ERROR = 1e-3
MIN_COSINE = 0.995

Sample = dict[str, Any]


class DownloadFailed(Exception):
    """The hub could not be reached, or would not give a file."""


def download(file: str) -> str:
    try:
        return hf_hub_download(REPOSITORY, file)
    except OSError as error:  # The hub's HTTP and connection errors are all of this class.
        raise DownloadFailed(f"{file} of {REPOSITORY} cannot be downloaded: {error}") from error


def padded(values: list[int]) -> Any:
    return np.pad(np.array([values], np.int64), ((0, 0), (0, SEQUENCE - len(values))))


def pretrained() -> tuple[Path, list[Sample]]:
    path = Path(download("onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(download("tokenizer.json"))
    # From tokenizers 1.0, only a compiled tokenizer encodes.
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
    return path, [
        {
            "input_ids": padded(tokens.ids),
            "attention_mask": padded(tokens.attention_mask),
            "token_type_ids": padded(tokens.type_ids),
        }
        for tokens in map(tokenizer.encode, SENTENCES)
    ]


def generated(folder: Path) -> tuple[Path, list[Sample]]:
    path = folder / "small_encoder.onnx"
    onnx.save(small_encoder.model(), path)
    return path, [small_encoder.inputs(SEQUENCE, seed) for seed in range(3)]


def cosine(a: Any, b: Any) -> float:
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b)))


def print_similarities(states: Any, expected: Any, masks: Any) -> None:
    """A sentence's embedding is the mean of its tokens' states."""
    ours, theirs = (np.sum(x * masks[..., None], axis=-2) for x in (states, expected))
    print(f'Similarity to "{SENTENCES[0]}"\n  netlist  onnxruntime')
    for index, sentence in list(enumerate(SENTENCES))[1:]:
        scores = cosine(ours[0], ours[index]), cosine(theirs[0], theirs[index])
        print(f"  {scores[0]:7.3f}  {scores[1]:11.3f}  {sentence}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("build/demo"))
    parser.add_argument(
        "--no-fallback",
        action="store_true",
        help="fail if the model cannot be downloaded, and do not compile a generated one instead",
    )
    arguments = parser.parse_args()
    folder = arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    try:
        path, samples = pretrained()
        name = REPOSITORY
    except DownloadFailed as error:
        print(error, file=sys.stderr)
        if arguments.no_fallback:
            return 1
        path, samples = generated(folder)
        name = "a small generated encoder"

    session = onnxruntime.InferenceSession(path)
    expected = np.stack([session.run(["last_hidden_state"], sample)[0] for sample in samples])
    batch = {key: np.stack([sample[key] for sample in samples]) for key in samples[0]}
    agreed = True
    for target in ("grayskull", "wormhole_b0"):
        print(f"\n== {name} at sequence {SEQUENCE}, on {target}\n", flush=True)
        started = time.perf_counter()
        model = tw.compile(path, target=target, shapes={"input_ids": (1, SEQUENCE)})
        model.save(folder / target)
        print(
            f"{model.plan}\nCompiled in {time.perf_counter() - started:.1f} s to {folder / target}"
        )

        problems = model.netlist.check()
        print(*problems or ["check: no rule is broken"], sep="\n", flush=True)
        exact = model.run(batch, exact=True)["last_hidden_state"]
        rounded = model.run(batch)["last_hidden_state"]
        error_exact = np.linalg.norm(exact - expected) / np.linalg.norm(expected)
        worst = min(map(cosine, rounded, expected))
        print(f"Against onnxruntime, exact: relative error {error_exact:.1e}")
        print(f"Against onnxruntime, rounded as on the chip: cosine similarity {worst:.5f}")
        if name == REPOSITORY:
            print_similarities(rounded, expected, batch["attention_mask"])
        agreed &= not problems and error_exact < MAX_EXACT_ERROR and worst > MIN_COSINE
    if name != REPOSITORY:
        print(f"\nThis was {name}, since {REPOSITORY} could not be downloaded.")
    if not agreed:
        print("A netlist breaks a rule or disagrees with onnxruntime.", file=sys.stderr)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
