"""The names that a node can see."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field, replace

import onnx

from tilewright.errors import BadInput, Problem
from tilewright.onnx_import.value import Value, text


def bad_model(subject: str, message: str) -> BadInput:
    return BadInput(Problem("bad-model", subject, message))


@dataclass
class Scope:
    """What the nodes of one graph or function body can see."""

    opsets: Mapping[str, int]
    values: MutableMapping[str, Value] = field(default_factory=dict)
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    prefix: str = ""
    source: str = ""
    """Set inside the definition of a standard op, whose parts all belong to the one node."""
    depth: int = 0
    step: str = ""
    """Inside a loop: what tells this step's copy of a node from the others."""

    def __getitem__(self, name: str) -> Value:
        if name not in self.values:
            raise bad_model(text(name), "no input, initializer or node gives this value")
        return self.values[name]

    def nested(self) -> Scope:
        """For a branch or a loop's body, which also sees these values."""
        return replace(self, values=ChainMap({}, self.values), depth=self.depth + 1)
