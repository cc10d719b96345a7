"""The chip's data formats, under the names that PyTorch, numpy and ttnn give them."""

from __future__ import annotations

import sys
from typing import Any

from tilewright import _core
from tilewright.arguments import as_text, wrong_type

FORMAT_OPTIONS = ("format", "weight_format", "input_format", "accumulator")


def format_name(option: str, value: Any) -> str:
    """A name that is no alias is left for the compiler to judge."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if isinstance(value, str):
        name = as_text(option, value)
    elif torch and isinstance(value, torch.dtype):
        name = str(value).removeprefix("torch.")
    elif numpy and isinstance(value, numpy.dtype):
        name = value.name
    elif numpy and isinstance(value, type) and issubclass(value, numpy.generic):
        name = value.__name__
    else:
        raise wrong_type(option, value, 'a name such as "Bfp8_b", or a dtype')
    return _core.chip_format_name(name)
