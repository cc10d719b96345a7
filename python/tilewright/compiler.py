"""`tilewright.compile`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import onnx

from tilewright import _core
from tilewright.arguments import as_named, as_path, mistake
from tilewright.builder import Builder
from tilewright.call_form import CallForm
from tilewright.graph_document import GraphDocument
from tilewright.model import Model
from tilewright.onnx_import import Shapes, import_model
from tilewright.options import CompileOptions, check_names, search_options, target_request
from tilewright.storage import Storage

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_TARGET = "n150"


def compile(
    model: Any,
    example_inputs: Any = None,
    *,
    shapes: Shapes | None = None,
    **options: Unpack[CompileOptions],
) -> Model:
    """Maps a model onto a target.

    Args:
        model: The path of an ONNX file or of graph JSON, an `onnx.ModelProto`, a `Builder`, or a
            `torch.nn.Module`.
        example_inputs: For a module: a tensor, a tuple of arguments, or a dictionary by argument
            name. Every tensor in them becomes an input, also inside a container or a cache.
        shapes: For ONNX with symbolic dimensions: an input's shape, or a dimension's size, by name.
        **options: `target` ("n150" by default), `microbatch`, `format`, `weight_format`,
            `fidelity`, `overrides`, `policy`, `grid`, `chips`, `harvested_rows`, `kernels`,
            `runtime`,
            `input_memory`, `output_memory`, `threads` and `progress`. `CompileOptions` describes
            them.

    Raises:
        Refusal: The model has unsupported ops, or does not fit.
        BadInput: The model is unreadable, or an option is wrong.
    """
    check_names(options, CompileOptions)
    request = target_request(options, DEFAULT_TARGET)
    search = search_options(options)
    if shapes is not None:
        shapes = as_named("shapes", shapes, 'a dictionary, such as {"input_ids": (1, 128)}')
    if isinstance(model, str | os.PathLike):
        model = os.fsdecode(as_path("model", model))
    form = CallForm()
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(model, torch.nn.Module):
        from tilewright.torch_import import export

        model, form = export(model, example_inputs)
    elif example_inputs is not None:
        remedy = "give the target by name, as target=, and an ONNX model's sizes as shapes="
        raise mistake("example_inputs", "they are for PyTorch modules", remedy)

    if isinstance(model, str) and Path(model).suffix.lower() == ".json":
        _refuse_shapes(shapes)
        graph = _core.Graph.read(os.fsencode(model))
    else:
        graph = _document(model, shapes).graph()
    # An exported model holds a second copy of every weight.
    del model
    return Model(Storage(_core.compile(graph, request, search, options.get("progress")), form))


def _refuse_shapes(shapes: Shapes | None) -> None:
    if shapes:
        raise mistake("shapes", "they are for ONNX models; a graph has its shapes")


def _document(model: Any, shapes: Shapes | None) -> GraphDocument:
    if isinstance(model, Builder):
        _refuse_shapes(shapes)
        return model.document()
    if isinstance(model, str | onnx.ModelProto):
        return import_model(model, shapes)
    message = f"expected a path, an ONNX model, a Builder or a module, not {type(model).__name__}"
    raise mistake("model", message, "decorate a function with tw.jit" if callable(model) else "")
