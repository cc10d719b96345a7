"""Reads a model's file and its tensors, inside it or beside it."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tilewright.errors import BadInput, Problem
from tilewright.graph_document import Array
from tilewright.onnx_import.value import MAX_ELEMENTS, text

_MAX_PROTOBUF_BYTES = 1 << 31


def _unreadable(path: Path, message: str, remedy: str = "") -> BadInput:
    return BadInput(Problem("bad-model", "", message, remedy, file=str(path)))


def read_model(path: Path) -> onnx.ModelProto:
    """Leaves external tensors where they are."""
    try:
        if path.exists() and not path.is_file():
            raise _unreadable(path, "this is not a file")
        if path.stat().st_size > _MAX_PROTOBUF_BYTES:
            raise _unreadable(
                path, "an ONNX file holds at most 2 GiB", "save it with external data"
            )
        model: onnx.ModelProto = onnx.ModelProto.FromString(path.read_bytes())
    except OSError as error:
        raise _unreadable(path, f"cannot read it: {error.strerror}") from None
    except (DecodeError, UnicodeDecodeError):
        raise _unreadable(path, "this is not an ONNX model, or it is cut short") from None
    if not model.HasField("graph"):
        raise _unreadable(path, "this is not an ONNX model: it holds no graph")
    return model


def data_files(model: onnx.ModelProto, path: Path) -> tuple[Path, ...]:
    """The files in which the model at `path` keeps tensors, whether or not an output needs them."""
    nodes = [node for function in model.functions for node in function.node]
    locations = {
        text(entry.value)
        for tensor in (*_graph_tensors(model.graph), *_node_tensors(nodes))
        for entry in tensor.external_data
        if entry.key == "location"
    }
    return tuple(path.parent / location for location in sorted(locations))


def _graph_tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    yield from _node_tensors(graph.node)


def _node_tensors(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.TensorProto]:
    for node in nodes:
        for attribute in node.attribute:
            if attribute.HasField("t"):
                yield attribute.t
            if attribute.HasField("g"):
                yield from _graph_tensors(attribute.g)


def read_tensor(tensor: onnx.TensorProto, model_path: Path | None) -> Array:
    """Narrow floats keep their dtype, from which float32 is exact."""
    try:
        if min(tensor.dims, default=0) < 0 or math.prod(tensor.dims) > MAX_ELEMENTS:
            raise ValueError(f"its shape {list(tensor.dims)} is impossible")
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            raw_data = _external_bytes(tensor, model_path)
            return onnx.numpy_helper.to_array(
                onnx.TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=raw_data)
            )
        return onnx.numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError, OSError) as error:
        message = f"cannot read this tensor: {error}"
        raise BadInput(Problem("bad-model", text(tensor.name), message)) from None


def _external_bytes(tensor: onnx.TensorProto, model_path: Path | None) -> bytes:
    if model_path is None:
        raise ValueError("its data is in another file; pass the model's path instead of the model")
    entries = {entry.key: text(entry.value) for entry in tensor.external_data}
    location = entries.get("location", "")
    path = Path(os.path.realpath(model_path.parent / location))
    # A download cache links both the model and its data to files in one other folder.
    beside_model = path.is_relative_to(model_path.parent.resolve()) or (
        model_path.is_symlink() and path.parent == model_path.resolve().parent
    )
    if os.path.isabs(location) or ".." in Path(location).parts or not beside_model:
        raise ValueError(f"its data file {location} lies outside the model's folder")
    if not path.is_file():
        raise ValueError(f"its data file {location} is missing from {model_path.parent}")

    itemsize = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)).itemsize
    needed = math.prod(tensor.dims) * itemsize
    offset = int(entries.get("offset", 0))
    available = path.stat().st_size - offset
    length = int(entries.get("length", min(needed, available)))
    if offset < 0 or not 0 <= length <= available:
        raise ValueError(f"{location} has no {length} bytes at offset {offset}")
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(min(length, needed))
