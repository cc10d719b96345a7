"""Checks the Python types of what callers pass, so that a wrong one is a `BadInput`.

Each function takes the argument's name and its value, and returns the value in a plain type.
"""

from __future__ import annotations

import numbers
import operator
import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from tilewright.errors import BadInput, Problem

_T = TypeVar("_T")


def mistake(subject: str, message: str, remedy: str = "") -> BadInput:
    return BadInput(Problem("bad-argument", subject, message, remedy))


def wrong_type(name: str, value: Any, expected: str, remedy: str = "") -> BadInput:
    shown = "None" if value is None else f"the {type(value).__name__} {reprlib.repr(value)}"
    return mistake(name, f"expected {expected}, not {shown}", remedy)


def as_instance(name: str, value: Any, kind: type[_T], remedy: str = "") -> _T:
    if not isinstance(value, kind):
        raise wrong_type(name, value, f"a {kind.__name__}", remedy)
    return value


def as_text(name: str, value: Any) -> str:
    if not isinstance(value, str) or any("\ud800" <= letter <= "\udfff" for letter in value):
        raise wrong_type(name, value, "a string")
    return value


def as_path(name: str, value: Any, expected: str = "a path") -> bytes:
    try:
        path = os.fsencode(value)
    except (TypeError, UnicodeEncodeError):
        raise wrong_type(name, value, expected) from None
    if b"\0" in path:
        raise wrong_type(name, value, expected)
    return path


def as_flag(name: str, value: Any) -> bool:
    plain = _item(value)
    if plain is not None and not isinstance(plain, int):
        raise wrong_type(name, value, "True or False")
    return bool(plain)


def as_number(name: str, value: Any) -> float:
    plain = _item(value)
    if not isinstance(plain, numbers.Real):
        raise wrong_type(name, value, "a number")
    return float(plain)


def as_integer(name: str, value: Any, expected: str = "an integer", bits: int | None = 63) -> int:
    try:
        integer = operator.index(value)
    except TypeError:
        raise wrong_type(name, value, expected) from None
    if bits is not None and integer.bit_length() > bits:
        raise wrong_type(name, value, f"{expected} of up to {bits} bits")
    return integer


def as_list(name: str, value: Any, expected: str) -> list[Any]:
    if not is_sequence(value):
        raise wrong_type(name, value, expected)
    return list(value)


def as_integers(name: str, value: Any) -> list[int]:
    """One integer stands for a list of one."""
    return [as_integer(name, item) for item in (value if is_sequence(value) else [value])]


def as_named(name: str, value: Any, expected: str) -> dict[str, Any]:
    """Takes whatever has `items`, such as an `.npz` file."""
    if not callable(getattr(value, "items", None)):
        raise wrong_type(name, value, expected)
    return {as_text(f"a key of {name}", key): item for key, item in value.items()}


def is_sequence(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def _item(value: Any) -> Any:
    """The Python number in a scalar of numpy or PyTorch."""
    return value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
