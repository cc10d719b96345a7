"""Calls PyTorch's exporter on a module, whatever its `forward` takes and returns."""

from __future__ import annotations

import contextlib
import inspect
import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import torch

from tilewright import nesting
from tilewright.arguments import mistake
from tilewright.call_form import CallForm, describe
from tilewright.errors import BadInput, Problem, Refusal, warn
from tilewright.torch_import.names import name_by_module, name_ends, unused
from tilewright.torch_import.program import as_module, own_example
from tilewright.torch_import.snapshot import Snapshot, tensors_of


class _Example:
    """The example call. Each tensor in it, however deep, is an input."""

    def __init__(self, module: Any, signature: inspect.Signature, example_inputs: Any) -> None:
        try:
            if isinstance(example_inputs, Mapping):
                bound = signature.bind(**example_inputs)
            else:
                several = isinstance(example_inputs, tuple | list)
                bound = signature.bind(*(example_inputs if several else [example_inputs]))
        except TypeError as error:
            message = f"it does not run on the example inputs: {error}"
            remedy = "one argument that is itself a tuple, list or dict goes in a tuple: (batch,)"
            raise mistake(type(module).__name__, message, remedy) from None
        kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
        names = [name for name, p in signature.parameters.items() if p.kind in kinds]
        taken = {*names, *bound.kwargs}
        names += [unused(f"input_{at}", "_", taken) for at in range(len(names), len(bound.args))]
        self._positional = names[: len(bound.args)]
        self._arguments = dict(zip(names, bound.args, strict=False)) | bound.kwargs

        parts = list(nesting.walk(self._arguments, nesting.data_object))
        self._kinds = {type(part) for _, part, is_leaf in parts if not is_leaf}
        leaves = nesting.by_name(
            ((nesting.input_name(path), (path, part)) for path, part, is_leaf in parts if is_leaf),
            "arguments",
        )
        self._paths = {
            name: path
            for name, (path, leaf) in leaves.items()
            if isinstance(leaf, torch.Tensor | np.ndarray)
        }
        self._tensors = [leaves[name][1] for name in self._paths]
        fixed = {
            name: describe(leaf)
            for name, (_, leaf) in leaves.items()
            # An empty tensor becomes a constant.
            if name not in self._paths or 0 in leaf.shape
        }
        self.inputs = list(self._paths)
        self.form = CallForm([*names, *(n for n in bound.kwargs if n not in names)], fixed)

    def arguments(self) -> list[Any]:
        return list(self._arguments.values())

    def tensors(self) -> tuple[Any, ...]:
        """Copies: `forward` may write to them, and one given twice would be traced as one input."""
        return tuple(
            x.detach().clone() if isinstance(x, torch.Tensor) else torch.tensor(x.copy())
            for x in self._tensors
        )

    def outputs(self, module: Any, tensors: tuple[Any, ...]) -> list[tuple[str, Any]]:
        new = dict(zip(self._paths.values(), tensors, strict=True))
        arguments = dict(nesting.replaced(self._arguments, new, nesting.data_object))
        result = module(*[arguments.pop(name) for name in self._positional], **arguments)
        # A decoder that was given no cache returns one that nobody asked for.
        found = nesting.leaves(result, lambda value: type(value) in self._kinds)
        return [
            (nesting.output_name(path, result), leaf)
            for path, leaf in found.items()
            # No output can be empty, as a cache's unused layer is.
            if isinstance(leaf, torch.Tensor) and (leaf.numel() or len(path) < 2)
        ]


class _TensorsOnly(torch.nn.Module):  # type: ignore[misc]
    """Takes a flat list of tensors and returns one, whatever `inner` takes and returns."""

    def __init__(self, inner: Any, example: _Example) -> None:
        super().__init__()
        self.inner = inner
        self._outputs = example.outputs

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(tensor for _, tensor in self._outputs(self.inner, tensors))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """No gradients, and none of the exporter's notes about itself."""
    loggers = [logging.getLogger(name) for name in ("torch.onnx", "onnxscript")]
    levels = {logger: logger.level for logger in loggers}
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


