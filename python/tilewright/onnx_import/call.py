"""One ONNX node as a converter sees it, and the ops that the converter may emit."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from tilewright.graph_document import Array, GraphDocument, Node, Shape
from tilewright.onnx_import.value import Value

Operand = Value | Array | float
Argument = Operand | Sequence[int] | None

PART_OPSET = 23
"""The opset in which converters write the ONNX ops that they apply."""

# The host's ops are exact up to this. `run` warns of a result that reaches it.
_LARGEST_INTEGER = 2.0**53

# Of a node's parts, the first of these takes its name; without one, the last part does.
_MAIN_OPS = frozenset(
    ["matmul", "conv", "conv_transpose", "max_pool", "average_pool", "softmax", "embedding"]
    + ["layer_norm", "rms_norm", "group_norm", "reduce_sum", "reduce_mean", "reduce_max"]
)


class Unsupported(Exception):
    """The node is valid, but has no equivalent."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.remedy = remedy or (
            "replace it with ops that docs/ops.md lists, or cut the model there "
            "(onnx.utils.extract_model) and compute it outside"
        )


class Context(Protocol):
    """What a converter may ask of the importer."""

    def import_part(
        self,
        whole: Call,
        op: str,
        inputs: list[Value | None],
        attributes: Mapping[str, Any],
        outputs: int,
        opset: int,
    ) -> list[Value]: ...

    def caution(self, call: Call, rule: str, cause: str, remedy: str) -> None: ...

    def placeholder(self, call: Call, index: int, why: Unsupported | None) -> Value: ...


def _constant_node(name: str, array: Array) -> Node:
    if array.dtype.kind in "iu" and array.size:
        numbers = array.astype(np.float64).clip(-_LARGEST_INTEGER, _LARGEST_INTEGER)
        if np.any(numbers != numbers.astype(np.float32)):
            fields = {"shape": array.shape, "numbers": numbers.reshape(-1)}
            return Node("integers", name, name, fields=fields)
    return Node("constant", name, name, values=array)


def _as_input(argument: Argument) -> Value | None:
    if argument is None:
        return None
    value = argument if isinstance(argument, Value) else Value.constant(argument)
    return Call.like(value, np.dtype(np.float32)) if value.is_real else value


