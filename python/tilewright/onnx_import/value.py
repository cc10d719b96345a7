"""What the importer knows about one ONNX tensor."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from tilewright.graph_document import Array, Node, Shape

MAX_ELEMENTS = 1 << 31


def text(name: str | bytes) -> str:
    """Protobuf gives bytes for attributes, and for names that are not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="backslashreplace")


@dataclass
class Quantised:
    """Says that a value is `real / scale + zero`, so that dequantising it needs no op."""

    real: Value
    scale: Value
    zero: Value | None


@dataclass
class Lookup:
    """Says that a value is `table[indices]`, so that a product can use the table as weights."""

    table: Array
    indices: Value


@dataclass
class Value:
    """A constant, which has `array`, or the result of `node`.

    A constant gets its node when an op first reads it. `known_shape` is None for the parts inside
    one conversion, and for whatever follows an unsupported op whose shape cannot be inferred.
    """

    dtype: np.dtype[Any]
    known_shape: Shape | None = None
    node: Node | None = None
    array: Array | None = None
    name: str = ""
    blocked_constant: bool = False
    """It would be a constant, but for an unsupported op."""
    quantised: Quantised | None = None
    lookup: Lookup | None = None
    digits: tuple[Value, Value] | None = None
    """Of an index that is too large for the chip: the high and the low one."""

    @staticmethod
    def constant(array: Any, name: str = "") -> Value:
        array = np.asarray(array)
        return Value(array.dtype, array.shape, array=array, name=name)

    @property
    def shape(self) -> Shape:
        assert self.known_shape is not None
        return self.known_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_real(self) -> bool:
        return "float" in self.dtype.name

    def type_proto(self) -> onnx.TypeProto:
        element = onnx.helper.np_dtype_to_tensor_dtype(self.dtype)
        return onnx.helper.make_tensor_type_proto(element, self.known_shape)

    def __str__(self) -> str:
        return "an unknown shape" if self.known_shape is None else f"{self.dtype}{list(self.shape)}"
