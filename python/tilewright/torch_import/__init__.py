"""Turns a PyTorch module into ONNX, with names that a user can write overrides against."""

from tilewright.torch_import.exporter import export

__all__ = ["export"]
