"""Every node test of every op that we claim is answered rightly or refused, as docs/ops.md says."""

import re

import node_cases
import onnx
import pytest

from tilewright.onnx_import import supported_ops

NARROW_INTEGERS = r".*_u?int(8|16)"
NARROW_TYPES = r".*_(FLOAT[48]E|U?INT[24]).*"
NARROW_CODES = r".*_(e[45]m[23].*|float4e2m1|u?int[24])"

# For each op, the names of the cases that it may refuse. Every other case must be answered.
MAY_REFUSE = {
    "Add": NARROW_INTEGERS,
    "BatchNormalization": r".*_training_mode",
    "Cast": NARROW_TYPES,
    "CastLike": NARROW_TYPES,
    "DequantizeLinear": NARROW_CODES,
    "Div": NARROW_INTEGERS,
    "Dropout": r"training_dropout(_default)?(_mask)?",
    "Einsum": r".*_diagonal",
    "Equal": r"equal_string.*",
    "Gemm": r".*_empty_.*",
    "Identity": r"identity_(sequence|opt)",
    "IsNaN": r".*",
    "LogSoftmax": r".*_empty_input",
    "MaxPool": r".*_with_argmax_.*",
    "Mod": r".*float.*",
    "Mul": NARROW_INTEGERS,
    "OneHot": r"onehot_.*(axis|indices)",
    "Pad": r"constant_pad_(negative_pads|to_empty)",
    "Pow": r"pow|pow_types_int.*",
    "QuantizeLinear": NARROW_CODES,
    "ReduceLogSum": r".*_empty_set",
    "ReduceLogSumExp": r".*_empty_set",
    "ReduceSum": r".*_non_reduced_axis_zero",
    "ReduceSumSquare": r".*_empty_set",
    "Reshape": r".*_allowzero_reordered",
    "Resize": r".*_tf_crop_and_resize.*|resize_downsample_scales_(linear|cubic)_align_corners",
    "ScatterElements": r".*_(max|min|mul|mean)(_.*)?",
    "ScatterND": r".*_(add|mean|multiply|max|min)(_.*)?",
    "Shape": r"shape_(clip_end_negative|start_greater_than_end)",
    "Slice": r".*_start_out_of_bounds",
    "Split": r".*_zero_size_splits_.*",
    "Sub": NARROW_INTEGERS,
    "Trilu": r"tri[ul]_zero",
}


@pytest.mark.parametrize("op", supported_ops())
def test_each_case_is_right_unless_it_is_known_to_be_unsupported(op, arch):
    if not onnx.defs.has(op):
        pytest.skip(f"onnx {onnx.__version__} has no {op}")
    assert node_cases.cases_by_op()[op]
    for name, problem in node_cases.refusals(op, arch).items():
        assert re.fullmatch(MAY_REFUSE.get(op, ""), name.removeprefix("test_")), str(problem)
        assert problem.rule in ("unsupported-op", "unsupported-opset"), str(problem)


def test_the_table_of_ops_is_what_the_cases_show(arch):
    published = node_cases.TABLE.search(node_cases.PAGE.read_text())[1]
    if f"onnx {onnx.__version__} " not in published:
        pytest.skip("docs/ops.md was generated with another version of onnx")
    assert published == node_cases.table(arch)
