"""The `tilewright` command: the compiled one, with importers, `generate` and `sweep`."""

from __future__ import annotations

import os
import sys
import warnings
from typing import TYPE_CHECKING

from tilewright import _core

if TYPE_CHECKING:
    from tilewright.sources import Imported


def _import_model(model: bytes, shapes: list[bytes], context: int) -> Imported:
    from tilewright.progress import Progress
    from tilewright.sources import read_source

    def tell(text: object) -> None:
        print(text, file=sys.stderr)

    with warnings.catch_warnings(record=True) as caught:
        imported = read_source(os.fsdecode(model), shapes, context, Progress(tell))
    for warning in caught:
        tell(warning.message)
    return imported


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
