"""Imports a whole ONNX model."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import onnx

from tilewright.errors import Error, Problem, Refusal
from tilewright.onnx_import.call import CONVERTERS
from tilewright.onnx_import.definitions import check_definitions
from tilewright.onnx_import.files import data_files, read_model
from tilewright.onnx_import.findings import ImportedGraph
from tilewright.onnx_import.importer import INLINED_OPS, Importer, opsets_of
from tilewright.onnx_import.input_shapes import Shapes, resolve_shapes
from tilewright.onnx_import.scope import Scope, bad_model
from tilewright.onnx_import.value import text


def supported_ops() -> list[str]:
    """The ONNX ops that can be imported when their data is not constant, but for control flow."""
    return sorted({*CONVERTERS, *INLINED_OPS})


def import_model(
    model: str | os.PathLike[str] | onnx.ModelProto, shapes: Shapes | None = None
) -> ImportedGraph:
    """The graph of a model or a model's file, with `shapes` for its symbolic dimensions."""
    if isinstance(model, onnx.ModelProto):
        return _import(model, None, shapes or {})
    return _import_file(Path(model), shapes or {})


def _import_file(path: Path, shapes: Shapes) -> ImportedGraph:
    def in_file(problems: Iterable[Problem]) -> tuple[Problem, ...]:
        return tuple(replace(problem, file=str(path)) for problem in problems)

    try:
        source = read_model(path)
        graph = _import(source, path, shapes)
    except Error as error:
        raise type(error)(in_file(error.problems)) from error.__cause__
    return replace(graph, data_files=data_files(source, path), refusals=in_file(graph.refusals))


def _import(model: onnx.ModelProto, path: Path | None, shapes: Shapes) -> ImportedGraph:
    graph = model.graph
    if not graph.output:
        raise bad_model("", "the model has no outputs")
    scope = Scope(opsets_of(model.opset_import))
    _check_opset(scope.opsets.get(""))
    # Old models list their weights among the inputs too.
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    _check_inputs(inputs)
    check_definitions(model)

    importer = Importer(path, model.functions)
    resolved = resolve_shapes(inputs, shapes)
    for value in inputs:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        name = text(value.name)
        scope.values[value.name] = importer.add_input(name, resolved[name], dtype)
    names = [text(output.name) for output in graph.output]
    return importer.finish(dict(zip(names, importer.import_graph(graph, scope), strict=True)))


def _check_opset(opset: int | None) -> None:
    if opset is None or opset < 1:
        raise bad_model("", "the model names no ONNX opset")
    newest = onnx.defs.onnx_opset_version()
    if opset > newest:
        message = f"the model has opset {opset}; the installed onnx package knows up to {newest}"
        raise Refusal(Problem("unsupported-opset", "", message, "upgrade the onnx package"))


def _check_inputs(inputs: list[onnx.ValueInfoProto]) -> None:
    seen: set[str] = set()
    for value in inputs:
        name = text(value.name)
        if not name or name in seen:
            raise bad_model(name, "each input needs a name of its own")
        seen.add(name)
        if value.type.WhichOneof("value") not in ("tensor_type", None):
            raise Refusal(Problem("unsupported-op", name, "this input is not a tensor"))
        if value.type.tensor_type.elem_type not in onnx.helper.get_all_tensor_dtypes():
            raise bad_model(name, "this input has no element type")
