"""Ways to make a model, to judge it by onnxruntime, and to run the command."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]
ARCHS = os.environ.get("TILEWRIGHT_TEST_ARCH", "").split() or ["grayskull", "wormhole_b0"]
TTSIM_VARIABLES = {"n150": "TILEWRIGHT_TTSIM_WORMHOLE", "p150": "TILEWRIGHT_TTSIM_BLACKHOLE"}
# What even an exact run leaves of the fitted curves that stand for GELU, tanh and erf.
CURVE_ERROR = 5e-5
COMMAND = [sys.executable, "-m", "tilewright"]


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def make_model(nodes, inputs, constants=None, outputs=("y",), opset=18, **extra):
    """`inputs` maps each name to an example array, or to the shape of a float32 input."""

    def declare(name, example):
        if not isinstance(example, np.ndarray):
            return helper.make_tensor_value_info(name, 1, example)
        element = helper.np_dtype_to_tensor_dtype(example.dtype)
        return helper.make_tensor_value_info(name, element, example.shape)

    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, example) for name, example in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, **extra)


def onnxruntime_outputs(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def command(*arguments, expect=0, **options):
    """Runs `tilewright`, which must exit with `expect` and print no traceback."""
    result = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == expect, result.stderr
    assert "Traceback" not in result.stderr and "error[internal]" not in result.stderr
    return result


def command_json(*arguments, **options):
    return json.loads(command(*arguments, "--json", **options).stdout)
