"""Builds a graph from Python expressions.

Each expression becomes an ONNX node and goes through the importer at once, so a mistake in shapes
is raised at the line that makes it.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx.reference import ReferenceEvaluator

from tilewright.arguments import (
    as_flag,
    as_integers,
    as_list,
    as_path,
    as_text,
    mistake,
    wrong_type,
)
from tilewright.arrays import as_array
from tilewright.errors import BadInput, Problem
from tilewright.graph_document import Array, GraphDocument, Node, Shape
from tilewright.onnx_import.importer import Importer, Scope
from tilewright.onnx_import.value import Value

_OPSET = 23

TensorLike: TypeAlias = "Tensor | ArrayLike"


class _OutOfRange(BadInput, IndexError):
    """An `IndexError` is what ends a loop over a tensor."""


def traced_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Graphs compute in three types: float32, int64 and bool."""
    try:
        kind = np.dtype(dtype).kind
    except (TypeError, ValueError):
        raise wrong_type("dtype", dtype, "a numpy dtype") from None
    if kind not in "biuf" and "float" not in np.dtype(dtype).name:
        raise mistake("", f"expected numbers, not {np.dtype(dtype)}")
    return np.dtype({"b": np.bool_, "i": np.int64, "u": np.int64}.get(kind, np.float32))


class Builder:
    """A graph under construction. Pass it to `tilewright.compile`.

    >>> graph = tw.Builder()
    >>> x = graph.input("x", (128, 256))
    >>> graph.output("y", tw.ops.gelu((x @ weights).named("up")))
    """

    def __init__(self) -> None:
        self._importer = Importer()
        self._inputs: set[str] = set()
        self._outputs: dict[str, Value] = {}
        self._counts: Counter[str] = Counter()
        self._taken: set[str] = set()
        """The user's own names, which no op may get by default."""

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Tensor:
        """A value that each call of the compiled model supplies."""
        if not as_text("name", name) or name in self._inputs:
            raise mistake(name, "each input needs a name of its own")
        shape, dtype = as_list(name, shape, "a shape, such as (1, 128)"), traced_dtype(dtype)
        if not all(isinstance(size, int | np.integer) and size > 0 for size in shape):
            raise mistake(name, f"every size must be a positive integer, unlike {list(shape)}")
        self._inputs.add(name)
        self._taken.add(name)
        sizes = tuple(map(int, shape))
        return Tensor(self, self._importer.add_input(name, sizes, dtype))

    def constant(self, values: ArrayLike, name: str = "") -> Tensor:
        """A copy of `values`. A plain array works as an operand too, but has no name."""
        array = as_array(as_text("name", name), values)
        return Tensor(self, Value.constant(array.astype(traced_dtype(array.dtype)), name))

    def output(self, name: str, tensor: TensorLike) -> None:
        """Makes `tensor` a result of the model."""
        if not as_text("name", name) or name in self._outputs:
            raise mistake(name, "each output needs a name of its own")
        self._outputs[name] = self._value_of(tensor)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes graph JSON, which `tilewright compile` takes, and its tensors beside it."""
        self.document().save(os.fsdecode(as_path("path", path)))

    def document(self) -> GraphDocument:
        if not self._outputs:
            raise mistake("", "the graph has no outputs", "call output(name, tensor)")
        return self._importer.finish(self._outputs)

    def _value_of(self, operand: TensorLike) -> Value:
        if not isinstance(operand, Tensor):
            return self.constant(operand)._value
        if operand._builder is not self:
            raise mistake("", f"{operand} belongs to another graph")
        return operand._value

    def _append(self, node: onnx.NodeProto, operands: Sequence[TensorLike | None]) -> Tensor:
        kind = node.op_type.lower()
        while f"{kind}_{self._counts[kind]}" in self._taken:
            self._counts[kind] += 1
        node.name = f"{kind}_{self._counts[kind]}"
        self._counts[kind] += 1
        values = [None if operand is None else self._value_of(operand) for operand in operands]
        (result,) = self._importer.import_node(node, values, Scope({"": _OPSET}))
        if result.node is not None and result.node.op == "unsupported":
            self._importer.refuse([result.node])
        return Tensor(self, result)


def apply(op_type: str, *operands: TensorLike | None, **attributes: Any) -> Any:
    """Applies an ONNX op: to tensors by extending their graph, and to arrays by computing it."""
    names = ["" if operand is None else f"in{index}" for index, operand in enumerate(operands)]
    node = onnx.helper.make_node(op_type, names, ["out"], **attributes)
    for operand in operands:
        if isinstance(operand, Tensor):
            return operand._builder._append(node, operands)
    feeds = {name: as_array(op_type, x) for name, x in zip(names, operands, strict=True) if name}
    try:
        (result,) = ReferenceEvaluator(_model_of(node, feeds)).run(None, feeds)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        given = ", ".join(str(Value.constant(array)) for array in feeds.values())
        raise mistake(op_type, f"it cannot take {given}: {error.__cause__ or error}") from error
    return result


def _model_of(node: onnx.NodeProto, feeds: Mapping[str, Array]) -> onnx.ModelProto:
    """Before onnx 1.24, the reference computes Gelu only if its input's type is declared."""
    inputs = [
        onnx.helper.make_value_info(name, Value.constant(array).type_proto())
        for name, array in feeds.items()
    ]
    graph = onnx.helper.make_graph([node], "op", inputs, [onnx.ValueInfoProto(name="out")])
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", _OPSET)])


