"""The `tilewright` command: the compiled one, with an importer for ONNX."""

from __future__ import annotations

import os
import sys

from tilewright import _core
from tilewright.errors import BadInput, Problem


def _import_model(model: bytes, shapes: list[bytes], folder: bytes) -> tuple[bytes, list[bytes]]:
    # Importing onnx takes longer than most commands do.
    from tilewright.onnx_import import import_model, parse_shapes

    path = os.path.join(folder, b"graph.json")
    graph = import_model(os.fsdecode(model), parse_shapes(map(os.fsdecode, shapes)))
    try:
        graph.save(os.fsdecode(path))
    except OSError as error:
        message = f"cannot write the model's graph in {os.fsdecode(folder)}: {error.strerror}"
        raise BadInput(Problem("write-failed", "", message)) from None
    return path, [os.fsencode(file) for file in graph.data_files]


def main() -> int:
    return _core.run_command_line([os.fsencode(word) for word in sys.argv[1:]], _import_model)
