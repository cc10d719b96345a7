"""Fixes the symbolic dimensions of a model's inputs."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import onnx

from tilewright.arguments import is_sequence
from tilewright.errors import BadInput, Problem
from tilewright.graph_document import Shape
from tilewright.onnx_import.value import text

Shapes = Mapping[str, Sequence[int] | int]
"""By name, an input's shape or a symbolic dimension's size."""

# A size, a symbol, or "" for a dimension with neither.
_Declared = list[int | str]


def _problem(subject: str, message: str, remedy: str = "") -> Problem:
    return Problem("bad-shape", subject, message, remedy)


def parse_shapes(flags: Iterable[str]) -> dict[str, Shape]:
    """Reads the values of ``--shape``."""
    shapes: dict[str, Shape] = {}
    for flag in flags:
        name, _, sizes = flag.rpartition("=")
        if not name or not re.fullmatch(r"\s*\d{1,18}(\s*[xX×,]\s*\d{1,18})*\s*", sizes):
            message = "expected a name and sizes that are not negative, as in input_ids=1x128"
            raise BadInput(_problem(f"--shape {flag}", message))
        shape = tuple(map(int, re.findall(r"\d+", sizes)))
        if shapes.setdefault(name, shape) != shape:
            raise BadInput(_problem(f"--shape {flag}", f"{name} already has another shape"))
    return shapes


def resolve_shapes(inputs: Sequence[onnx.ValueInfoProto], given: Shapes) -> dict[str, Shape]:
    """Every input's shape. A shape that is given also fixes its symbols in the other inputs."""
    declared = {text(value.name): _declared(value) for value in inputs}
    shapes = {name: _as_shape(name, shape) for name, shape in given.items()}
    symbols: dict[str, int] = {}
    problems = [p for name, shape in shapes.items() for p in _bind(name, shape, declared, symbols)]
    if problems:
        raise BadInput(problems)

    resolved = {}
    for name, dims in declared.items():
        sizes = [symbols.get(dim, dim) if isinstance(dim, str) else dim for dim in dims or []]
        known = tuple(size for size in sizes if isinstance(size, int))
        if name in shapes or (dims is not None and len(known) == len(sizes)):
            resolved[name] = shapes.get(name, known)
            continue
        example = "x".join(
            str(s if isinstance(s, int) else 128 if i else 1) for i, s in enumerate(sizes)
        )
        problems.append(
            _problem(
                name,
                f"the model leaves this input's shape open: {_text(dims)}",
                f"give it, as in --shape {name}={example or '1x128'} (in Python, shapes=)",
            )
        )
    if problems:
        raise BadInput(problems)
    return resolved


def _declared(value: onnx.ValueInfoProto) -> _Declared | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else text(dim.dim_param)
        for dim in tensor.shape.dim
    ]


def _text(dims: Sequence[int | str] | None) -> str:
    return "any rank" if dims is None else f"[{', '.join(str(dim) or '?' for dim in dims)}]"


def _as_shape(name: str, shape: Any) -> Shape:
    sizes = tuple(shape) if is_sequence(shape) else (shape,)
    if not all(isinstance(size, Integral) and int(size) >= 0 for size in sizes):
        raise BadInput(_problem(name, f"{shape!r} is not a shape of whole sizes, such as (1, 128)"))
    return tuple(map(int, sizes))


def _bind(
    name: str, shape: Shape, declared: Mapping[str, _Declared | None], symbols: dict[str, int]
) -> Iterator[Problem]:
    names = {
        dim for dims in declared.values() for dim in dims or [] if isinstance(dim, str) and dim
    }
    if name not in declared and name not in names:
        near = difflib.get_close_matches(name, [*declared, *sorted(names)], 1)
        message = f"the model has no such input or dimension; its inputs are {', '.join(declared)}"
        yield _problem(name, message, f"did you mean {near[0]}?" if near else "")
        return
    dims = declared.get(name, [name])
    if dims is None:
        return
    if len(dims) != len(shape) or any(
        isinstance(dim, int) and dim != size for dim, size in zip(dims, shape, strict=True)
    ):
        yield _problem(name, f"{_text(shape)} does not fit the model's {_text(dims)}")
        return
    for dim, size in zip(dims, shape, strict=True):
        # Exporters reuse symbols loosely, so one that disagrees binds only the inputs not given.
        if isinstance(dim, str) and dim:
            symbols.setdefault(dim, size)
