"""Runs the onnx package's own node tests from model to netlist to answer.

python tests/python/node_cases.py      rewrites the table in docs/ops.md
"""

import functools
import re
import warnings
from collections import defaultdict

import numpy as np
import onnx
from helpers import ROOT, onnxruntime_outputs
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import tilewright as tw
from tilewright.onnx_import import supported_ops

PAGE = ROOT / "docs" / "ops.md"
TABLE = re.compile(r"<!-- generated -->\n(.*)<!-- end -->\n", re.DOTALL)

# How many leading operands are data. The rest are weights, shapes or axes, and are made constant.
EVERY_OPERAND = "Add And Concat Div Einsum Equal Greater GreaterOrEqual Less LessOrEqual MatMul Max"
EVERY_OPERAND += " Mean Min Mod Mul Or Sub Sum Where Xor GeGLU SwiGLU"
DATA_OPERANDS = defaultdict(lambda: 1, dict.fromkeys(EVERY_OPERAND.split(), None), Attention=4)

# The importer warns that it does not round these ops' codes, so they may be one step off.
UNROUNDED = {"DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul", "QuantizeLinear"}

# The package's answer counts what `ceil_mode` adds as padding. onnxruntime's does not.
JUDGED_BY_ONNXRUNTIME = (
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
)


@functools.cache
def cases_by_op():
    """The cases of each op that the importer claims, without the expansions of functions."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    by_op = {op: [] for op in supported_ops()}
    for case in cases:
        nodes = case.model.graph.node
        if len(nodes) == 1 and nodes[0].op_type in by_op and "_expanded" not in case.name:
            by_op[nodes[0].op_type].append(case)
    return by_op


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def with_constant_weights(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    (node,) = model.graph.node
    data = set(node.input[: DATA_OPERANDS[node.op_type]])
    inputs = {}
    for declared, value in zip(list(model.graph.input), case.data_sets[0][0], strict=True):
        if declared.name in data:
            inputs[declared.name] = as_array(value)
        else:
            model.graph.initializer.append(numpy_helper.from_array(as_array(value), declared.name))
            model.graph.input.remove(declared)
    return model, inputs


def refusal_of(case, target):
    """Why the case is refused, or None once it has given the right answer."""
    model, inputs = with_constant_weights(case)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "warning.(unrounded-activations|dequantised-weights)")
            outputs = tw.compile(model, target=target, microbatch=1).run(inputs, exact=True)
    except tw.Error as error:
        assert all(problem.message for problem in error.problems), case.name
        return error.problems[0]
    answers = case.data_sets[0][1]
    if case.name == JUDGED_BY_ONNXRUNTIME:
        answers = onnxruntime_outputs(model, inputs).values()
    for declared, expected in zip(model.graph.output, answers, strict=True):
        expected = as_array(expected)
        assert outputs[declared.name].shape == expected.shape, case.name
        # The reference of a 16-bit case has rounded every step, which `exact` does not.
        tolerance = 1e-3 if expected.dtype.itemsize >= 4 else 2e-2
        is_code = model.graph.node[0].op_type in UNROUNDED and expected.dtype.kind in "iu"
        limits = (0, 1) if is_code else (tolerance, tolerance / 10)
        actual, expected = outputs[declared.name].astype(float), expected.astype(float)
        np.testing.assert_allclose(actual, expected, *limits, err_msg=case.name)
    return None


@functools.cache
def refusals(op, target):
    found = {case.name: refusal_of(case, target) for case in cases_by_op()[op]}
    return {name: problem for name, problem in found.items() if problem is not None}


def cause(problem):
    """The message without its signature and its figures, so that like cases read alike."""
    text = problem.message.rpartition("]): ")[2].rpartition("]: ")[2]
    text = re.sub(r"\b(u?int|float)\d+(_\w+)?\b|\bobject\b", "that type", text)
    return text.replace("that type arithmetic", "8- and 16-bit integer arithmetic").split(": ")[0]


def table(target):
    lines = [f"| Op | Cases in onnx {onnx.__version__} | Right | Why the others are refused |"]
    lines.append("|---|--:|--:|---|")
    for op, cases in cases_by_op().items():
        refused = refusals(op, target)
        causes = "; ".join(sorted({cause(problem) for problem in refused.values()}))
        lines.append(f"| {op} | {len(cases)} | {len(cases) - len(refused)} | {causes} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    generated = f"<!-- generated -->\n{table('wormhole_b0')}<!-- end -->\n"
    PAGE.write_text(TABLE.sub(lambda _: generated, PAGE.read_text()))
