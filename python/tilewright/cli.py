"""The `tilewright` command: the compiled one, with importers, `generate` and `sweep`."""

from __future__ import annotations

import os
import sys
import warnings

from tilewright import _core


def _import_model(model: bytes, shapes: list[bytes]) -> tuple[_core.Graph, list[bytes]]:
    # Importing onnx takes longer than most commands do.
    from tilewright import hugging_face
    from tilewright.onnx_import import import_model, parse_shapes

    name, sizes = os.fsdecode(model), parse_shapes(map(os.fsdecode, shapes))
    if hugging_face.names_a_model(name):
        from tilewright.exporting import export

        graph = export(name, shapes=sizes, progress=lambda text: print(text, file=sys.stderr))
        return graph._graph(), []
    with warnings.catch_warnings(record=True) as caught:
        document = import_model(name, sizes)
    for warning in caught:
        print(warning.message, file=sys.stderr)
    return document.graph(), [os.fsencode(file) for file in document.data_files]


def main() -> int:
    words = sys.argv[1:]
    if words[:1] == ["sweep"]:
        from tilewright.sweeping import command

        return command.main(words[1:])
    if words[:1] == ["generate"]:
        from tilewright import generate_command

        return generate_command.main(words[1:])
    code = _core.run_command_line([os.fsencode(word) for word in words], _import_model)
    if words in (["-h"], ["--help"]):
        print("`tilewright generate` compiles a language model, and continues a prompt with it.")
        print(
            "`tilewright sweep` compiles a model for many targets and options, and compares them."
        )
    return code
