"""Turns ONNX into the compiler's graph. It needs numpy and onnx, but not the compiled module."""

from tilewright.onnx_import.input_shapes import Shapes, parse_shapes
from tilewright.onnx_import.model import import_model, supported_ops

__all__ = ["Shapes", "import_model", "parse_shapes", "supported_ops"]
