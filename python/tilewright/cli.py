"""The `tilewright` command: the compiled one, with an importer for ONNX."""

from __future__ import annotations

import os
import sys

from tilewright import _core


def _import_model(model: bytes, shapes: list[bytes]) -> tuple[_core.Graph, list[bytes]]:
    # Importing onnx takes longer than most commands do.
    from tilewright.onnx_import import import_model, parse_shapes

    document = import_model(os.fsdecode(model), parse_shapes(map(os.fsdecode, shapes)))
    return document.graph(), [os.fsencode(file) for file in document.data_files]


def main() -> int:
    return _core.run_command_line([os.fsencode(word) for word in sys.argv[1:]], _import_model)
