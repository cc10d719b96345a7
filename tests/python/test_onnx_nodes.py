"""Every node test of every op that we claim is answered rightly or refused, as docs/ops.md says."""

import node_cases
import onnx
import pytest

from tilewright.onnx_import import supported_ops


@pytest.mark.parametrize("op", supported_ops())
def test_each_case_is_right_or_is_refused_as_unsupported(op, arch):
    rules = {problem.rule for problem in node_cases.refusals(op, arch).values()}
    assert rules <= {"unsupported-op", "unsupported-opset"}


def test_the_table_of_ops_is_what_the_cases_show(arch):
    published = node_cases.TABLE.search(node_cases.PAGE.read_text())[1]
    if f"onnx {onnx.__version__} " not in published:
        pytest.skip("docs/ops.md was generated with another version of onnx")
    assert published == node_cases.table(arch)
