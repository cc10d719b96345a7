"""A model that has been read once, to be compiled any number of times."""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from tilewright import _core
from tilewright.arguments import as_path
from tilewright.call_form import CallForm
from tilewright.errors import unwritable
from tilewright.graph_document import Array, Shape, core_graph, write_graph
from tilewright.options import PathLike
from tilewright.sources import Source

# Graph JSON may have comments, which Python's reader refuses.
_STRING_OR_COMMENT = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Exported:
    """A model's ops, shapes and weights, for no target yet. `export` makes one, and it pickles."""

    _source = Source()

    def __init__(
        self, document: dict[str, Any], constants: dict[int, Array], form: CallForm
    ) -> None:
        self._document = document
        self._constants = constants
        self._form = form

    def save(self, path: PathLike) -> None:
        """Writes graph JSON, which the command takes, and the weights beside it."""
        file = os.fsdecode(as_path("path", path))
        try:
            write_graph(file, self._document, self._constants)
        except OSError as error:
            raise unwritable(file, error) from None

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name} {shape}" for name, shape in self._input_shapes().items())
        outputs = ", ".join(str(output["name"]) for output in self._document["outputs"])
        return f"<Exported: {len(self._document['nodes'])} nodes, {inputs} -> {outputs}>"

    def _input_shapes(self) -> dict[str, Shape]:
        nodes = self._document["nodes"]
        return {node["name"]: _shape(node) for node in nodes if node["op"] == "input"}

    def _graph(self) -> _core.Graph:
        """A new one each time, because compiling empties it."""
        return core_graph(self._document, self._constants)

    def _digest(self) -> str:
        digest = hashlib.sha256(json.dumps(self._document, sort_keys=True).encode())
        with np.errstate(over="ignore"):
            for values in self._constants.values():
                digest.update(np.ascontiguousarray(values, "<f4").ravel().data)
        return digest.hexdigest()


def _shape(node: dict[str, Any]) -> Shape:
    # Numbers may be quoted.
    return tuple(int(float(size)) for size in node.get("shape", ()))


def read_exported(path: str) -> Exported:
    """From graph JSON."""
    # The compiler's reader finds every fault first.
    _core.Graph.read(os.fsencode(path))
    text = Path(path).read_text(encoding="utf-8-sig")
    document = json.loads(_STRING_OR_COMMENT.sub(r"\1 ", text))
    constants, offset = {}, 0
    for node in document["nodes"]:
        if node["op"] == "constant" and "offset" in node:
            tensors = Path(path).parent / document["tensors"]
            count = math.prod(_shape(node))
            constants[offset] = np.fromfile(
                tensors, "<f4", count, offset=int(float(node["offset"]))
            )
            # In the file, constants may overlap.
            node["offset"] = offset
            offset += 4 * count
    return Exported(document | {"tensors": ""}, constants, CallForm())
