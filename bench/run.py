"""Times one sample of the demo model in the executor, against onnxruntime on the same cores.

    python bench/run.py [--cores N]

It exits with 1 if an exact run disagrees with onnxruntime, or if a run is slower than its limit.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

import tilewright as tw

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SHAPE = (1, 128)
# Times onnxruntime's. A rounded run took 3.1 when it only rounded each op's result, and the chip's
# own arithmetic may take four times that.
MOST_RATIOS = {"run --exact": 5.0, "run --no-verify": 4 * 3.1}
MOST_ERROR = 1e-3


def best_seconds(
    runs: dict[str, Callable[[], Any]], rounds: int, clock: Callable[[], float]
) -> dict[str, float]:
    """The runs take turns, so that a busy machine slows them alike."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, run in runs.items():
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
    return best


def reference_session(path: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin on into the executor's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options)


def main() -> int:
    usable = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=len(usable))
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    cores = usable[: arguments.cores]
    os.sched_setaffinity(0, cores)

    path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    inputs = {
        "input_ids": np.random.default_rng(0).integers(1000, 30000, SHAPE),
        "attention_mask": np.ones(SHAPE, np.int64),
        "token_type_ids": np.zeros(SHAPE, np.int64),
    }
    model = tw.compile(path, target="n150", shapes=dict.fromkeys(inputs, SHAPE))
    session = reference_session(path, len(cores))
    runs: dict[str, Callable[[], Any]] = {
        "onnxruntime": lambda: session.run(None, inputs)[0],
        "run --exact": lambda: model.run(inputs, exact=True)["last_hidden_state"],
        "run --no-verify": lambda: model.run(inputs, verify=False)["last_hidden_state"],
        "run": lambda: model.run(inputs)["last_hidden_state"],
    }
    expected = runs["onnxruntime"]()
    errors = {
        name: np.linalg.norm(run() - expected) / np.linalg.norm(expected)
        for name, run in runs.items()
    }
    # On one core, CPU time is the same as elapsed time, less what other processes took.
    clock = time.process_time if len(cores) == 1 else time.perf_counter
    seconds = best_seconds(runs, arguments.rounds, clock)
    ratios = {name: seconds[name] / seconds["onnxruntime"] for name in runs}

    print(f"{REPOSITORY}, sequence {SHAPE[1]}, one sample on {len(cores)} core(s)")
    print(f"{'':16}{'ms':>8}{'ratio':>8}{'error':>10}")
    for name in runs:
        print(f"{name:16}{seconds[name] * 1e3:8.1f}{ratios[name]:8.1f}{errors[name]:10.1e}")
    is_quick = all(ratios[name] <= most for name, most in MOST_RATIOS.items())
    return 0 if is_quick and errors["run --exact"] < MOST_ERROR else 1


if __name__ == "__main__":
    sys.exit(main())
