"""One function for each ONNX op, which says it in the ops of docs/graph-json.md."""

from tilewright.onnx_import.converters import (
    activations,
    arithmetic,
    indexing,
    layout,
    products,
    reductions,
    resize,
    windows,
)

__all__ = [
    "activations",
    "arithmetic",
    "indexing",
    "layout",
    "products",
    "reductions",
    "resize",
    "windows",
]