@contextlib.contextmanager
def _exportable_experts(module: Any) -> Iterator[None]:
    """PyTorch cannot export the grouped matmul that transformers gives experts by default."""
    with contextlib.ExitStack() as undo:
        for part in module.modules():
            used = getattr(getattr(part, "config", None), "_experts_implementation", None)
            if used not in ("auto", "grouped_mm") or not hasattr(
                part, "set_experts_implementation"
            ):
                continue
            if any(name.endswith("experts") for name, _ in part.named_modules()):
                part.set_experts_implementation("batched_mm")
                undo.callback(part.set_experts_implementation, used)
        yield


@contextlib.contextmanager
def _inference(module: Any, example: _Example) -> Iterator[Snapshot]:
    """The module and the arguments are afterwards as they were before."""
    snapshot = Snapshot([module, example.arguments()])
    try:
        with _quiet():
            module.eval()
            yield snapshot
    finally:
        snapshot.restore()


def _run(module: Any, example: _Example) -> list[tuple[str, Any]]:
    try:
        return example.outputs(module, example.tensors())
    except MemoryError:
        raise
    except Exception as error:
        # This is the user's own code, which may raise anything.
        message = f"it does not run on the example inputs: {type(error).__name__}: {error}"
        raise mistake(type(module).__name__, message) from error


def _materialise_lazy_layers(module: Any, example: _Example) -> None:
    """They have no weights until their first call, so that call's effect on the module stays."""
    if not any(map(torch.nn.parameter.is_lazy, [*module.parameters(), *module.buffers()])):
        return
    modes = [(part, part.training) for part in module.modules()]
    arguments = Snapshot(example.arguments())
    try:
        with _quiet():
            _run(module.eval(), example)
    finally:
        arguments.restore()
        for part, training in modes:
            part.training = training


def _output_names(module: Any, example: _Example) -> list[str]:
    """Runs the module to find them, and warns if it keeps state."""
    kind = type(module).__name__
    with _inference(module, example) as snapshot:
        before = tensors_of(module)
        names = list(nesting.by_name(_run(module, example), "outputs"))
        state = snapshot.changed(before, tensors_of(module))
    if not names:
        remedy = "return tensors, alone or in a tuple, list, dict or dataclass"
        raise mistake(kind, "its result holds no tensor", remedy)
    if state:
        more = f" and {len(state) - 3} more" if len(state) > 3 else ""
        message = (
            f"`forward` changes {', '.join(state[:3])}{more}, but each call of the compiled model "
            "starts from the present values"
        )
        remedy = "pass such state as an argument, return its next value, and compile with state="
        warn(Problem("module-state", kind, message, remedy).describe("warning"))
    taken = {*example.inputs, *names}
    for index, name in enumerate(names):
        if name in example.inputs:
            names[index] = unused(name, "_out", taken)
            taken.add(names[index])
    return names


def export(module: Any, example_inputs: Any) -> tuple[onnx.ModelProto, CallForm]:
    """Inputs are named for `forward`'s parameters, and outputs for the keys of its result."""
    if isinstance(module, torch.export.ExportedProgram):
        source = module
        module, signature = as_module(source)
        if example_inputs is None:
            example_inputs = own_example(source, signature)
    else:
        signature = inspect.signature(module.forward)
    kind = type(module).__name__
    if example_inputs is None:
        remedy = "call tw.compile(module, (x,), target=...)"
        raise mistake(kind, "a module needs example inputs", remedy)
    example = _Example(module, signature, example_inputs)
    _materialise_lazy_layers(module, example)
    outputs = _output_names(module, example)
    with _exportable_experts(module), _inference(module, example):
        try:
            flat = _TensorsOnly(module, example).eval()
            program = torch.onnx.export(flat, example.tensors(), dynamo=True, verbose=False)
        except ModuleNotFoundError as error:
            remedy = "install tilewright's `torch` extra, or: pip install onnxscript"
            raise BadInput(Problem("missing-package", kind, str(error), remedy)) from error
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).partition("\n")[0] or repr(error.__cause__)
            message = f"PyTorch cannot export it to ONNX: {cause}"
            raise Refusal(Problem("export-failed", kind, message)) from error
    model: onnx.ModelProto = program.model_proto
    name_by_module(model)
    name_ends(model, example.inputs, outputs)
    return model, example.form
