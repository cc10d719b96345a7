"""The shapes and types of a model's inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tilewright.arguments import mistake, wrong_type
from tilewright.errors import BadInput
from tilewright.graph_document import Array


@dataclass(frozen=True)
class Spec:
    """The shape and type of an array."""

    shape: Sequence[int]
    dtype: DTypeLike = np.float32


def as_array(name: str, value: Any) -> Array:
    """Takes arrays of any numeric dtype, nested lists, and PyTorch tensors."""
    if hasattr(value, "detach") and hasattr(value, "is_floating_point"):
        if value.is_meta:
            raise mistake(name, "a tensor on the meta device has no values")
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value
    try:
        array = np.asarray(value)
    except BadInput:
        raise
    except (ValueError, TypeError, RuntimeError) as error:
        raise mistake(name, f"this is no array: {error}") from None
    if array.dtype.kind in "biuf":
        return array
    if "float" not in array.dtype.name:
        raise wrong_type(name, value, "numbers")
    return array.astype(np.float32)
