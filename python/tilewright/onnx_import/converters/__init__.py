"""One function for each ONNX op, which says it in the ops of docs/graph-json.md."""

from tilewright.onnx_import.converters import (
    activations,
    arithmetic,
    attention,
    fused,
    indexing,
    layout,
    lookups,
    products,
    quantisation,
    quantised_ops,
    ranking,
    recurrent,
    reductions,
    resize,
    windows,
)

__all__ = [
    "activations",
    "arithmetic",
    "attention",
    "fused",
    "indexing",
    "layout",
    "lookups",
    "products",
    "quantisation",
    "quantised_ops",
    "ranking",
    "recurrent",
    "reductions",
    "resize",
    "windows",
]
