"""The ATen ops that decoders are made of, as graph nodes.

A converter takes a function that adds a node, the op's real result, and then the op's arguments.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tilewright.graph_document import Node

Add = Callable[..., Node]
Converter = Callable[..., Node | list[Node]]

CONVERTERS: dict[str, Converter] = {}


class Unsupported(Exception):
    """The op is known, but not with these arguments."""


def _converts(*kinds: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(kinds, converter))
        return converter

    return register


def _as_it_is(op: str) -> Converter:
    return lambda add, _, *operands: add(op, *operands)


CONVERTERS |= {
    op: _as_it_is(op)
    for op in "abs cos erf exp log maximum minimum reciprocal sigmoid sin sqrt tanh where".split()
}
CONVERTERS |= {"mm": _as_it_is("matmul"), "bmm": _as_it_is("matmul"), "mul": _as_it_is("multiply")}


@_converts("view", "_unsafe_view", "squeeze", "unsqueeze", "clone", "detach", "alias", "_to_copy")
def _reshape(add: Add, result: Any, x: Any, *_: Any, **__: Any) -> Node:
    """A change of dtype is none to the graph, unless it drops a fraction or reads the bits."""
    if result.dtype != x.dtype and (not result.is_floating_point() or result._is_view()):
        raise Unsupported
    return add("reshape", x, shape=tuple(result.shape))


@_converts("expand")
def _expand(add: Add, result: Any, x: Any, *_: Any, **__: Any) -> Node:
    return add("broadcast", x, shape=tuple(result.shape))


@_converts("permute")
def _permute(add: Add, _: Any, x: Any, axes: list[int]) -> Node:
    return add("transpose", x, permutation=[axis % x.ndim for axis in axes])


@_converts("transpose", "t")
def _transpose(add: Add, _: Any, x: Any, first: int = 0, second: int = -1) -> Node:
    axes = list(range(x.ndim))
    axes[first], axes[second] = axes[second], axes[first]
    return add("transpose", x, permutation=axes)


@_converts("slice")
def _slice(
    add: Add, _: Any, x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Node:
    kept = range(x.shape[dim])[start:end:step]
    return add("slice", x, axis=dim % x.ndim, start=kept.start, count=len(kept), step=kept.step)


@_converts("select")
def _select(add: Add, result: Any, x: Any, dim: int, index: int) -> Node:
    one = add("slice", x, axis=dim % x.ndim, start=index % x.shape[dim])
    return add("reshape", one, shape=tuple(result.shape))


@_converts("split", "split_with_sizes")
def _split(add: Add, parts: Any, x: Any, _: Any, dim: int = 0) -> list[Node]:
    sizes = [part.shape[dim] for part in parts]
    return [
        add("slice", x, axis=dim % x.ndim, start=sum(sizes[:at]), count=size)
        for at, size in enumerate(sizes)
    ]


@_converts("cat")
def _cat(add: Add, result: Any, parts: Any, dim: int = 0) -> Node:
    return add("concat", *(part for part in parts if part.numel()), axis=dim % result.ndim)


@_converts("stack")
def _stack(add: Add, result: Any, parts: Any, dim: int = 0) -> Node:
    axis = dim % result.ndim
    shape = [1 if at == axis else size for at, size in enumerate(result.shape)]
    return add("concat", *(add("reshape", part, shape=shape) for part in parts), axis=axis)


@_converts("repeat")
def _repeat(add: Add, result: Any, x: Any, times: list[int]) -> Node:
    sizes = [1] * (len(times) - x.ndim) + list(x.shape)
    spaced = add("reshape", x, shape=[n for size in sizes for n in (1, size)])
    whole = add(
        "broadcast", spaced, shape=[n for pair in zip(times, sizes, strict=True) for n in pair]
    )
    return add("reshape", whole, shape=tuple(result.shape))


@_converts("embedding")
def _embedding(add: Add, _: Any, table: Any, indices: Any, *__: Any) -> Node:
    return add("embedding", table, indices)


def _scaled(add: Add, x: Any, factor: float) -> Any:
    return x if factor == 1 else add("multiply", x, factor)


@_converts("add")
def _add(add: Add, _: Any, a: Any, b: Any, alpha: float = 1) -> Node:
    return add("add", a, _scaled(add, b, alpha))


@_converts("sub")
def _subtract(add: Add, _: Any, a: Any, b: Any, alpha: float = 1) -> Node:
    return add("subtract", a, _scaled(add, b, alpha))


@_converts("rsub")
def _subtract_from(add: Add, _: Any, a: Any, b: Any, alpha: float = 1) -> Node:
    return add("subtract", b, _scaled(add, a, alpha))


@_converts("div")
def _divide(add: Add, _: Any, a: Any, b: Any, rounding_mode: str | None = None) -> Node:
    if rounding_mode is not None:
        raise Unsupported
    return add("divide", a, b)


@_converts("neg")
def _negate(add: Add, _: Any, x: Any) -> Node:
    return add("multiply", x, -1)


@_converts("addmm")
def _affine(add: Add, _: Any, bias: Any, x: Any, w: Any, beta: float = 1, alpha: float = 1) -> Node:
    return add("add", _scaled(add, add("matmul", x, w), alpha), _scaled(add, bias, beta))


@_converts("pow")
def _power(add: Add, _: Any, x: Any, exponent: Any) -> Node:
    if not isinstance(exponent, int | float):
        raise Unsupported
    return add("power", x, exponent=exponent)


@_converts("rsqrt")
def _inverse_root(add: Add, _: Any, x: Any) -> Node:
    return add("reciprocal", add("sqrt", x))


@_converts("relu")
def _relu(add: Add, _: Any, x: Any) -> Node:
    return add("clip", x)


@_converts("leaky_relu")
def _leaky_relu(add: Add, _: Any, x: Any, negative_slope: float = 0.01) -> Node:
    return add("leaky_relu", x, slope=negative_slope)


@_converts("clamp")
def _clamp(add: Add, _: Any, x: Any, low: Any = None, high: Any = None) -> Node:
    if not all(isinstance(limit, int | float | None) for limit in (low, high)):
        raise Unsupported
    return add(
        "clip", x, low=-math.inf if low is None else low, high=math.inf if high is None else high
    )


@_converts("silu")
def _silu(add: Add, _: Any, x: Any) -> Node:
    return add("multiply", x, add("sigmoid", x))


@_converts("gelu")
def _gelu(add: Add, _: Any, x: Any, approximate: str = "none") -> Node:
    return add("gelu_tanh" if approximate == "tanh" else "gelu", x)


def _reduction(op: str) -> Converter:
    def convert(add: Add, result: Any, x: Any, dim: Any = None, *_: Any, **__: Any) -> Node:
        axes = sorted(axis % x.ndim for axis in dim or range(x.ndim))
        return add("reshape", add(op, x, axes=axes), shape=tuple(result.shape))

    return convert


CONVERTERS |= {kind: _reduction(f"reduce_{kind}") for kind in ("mean", "sum")}


@_converts("_softmax")
def _softmax(add: Add, _: Any, x: Any, dim: int, __: bool) -> Node:
    return add("softmax", x, axis=dim % x.ndim)


@_converts("native_layer_norm")
def _layer_norm(
    add: Add, _: Any, x: Any, over: list[int], scale: Any, shift: Any, eps: float
) -> Node:
    node = add("layer_norm", x, axis=x.ndim - len(over), epsilon=eps)
    node = node if scale is None else add("multiply", node, scale)
    return node if shift is None else add("add", node, shift)
