"""What a call of a model returns."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from tilewright.graph_document import Array


class Outputs(dict[str, Array]):
    """A dict of arrays by name. As in transformers, `[0]` and `.logits` also find one."""

    def __getitem__(self, key: str | int) -> Array:
        if not isinstance(key, Integral):
            return super().__getitem__(key)  # type: ignore[index]
        if not -len(self) <= int(key) < len(self):
            raise IndexError(f"there is no output {key}; the outputs are {', '.join(self)}")
        return self.to_tuple()[int(key)]

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(f"there is no output {name}; the outputs are {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[Any]:
        return [*super().__dir__(), *self]

    def to_tuple(self) -> tuple[Array, ...]:
        """The arrays, in the model's order."""
        return tuple(self.values())
