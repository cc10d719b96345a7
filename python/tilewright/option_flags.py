"""The options of `compile` as flags, for the commands that are written in Python."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Iterable
from typing import Any, get_args, get_type_hints

from tilewright.options import CompileOptions

_HINTS = get_type_hints(CompileOptions)
_TRUTHS = {"true": True, "false": False}


def _kind(name: str) -> type:
    kinds = get_args(_HINTS.get(name))
    return next((kind for kind in (bool, int, float) if kind in kinds), str)


def add_option_flags(
    group: argparse._ArgumentGroup, names: Iterable[str], required: str = ""
) -> None:
    """A flag that is not given leaves its option None."""
    for name in names:
        flag = f"--{name.replace('_', '-')}"
        if _kind(name) is bool:
            group.add_argument(flag, action="store_true", default=None)
        else:
            group.add_argument(flag, type=_kind(name), required=name == required)


def option_value(name: str, word: str) -> Any:
    """`word` in the option's type. One that is not stays text, for the option's check to refuse."""
    kind = _kind(name)
    if kind is bool:
        return _TRUTHS.get(word.lower(), word)
    with contextlib.suppress(ValueError):
        return int(word, 0) if kind is int else kind(word)
    return word
