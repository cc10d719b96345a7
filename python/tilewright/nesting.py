"""Finds and replaces the arrays inside tuples, lists, dictionaries, dataclasses and objects."""

from __future__ import annotations

import copy
import dataclasses
import enum
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, TypeVar

from tilewright.arguments import mistake
from tilewright.arrays import Spec

_T = TypeVar("_T")

Path = tuple[Any, ...]
"""The keys, indices and attribute names that lead to a part of a value."""

Opens = Callable[[Any], bool]
"""Whether to look at the attributes of an object that is no container or dataclass."""


def no_object(_: Any) -> bool:
    return False


def data_object(value: Any) -> bool:
    """Such as a decoder's cache. What can be called, as a module can, is code and not data."""
    if callable(value) or isinstance(value, enum.Enum | types.ModuleType | str | int | float):
        return False
    has_attributes = hasattr(value, "__dict__") or bool(attributes(value))
    return has_attributes and not hasattr(value, "__array__")


def attributes(value: Any) -> dict[str, Any]:
    slots = {
        name: getattr(value, name)
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, member in vars(kind).items()
        if isinstance(member, types.MemberDescriptorType) and hasattr(value, name)
    }
    return slots | dict(getattr(value, "__dict__", {}))


def parts(value: Any, opens: Opens) -> dict[Any, Any] | None:
    """What a value holds, by key. None for a leaf."""
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, tuple | list | deque):
        return dict(enumerate(value))
    if isinstance(value, Spec) or callable(value):
        return None
    return attributes(value) if dataclasses.is_dataclass(value) or opens(value) else None


def walk(
    value: Any, opens: Opens, path: Path = (), outer: tuple[int, ...] = ()
) -> Iterator[tuple[Path, Any, bool]]:
    """Every part with its path, and whether it is a leaf. A part that leads back is left out."""
    if id(value) in outer:
        return
    inner = parts(value, opens)
    yield path, value, inner is None
    for key, part in (inner or {}).items():
        yield from walk(part, opens, (*path, key), (*outer, id(value)))


def leaves(value: Any, opens: Opens) -> dict[Path, Any]:
    return {path: part for path, part, is_leaf in walk(value, opens) if is_leaf}


def replaced(value: Any, new: Mapping[Path, Any], opens: Opens) -> Any:
    """`value` with other leaves at some paths. Only what leads to those is copied."""
    below: dict[Any, dict[Path, Any]] = {}
    for path, leaf in new.items():
        if not path:
            return leaf
        below.setdefault(path[0], {})[path[1:]] = leaf
    if not below:
        return value
    old = parts(value, opens) or {}
    changed = {key: replaced(old[key], inner, opens) for key, inner in below.items()}
    if isinstance(value, tuple):
        items = list((old | changed).values())
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return old | changed
    result = copy.copy(value)
    for key, part in changed.items():
        if isinstance(result, MutableMapping | list | deque):
            result[key] = part
        else:
            # A dataclass may be frozen.
            object.__setattr__(result, key, part)
    return result


def input_name(path: Path) -> str:
    """`past.0.1` for `past[0][1]`. No argument's own name has a dot."""
    return ".".join(map(str, path))


def output_name(path: Path, result: Any) -> str:
    """`output`, `output_0`, `logits` or `hidden_states_0`, for a part of `result`."""
    unnamed = not path or isinstance(result, tuple | list | deque)
    return "_".join(map(str, ("output", *path) if unnamed else path)) or "output"


def by_name(entries: Iterable[tuple[str, _T]], what: str) -> dict[str, _T]:
    named: dict[str, _T] = {}
    for name, entry in entries:
        if name in named:
            raise mistake(name, f"two {what} would have this name", "rename the key of one")
        named[name] = entry
    return named
