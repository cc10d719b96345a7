"""`tilewright.export`: from any kind of model to the compiler's graph."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

from tilewright import hugging_face
from tilewright.arguments import as_named, as_path, mistake
from tilewright.builder import Builder
from tilewright.call_form import CallForm
from tilewright.errors import Refusal
from tilewright.exported import Exported, read_exported
from tilewright.onnx_import import Shapes, import_model
from tilewright.progress import Progress, Step, showing
from tilewright.sources import Source


def export(
    model: Any,
    example_inputs: Any = None,
    *,
    shapes: Shapes | None = None,
    progress: Callable[[str], object] | None = None,
) -> Exported:
    """Does the part of `compile` that no target or option changes. `compile` takes the result.

    The arguments are those of `compile`. Later changes to a module's weights are not seen.

    Raises:
        Refusal: The model has unsupported ops.
        BadInput: The model is unreadable, or does not run on the example.
    """
    with showing(progress, Step.MAP) as shown:
        return exported(model, example_inputs, shapes, shown)


def is_graph_json(model: Any) -> bool:
    if not isinstance(model, str | os.PathLike):
        return False
    return Path(os.fsdecode(as_path("model", model))).suffix.lower() == ".json"


def exported(model: Any, example: Any, shapes: Shapes | None, progress: Progress) -> Exported:
    result = _read(model, example, shapes, progress)
    if result is not model:
        result._source = Source.of(model, example, shapes)
    return result


def _read(model: Any, example: Any, shapes: Shapes | None, progress: Progress) -> Exported:
    if shapes is not None:
        shapes = as_named("shapes", shapes, 'a dictionary, such as {"input_ids": (1, 128)}')
    if hugging_face.names_a_model(model):
        model, example, shapes = hugging_face.load(os.fspath(model), example, shapes, progress)
    form = CallForm()
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(model, torch.nn.Module | torch.export.ExportedProgram):
        from tilewright import torch_import

        progress("exporting from PyTorch", Step.EXPORT)
        model, form = torch_import.export(model, example)
    elif example is not None:
        remedy = "give the target by name, as target=, and an ONNX model's sizes as shapes="
        raise mistake("example_inputs", "they are for PyTorch modules", remedy)

    if isinstance(model, Exported | Builder) or is_graph_json(model):
        if shapes:
            raise mistake("shapes", "they are for ONNX models; a graph has its shapes")
        if isinstance(model, Exported):
            return model
        if not isinstance(model, Builder):
            return read_exported(os.fsdecode(model))
        document = model.document()
    elif isinstance(model, str | os.PathLike | onnx.ModelProto):
        progress("importing from ONNX", Step.IMPORT)
        source = model if isinstance(model, onnx.ModelProto) else os.fsdecode(model)
        document = import_model(source, shapes)
    else:
        kinds = "a path, a Hugging Face name, an ONNX model, a Builder or a module"
        remedy = "decorate a function with tw.jit" if callable(model) else ""
        raise mistake("model", f"expected {kinds}, not {type(model).__name__}", remedy)
    if refusals := getattr(document, "refusals", ()):
        raise Refusal(refusals)
    return Exported(*document.contents(), form)
