"""The packages that only a sweep needs."""

from __future__ import annotations

import importlib
from typing import Any

from tilewright.errors import BadInput, Problem


def optional(module: str, purpose: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        remedy = f"pip install 'tilewright[{extra}]'"
        problem = Problem("missing-package", "", f"{purpose} needs {error.name}", remedy)
        raise BadInput(problem) from None
