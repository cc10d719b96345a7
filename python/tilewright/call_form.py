"""Turns the arguments of a call into a model's inputs, by name."""

from __future__ import annotations

import enum
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tilewright import nesting
from tilewright.arguments import as_instance, as_named, mistake
from tilewright.errors import BadInput, Problem

FILE = "arguments.json"


def describe(value: Any) -> str:
    """An argument that is no input, in words that another process would also find."""
    if _is_array(value):
        return "a tensor" if math.prod(np.shape(value)) else "an empty tensor"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or isinstance(value, int | float | str | bytes | enum.Enum):
        return repr(value)
    return str(getattr(value, "__qualname__", f"a {type(value).__name__}"))


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and not isinstance(value, np.generic)


def _is_numbers(value: Any) -> bool:
    """An array, a number, or nested lists of numbers."""
    if not isinstance(value, tuple | list):
        return hasattr(value, "__array__") or isinstance(value, int | float)
    return not any(_is_array(item) or not _is_numbers(item) for item in value)


@dataclass(frozen=True)
class CallForm:
    """How a module was called when it was compiled. Other models have an empty one."""

    parameters: list[str] = field(default_factory=list)
    """The names of its arguments, in the order of `forward`."""
    fixed: dict[str, str] = field(default_factory=dict)
    """What was given and did not become an input, by the name that an input there would have."""

    @staticmethod
    def load(folder: Path) -> CallForm:
        path = folder / FILE
        if not path.is_file():
            return CallForm()
        try:
            data = json.loads(path.read_bytes())
            parameters = as_instance("parameters", data["parameters"], list)
            return CallForm(list(map(str, parameters)), as_named("fixed", data["fixed"], "a map"))
        except (ValueError, KeyError, TypeError) as error:
            message = f"this is no record of a module's arguments: {error}"
            raise BadInput(Problem("bad-value", "", message, "compile again", str(path))) from None

    def files(self) -> dict[str, str]:
        """What a folder keeps of it, by file name."""
        return {FILE: json.dumps(asdict(self), indent=2) + "\n"} if self.parameters else {}

    def bind(
        self, inputs: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Names the positional arguments: for the inputs if each is one, else as `forward` does."""
        parameters = self.parameters or list(inputs)
        if len(args) == 1 and isinstance(args[0], Mapping):
            heads = {f"{name}.{key}" for name in parameters[:1] for key in args[0]}
            if not heads & self._containers_and_leaves(inputs):
                return {**args[0], **kwargs}
        one_for_each = len(args) + len(kwargs.keys() & inputs) == len(inputs)
        flat = one_for_each and all(map(_is_numbers, args))
        # Arrays alone may also be the first arguments of a call that gives the rest by name.
        as_forward = all(
            name in inputs or self.fixed.get(name) == describe(value)
            for name, value in zip(parameters, args, strict=False)
        )
        names = inputs if flat and not (as_forward and len(args) <= len(parameters)) else parameters
        positional = dict(zip(names, args, strict=False))
        if len(args) > len(names) or positional.keys() & kwargs.keys():
            raise mistake("", f"give each of the model's inputs once: {', '.join(inputs)}")
        return positional | dict(kwargs)

    def flatten(self, inputs: Sequence[str], arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arrays inside nested arguments. What was fixed may be left out, but not changed."""
        known = self._containers_and_leaves(inputs) | set(self.parameters)
        found: list[tuple[str, Any]] = []

        def visit(name: str, value: Any, outer: tuple[int, ...]) -> None:
            inner = None if name in inputs else nesting.parts(value, nesting.data_object)
            if name in self.fixed:
                self._check_fixed(name, value)
            elif inner is not None and (name in known or not inner):
                outer = (*outer, id(value))
                for key, part in inner.items():
                    if id(part) not in outer:
                        visit(nesting.input_name((name, key)), part, outer)
            elif outer and name not in inputs:
                raise mistake(name, "the example that the model was compiled for had no such part")
            else:
                found.append((name, value))

        for name, value in arguments.items():
            visit(name, value, ())
        return nesting.by_name(found, "arrays")

    def _containers_and_leaves(self, inputs: Sequence[str]) -> set[str]:
        paths = [name.split(".") for name in [*inputs, *self.fixed]]
        return {".".join(path[: end + 1]) for path in paths for end in range(len(path))}

    def _check_fixed(self, name: str, value: Any) -> None:
        if (given := describe(value)) != self.fixed[name]:
            message = f"the model was compiled with {self.fixed[name]} here, not {given}"
            raise mistake(name, message, "compile it for this value, or make it a tensor")
