"""Matrix products."""

from __future__ import annotations

import math

from tilewright.onnx_import.call import Call, Unsupported, converts
from tilewright.onnx_import.converters.lookups import product_by_experts
from tilewright.onnx_import.value import Value


def _product(call: Call, a: Value, b: Value) -> Value:
    if a.rank > 1 and b.rank > 1:
        return call.emit("matmul", a, b)
    row = call.reshape(a, (1, *a.shape)) if a.rank == 1 else a
    column = call.reshape(b, (*b.shape, 1)) if b.rank == 1 else b
    return call.reshape(call.emit("matmul", row, column), call.result_shape)


@converts("MatMul")
def _matmul(call: Call) -> Value:
    return product_by_experts(call, call[0], call[1]) or _product(call, call[0], call[1])


@converts("Gemm")
def _gemm(call: Call) -> Value:
    def operand(x: Value, transposed: int) -> Value:
        if not transposed or x.rank < 2:
            return x
        return call.transpose(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2))

    alpha, beta = call.get("alpha", 1.0), call.get("beta", 1.0)
    result = _product(
        call, operand(call[0], call.get("transA")), operand(call[1], call.get("transB"))
    )
    if alpha != 1:
        result = call.multiply(result, alpha)
    bias = call.optional(2)
    if bias is None or beta == 0 or bias.size == 0:
        return result
    return call.add(result, bias if beta == 1 else call.multiply(bias, beta))


def _labels(term: str, rank: int) -> list[str]:
    """The axes under an ellipsis are labelled by their distance from its end."""
    before, ellipsis, after = term.partition("...")
    hidden = rank - len(before) - len(after) if ellipsis else 0
    return [*before, *map(str, range(hidden, 0, -1)), *after]


def _arranged(call: Call, x: Value, labels: list[str], groups: list[list[str]]) -> Value:
    """`x` with one axis for each group of labels. The labels in no group are summed away."""
    order = [labels.index(label) for group in groups for label in group if label in labels]
    summed = [axis for axis in range(x.rank) if axis not in order]
    sizes = dict(zip(labels, x.shape, strict=True))
    if summed:
        shape = [1 if axis in summed else size for axis, size in enumerate(x.shape)]
        x = call.emit("reduce_sum", x, axes=summed, shape=shape)
    x = call.transpose(x, summed + order)
    return call.reshape(x, [math.prod(sizes.get(label, 1) for label in g) for g in groups])


@converts("Einsum")
def _einsum(call: Call) -> Value:
    left, arrow, right = call.get("equation").replace(" ", "").partition("->")
    operands = call.given()
    terms = [_labels(term, x.rank) for term, x in zip(left.split(","), operands, strict=True)]
    if len(terms) > 2 or any(len(set(term)) < len(term) for term in terms):
        raise Unsupported("it may have one or two operands, and no diagonal")
    sizes: dict[str, int] = {}
    for term, x in zip(terms, operands, strict=True):
        sizes |= {
            label: max(n, sizes.get(label, 1)) for label, n in zip(term, x.shape, strict=True)
        }
    if not arrow:
        right = "..." + "".join(
            sorted(label for label in left if label.isalpha() and left.count(label) == 1)
        )
    hidden = sum(label.isdigit() for label in sizes)
    result = _labels(right, len(right.replace("...", "")) + hidden)
    if len(terms) == 1:
        return _arranged(call, operands[0], terms[0], [[label] for label in result])

    first, second = terms
    batch = [label for label in result if label in first and label in second]
    rows = [label for label in result if label not in second]
    columns = [label for label in result if label not in first]
    inner = [label for label in first if label in second and label not in result]
    leading = [[label] for label in batch]
    a = _arranged(call, operands[0], first, [*leading, rows, inner])
    b = _arranged(call, operands[1], second, [*leading, inner, columns])
    if a.shape[-1] != b.shape[-2]:
        raise Unsupported("a summed axis may not broadcast")
    labels = batch + rows + columns
    product = call.reshape(call.emit("matmul", a, b), [sizes[label] for label in labels])
    return call.transpose(product, [labels.index(label) for label in result])
