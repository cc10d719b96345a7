"""Where a model came from, which its folder remembers so that `advise` can read it again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright import _core, hugging_face
from tilewright.arguments import is_sequence
from tilewright.progress import Progress

Imported = tuple[_core.Graph, list[bytes], list[tuple[float, float, int]]]
"""A graph, the files of its tensors, and the attention layers of a decoder."""


@dataclass(frozen=True)
class Source:
    """Without a location, the model was only in memory."""

    name: str = ""
    location: bytes = b""
    shapes: tuple[str, ...] = ()
    """As `--shape` takes them."""

    @classmethod
    def of(cls, model: Any, example: Any = None, shapes: Mapping[str, Any] | None = None) -> Source:
        """The arguments are those of `compile`, and have been found right."""
        if not isinstance(model, str | os.PathLike):
            return cls(getattr(model, "name_or_path", "") or type(model).__name__)
        if example is not None:
            return cls(os.fsdecode(model))
        location = os.fsencode(os.path.abspath(model) if os.path.exists(model) else model)
        return cls("", location, tuple(_flag(*item) for item in (shapes or {}).items()))

    def core(self) -> _core.ModelSource:
        return _core.ModelSource(_bytes(self.name), self.location, list(map(_bytes, self.shapes)))


def _flag(name: str, shape: Any) -> str:
    sizes = shape if is_sequence(shape) else [shape]
    return f"{name}={'x'.join(str(int(size)) for size in sizes)}"


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def read_source(model: Any, shapes: Iterable[bytes], context: int, progress: Progress) -> Imported:
    """`model` is a location, or what `compile` takes. With a `context`, it is a decoder."""
    # Importing onnx takes longer than most commands do.
    from tilewright.exporting import exported, is_graph_json
    from tilewright.onnx_import import import_model, parse_shapes

    if context:
        from tilewright.decoder_compiler import causal_model
        from tilewright.torch_import import token_model

        traced = token_model.read(causal_model(model, progress), context)
        return traced.document.graph(), [], traced.layers
    if is_graph_json(model):
        return _core.Graph.read(os.fsencode(model)), [], []
    if not isinstance(model, str | Path):
        return exported(model, None, None, progress)._graph(), [], []
    sizes = parse_shapes(map(os.fsdecode, shapes))
    if hugging_face.names_a_model(model):
        return exported(model, None, sizes, progress)._graph(), [], []
    document = import_model(os.fsdecode(model), sizes)
    return document.graph(), [os.fsencode(file) for file in document.data_files], []
