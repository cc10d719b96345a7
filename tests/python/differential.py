"""Compiles a random ONNX graph for some board and format, and has onnxruntime judge the result."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from helpers import ARCHS, onnxruntime_outputs
from random_onnx import RandomGraph

import tilewright as tw

BOARDS = {"grayskull": ["e75", "e150", "e300"], "wormhole_b0": ["n150", "n300"]}
FORMATS = ["Float16_b", "Bfp8_b", "Float16", "Float32", "Bfp8", "Bfp4_b", "Bfp4", "Bfp2_b", "Bfp2"]
# The first are those that a model can live with.
SHARES = [0.3, 0.25, 0.15, 0.1, 0.1, 0.04, 0.02, 0.02, 0.02]
EXACT_TOLERANCE = 2e-3
ROUNDED_TOLERANCE = 0.06
# The warnings that can excuse a wrong value.
ABOUT_VALUES = ("inaccurate-output", "not-finite", "format-range", "rounded-integer")


@dataclass
class Verdict:
    seed: int
    options: dict
    steps: list
    faults: list = field(default_factory=list)
    """A refusal, or a wrong answer without a warning."""
    warnings: list = field(default_factory=list)
    exact_is_right: bool = False
    rounded_is_right: bool = False


def error_of(found, expected):
    if found.shape != expected.shape or found.dtype != expected.dtype:
        return np.inf
    if expected.dtype.kind != "f":
        return 0 if np.array_equal(found, expected) else np.inf
    found, expected = found.astype(float), expected.astype(float)
    # An output that cancels to nothing is judged on the scale of the inputs' rounding.
    scale = np.linalg.norm(expected) + 1e-4 * np.sqrt(expected.size)
    return np.nan_to_num(np.linalg.norm(found - expected) / scale, nan=np.inf)


def warned(action):
    """What `action` returns, and its warnings about values."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = action()
    texts = [str(warning.message) for warning in caught]
    return result, [text for text in texts if any(rule in text for rule in ABOUT_VALUES)]


def options_for(seed):
    rng = np.random.default_rng([seed, 1])
    return {
        "target": str(rng.choice([board for arch in ARCHS for board in BOARDS[arch]])),
        "format": str(rng.choice(FORMATS, p=SHARES)),
        "fidelity": str(rng.choice(["LoFi", "HiFi2", "HiFi3", "HiFi4"], p=[0.1, 0.1, 0.7, 0.1])),
        "microbatch": int(rng.choice([1, 2, 8])),
    }


def judge(seed):
    graph, options = RandomGraph(seed), options_for(seed)
    verdict = Verdict(seed, options, graph.steps)
    expected = onnxruntime_outputs(graph.model(), graph.inputs)
    try:
        model, verdict.warnings = warned(lambda: tw.compile(graph.model(), threads=1, **options))
    except tw.Error as error:
        verdict.faults.append(str(error))
        return verdict

    def is_right(exact, tolerance, foretold):
        found, told = warned(lambda: model.run(graph.inputs, exact=exact))
        verdict.warnings = verdict.warnings + told
        errors = {name: error_of(found[name], wanted) for name, wanted in expected.items()}
        wrong = [name for name, error in errors.items() if error > tolerance]
        for name in wrong:
            # Of rounding, a warning must be about the very output that it spoils.
            excuses = [t for t in told if "inaccurate-output" not in t or f"output {name} " in t]
            if not excuses and not foretold:
                verdict.faults.append(f"{name} is off by {errors[name]:.3g}, with exact={exact}")
        return not wrong

    foretold = bool(verdict.warnings)
    verdict.exact_is_right = is_right(True, EXACT_TOLERANCE, foretold)
    verdict.rounded_is_right = is_right(False, ROUNDED_TOLERANCE, foretold)
    return verdict