@dataclass
class Call:
    context: Context
    graph: GraphDocument
    name: str
    source: str
    type: str
    opset: int
    inputs: list[Value | None]
    attributes: dict[str, Any]
    results: list[Value] = field(default_factory=list)
    """The dtype and shape that ONNX infers for each output."""
    parts: list[Node] = field(default_factory=list)

    def __getitem__(self, index: int) -> Value:
        value = self.optional(index)
        if value is None:
            raise ValueError(f"input {index} is missing")
        return value

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def given(self) -> list[Value]:
        return [value for value in self.inputs if value is not None]

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.attributes.get(attribute, default)

    def constant(self, index: int, what: str) -> Array:
        array = self[index].array
        if array is None:
            remedy = "export the model with that value fixed, or store it as an initializer"
            raise Unsupported(f"its {what} must be constant", remedy)
        return array

    def setting(self, index: int, name: str, default: Any = None) -> Any:
        """A flat list that older opsets hold in attribute `name`, and newer ones in an input."""
        if self.optional(index) is not None:
            return self.constant(index, name).reshape(-1).tolist() or default
        value = self.get(name, default)
        return [value] if isinstance(value, int | float) else value

    def axis(self, axis: int) -> int:
        """An axis of the first input, counted from the front."""
        if not -self[0].rank <= axis < self[0].rank:
            raise ValueError(f"it has no axis {axis}")
        return axis % self[0].rank

    @property
    def result_shape(self) -> Shape:
        if self.results[0].known_shape is None:
            raise Unsupported("its result's shape depends on the model's inputs")
        return self.results[0].shape

    def describe(self) -> str:
        return f"{self.type} of {', '.join(map(str, self.given())) or 'nothing'}"

    def node_of(self, operand: Operand) -> Node:
        value = operand if isinstance(operand, Value) else Value.constant(operand)
        if value.node is None:
            if value.dtype.kind in "OSUc":
                raise Unsupported(f"the chip has no {value.dtype} values")
            name = value.name or f"{self.name}.constant"
            assert value.array is not None
            value.node = _constant_node(name, value.array)
            self.graph.nodes.append(value.node)
        return value.node

    def emit(self, op: str, *operands: Operand, **fields: Any) -> Value:
        inputs = [self.node_of(operand) for operand in operands]
        node = Node(op, f"{self.name}.{op}", self.source, inputs, fields)
        self.graph.nodes.append(node)
        self.parts.append(node)
        shape = fields.get("shape")
        return Value(np.dtype(np.float32), None if shape is None else tuple(shape), node)

    def apply(self, op: str, *inputs: Argument, **attributes: Any) -> Value:
        """An ONNX op as a part of this node. Unlike `emit`, it folds, and infers the shape.

        Its floats are all float32, and an attribute of None is left out.
        """
        return self.apply_for(1, op, *inputs, **attributes)[0]

    def apply_for(
        self, outputs: int, op: str, *inputs: Argument, opset: int = PART_OPSET, **attributes: Any
    ) -> list[Value]:
        values = [_as_input(argument) for argument in inputs]
        return self.context.import_part(self, op, values, attributes, outputs, opset)

    @staticmethod
    def like(x: Value, dtype: np.dtype[Any]) -> Value:
        """`x` under another dtype, which costs no op: the graph has only real numbers."""
        if x.dtype == dtype:
            return x
        if x.array is not None:
            return Value.constant(x.array.astype(dtype), x.name)
        return replace(x, dtype=dtype)

    def name_main_part(self) -> None:
        if self.parts:
            main = next((part for part in self.parts if part.op in _MAIN_OPS), self.parts[-1])
            main.name = self.name

    def add(self, a: Operand, b: Operand) -> Value:
        return self.emit("add", a, b)

    def subtract(self, a: Operand, b: Operand) -> Value:
        return self.emit("subtract", a, b)

    def multiply(self, a: Operand, b: Operand) -> Value:
        return self.emit("multiply", a, b)

    def clip(self, x: Operand, low: float = -np.inf, high: float = np.inf) -> Value:
        return self.emit("clip", x, low=low, high=high)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        if x.known_shape == tuple(shape):
            return x
        if x.known_shape is not None and x.size != math.prod(shape):
            raise ValueError(f"{list(shape)} has another number of elements")
        if x.array is not None:
            return Value.constant(x.array.reshape(shape), x.name)
        return self.emit("reshape", x, shape=shape)

    def transpose(self, x: Value, permutation: Sequence[int]) -> Value:
        if x.array is not None:
            return Value.constant(x.array.transpose(permutation), x.name)
        shape = [x.shape[axis] for axis in permutation]
        return self.emit("transpose", x, permutation=permutation, shape=shape)


Outputs = Value | Sequence[Value | None]
Converter = Callable[[Call], Outputs]
"""Returns the node's outputs. Those that it leaves out are unsupported, if anything reads them."""

CONVERTERS: dict[str, Converter] = {}


def converts(*types: str) -> Callable[[Converter], Converter]:
    def register(converter: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(types, converter))
        return converter

    return register


UNOPTIMISED_REMEDY = "compile the model as it was before onnxruntime optimised it"

CONTRIB_CONVERTERS: dict[str, Converter] = {}
"""For onnxruntime's own ops. onnx has no schema for them, so their results must have shapes."""


def converts_contrib(
    *types: str, inputs: int | None, attributes: str = "", **only: Any
) -> Callable[[Converter], Converter]:
    """These ops gain inputs and attributes without a new version, so unknown ones are refused.

    The converter reads the first `inputs` and the `attributes`. Those in `only` must have that
    value, or one of that tuple. A type is in the domain com.microsoft, unless it starts with a dot.
    """

    def register(converter: Converter) -> Converter:
        def checked(call: Call) -> Outputs:
            for name, value in call.attributes.items():
                allowed = only.get(name, ())
                if not isinstance(allowed, tuple):
                    allowed = (allowed,)
                if name not in attributes.split() and value not in allowed:
                    raise Unsupported(f"{name} = {value} is not supported", UNOPTIMISED_REMEDY)
            for index, given in enumerate(call.inputs):
                if given and inputs is not None and index >= inputs:
                    raise Unsupported(f"its input {index} is not supported", UNOPTIMISED_REMEDY)
            return converter(call)

        for name in types:
            CONTRIB_CONVERTERS[name[1:] if name[0] == "." else f"com.microsoft.{name}"] = checked
        return converter

    return register
