"""Turns a PyTorch module into ONNX, with names that a user can write overrides against."""

from __future__ import annotations

import ast
import contextlib
import inspect
import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import torch

from tilewright.errors import BadInput, Problem, Refusal

_HOLD_WEIGHTS = ("Conv", "ConvTranspose", "Gemm")


class _TensorsOnly(torch.nn.Module):  # type: ignore[misc]
    """Takes a flat list of tensors and returns one, whatever `inner` takes and returns."""

    def __init__(self, inner: Any, bound: inspect.BoundArguments, names: list[str]) -> None:
        super().__init__()
        self.inner = inner
        self._positional = len(bound.args)
        self._arguments = _by_name(bound)
        self._names = names

    def outputs(self, tensors: tuple[Any, ...]) -> dict[str, Any]:
        arguments = list((self._arguments | dict(zip(self._names, tensors, strict=True))).items())
        positional = [value for _, value in arguments[: self._positional]]
        result = self.inner(*positional, **dict(arguments[self._positional :]))
        return dict(_tensors_in(result, ""))

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(self.outputs(tensors).values())


def _by_name(bound: inspect.BoundArguments) -> dict[str, Any]:
    """The positional arguments, then the keyword ones."""
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    names = [name for name, p in bound.signature.parameters.items() if p.kind in positional]
    names += [f"input_{index}" for index in range(len(names), len(bound.args))]
    return dict(zip(names, bound.args, strict=False)) | bound.kwargs


def _tensors_in(result: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Leaves out what is no tensor, such as a decoder's cache object."""
    if isinstance(result, torch.Tensor):
        yield name or "output", result
    elif isinstance(result, Mapping):
        for key, value in result.items():
            yield from _tensors_in(value, f"{name}_{key}" if name else str(key))
    elif isinstance(result, tuple | list):
        for index, value in enumerate(result):
            yield from _tensors_in(value, f"{name or 'output'}_{index}")


def _bind(module: Any, example_inputs: Any) -> inspect.BoundArguments:
    def tensor(value: Any) -> Any:
        return torch.tensor(value) if isinstance(value, np.ndarray) else value

    signature = inspect.signature(module.forward)
    if isinstance(example_inputs, Mapping):
        return signature.bind(**{name: tensor(value) for name, value in example_inputs.items()})
    several = isinstance(example_inputs, tuple | list)
    return signature.bind(*map(tensor, example_inputs if several else [example_inputs]))


@contextlib.contextmanager
def _quiet_inference(module: Any) -> Iterator[None]:
    """Inference mode, without the exporter's notes about itself. All is restored afterwards."""
    modes = [(part, part.training) for part in module.modules()]
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    try:
        module.eval()
        logger.setLevel(logging.ERROR)
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)
        for part, training in modes:
            part.training = training


def _name_by_module(model: onnx.ModelProto) -> None:
    """Names each node for its place in the module tree: `/encoder/layer.0/query/MatMul`."""
    counts: Counter[str] = Counter()
    for node in model.graph.node:
        properties = {entry.key: entry.value for entry in node.metadata_props}
        # The modules that the node is inside, outermost first, and then the node itself.
        scopes = ast.literal_eval(properties.get("pkg.torch.onnx.name_scopes", "[]"))[:-1]
        path = scopes[-1] if scopes else ""
        if node.op_type in _HOLD_WEIGHTS and node.input[1].endswith(".weight"):
            # The exporter folds batch norm into these, and then files them under the norm.
            path = node.input[1].removesuffix(".weight")
        name = ""
        for part in path.split(".")[1:]:
            name += f".{part}" if part.isdigit() and name else f"/{part}"
        name += f"/{node.op_type}"
        node.name = f"{name}_{counts[name]}" if counts[name] else name
        counts[name] += 1


def export(module: Any, example_inputs: Any) -> onnx.ModelProto:
    """Inputs are named for `forward`'s parameters, and outputs for the keys of its result."""
    kind = type(module).__name__
    if example_inputs is None:
        remedy = "call tw.compile(module, (x,), target=...)"
        raise BadInput(Problem("bad-argument", kind, "a module needs example inputs", remedy))
    with _quiet_inference(module):
        try:
            bound = _bind(module, example_inputs)
            tensors = {k: v for k, v in _by_name(bound).items() if isinstance(v, torch.Tensor)}
            # One tensor given for two arguments would be traced as one input.
            examples = tuple(tensor.clone() for tensor in tensors.values())
            flat = _TensorsOnly(module, bound, list(tensors)).eval()
            outputs = [
                f"{name}_out" if name in tensors else name for name in flat.outputs(examples)
            ]
        except (TypeError, ValueError, RuntimeError, IndexError) as error:
            message = f"it does not run on the example inputs: {error}"
            raise BadInput(Problem("bad-argument", kind, message)) from error
        try:
            program = torch.onnx.export(
                flat,
                examples,
                input_names=list(tensors),
                output_names=outputs,
                dynamo=True,
                verbose=False,
            )
        except ModuleNotFoundError as error:
            remedy = "install tilewright's `torch` extra, or: pip install onnxscript"
            raise BadInput(Problem("missing-package", kind, str(error), remedy)) from error
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            message = f"PyTorch cannot export it to ONNX: {cause}"
            raise Refusal(Problem("export-failed", kind, message)) from error
    model: onnx.ModelProto = program.model_proto
    _name_by_module(model)
    return model