def cast(x: TensorLike, dtype: DTypeLike) -> Any:
    if not isinstance(x, Tensor):
        return as_array("", x).astype(dtype, copy=False)
    to = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return x if x.dtype == dtype else apply("Cast", x, to=to)


def promoted(*operands: TensorLike) -> list[Any]:
    """The operands as floats if any is one, and otherwise as integers."""
    dtypes = [x.dtype if isinstance(x, Tensor) else as_array("", x).dtype for x in operands]
    common = np.float32 if np.dtype(np.float32) in map(traced_dtype, dtypes) else np.int64
    return [cast(operand, common) for operand in operands]


def reduced(op_type: str, x: TensorLike, axis: int | Sequence[int] | None, keepdims: bool) -> Any:
    axes = None if axis is None else np.array(as_integers("axis", axis), np.int64)
    return apply(op_type, cast(x, np.float32), axes, keepdims=int(as_flag("keepdims", keepdims)))


def _sizes(name: str, arguments: Sequence[Any]) -> list[int]:
    """numpy takes both `f(2, 3)` and `f((2, 3))`."""
    return [size for argument in arguments for size in as_integers(name, argument)]


def _operator(op_type: str, *, swap: bool = False, real: bool = False) -> Any:
    def method(self: Tensor, other: TensorLike) -> Any:
        a, b = promoted(cast(self, np.float32) if real else self, other)
        return apply(op_type, b, a) if swap else apply(op_type, a, b)

    return method


class Tensor:
    """A value in a graph. It has numpy's operators, broadcasting and basic indexing."""

    # Makes `array @ tensor` call the tensor's operator.
    __array_ufunc__ = None

    def __init__(self, builder: Builder, value: Value) -> None:
        self._builder = builder
        self._value = value

    @property
    def shape(self) -> Shape:
        return self._value.shape

    @property
    def ndim(self) -> int:
        return self._value.rank

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._value.dtype

    def named(self, name: str) -> Tensor:
        """Names the op that gives this tensor, for overrides and reports, and returns it."""
        node = self._value.node
        if not as_text("name", name) or node is None or node.op == "input":
            raise mistake(name, "only an op's result can be named, and the name must not be empty")
        _rename(node, node.source, name)
        self._builder._taken.add(name)
        return self

    __add__, __radd__ = _operator("Add"), _operator("Add", swap=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swap=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", swap=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", swap=True)
    __truediv__, __rtruediv__ = _operator("Div", real=True), _operator("Div", swap=True, real=True)
    __pow__, __rpow__ = _operator("Pow", real=True), _operator("Pow", swap=True, real=True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __eq__ = _operator("Equal")

    def __ne__(self, other: Any) -> Any:
        return apply("Not", self == other)

    def __neg__(self) -> Any:
        return apply("Neg", *promoted(self))

    def __abs__(self) -> Any:
        return apply("Abs", *promoted(self))

    def __bool__(self) -> bool:
        raise mistake("", "a tensor has no value while it is traced", "use tw.ops.where")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise mistake("", "a tensor has no value while it is traced", "use tw.ops, not numpy")

    def __repr__(self) -> str:
        return f"Tensor({self._value})"

    def reshape(self, *shape: int | Sequence[int]) -> Any:
        return apply("Reshape", self, np.array(_sizes("shape", shape), np.int64))

    def transpose(self, *axes: int | Sequence[int]) -> Any:
        """With no axes, reverses them."""
        order = [axis + self.ndim if axis < 0 else axis for axis in _sizes("axes", axes)]
        return apply("Transpose", self, perm=order or None)

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def mT(self) -> Any:
        """The last two axes, swapped."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def sum(self, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Any:
        return reduced("ReduceSum", self, axis, keepdims)

    def mean(self, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Any:
        return reduced("ReduceMean", self, axis, keepdims)

    def max(self, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Any:
        return reduced("ReduceMax", self, axis, keepdims)

    def __getitem__(self, key: Any) -> Any:
        parts = list(key) if isinstance(key, tuple) else [key]
        if not all(p is None or p is ... or isinstance(p, int | np.integer | slice) for p in parts):
            raise mistake("", "index with integers, slices, None and ...", "use tw.ops.take")
        try:
            shape = np.broadcast_to(False, self.shape)[key].shape
        except (IndexError, TypeError, ValueError) as error:
            kind = _OutOfRange if isinstance(error, IndexError) else BadInput
            raise kind(Problem("bad-argument", "", f"cannot index {self}: {error}")) from None
        parts = [part for part in parts if part is not None]
        if ... in parts:
            at = parts.index(...)
            parts[at : at + 1] = [slice(None)] * (self.ndim - len(parts) + 1)
        result = self
        for axis, part in enumerate(parts):
            positions = np.array(np.arange(self.shape[axis])[part], ndmin=1)
            result = apply("Gather", result, positions, axis=axis)
        return result.reshape(shape)


def _rename(node: Node, old: str, new: str) -> None:
    """Renames every part of one op."""
    if node.source == old and node.op != "input":
        node.name, node.source = new + node.name.removeprefix(old), new
        for operand in node.inputs:
            _rename(operand, old, new)
