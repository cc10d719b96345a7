"""The back end of `torch.compile(module, backend="tilewright")`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from tilewright.arguments import as_named, mistake, wrong_type
from tilewright.compiler import compile
from tilewright.errors import Problem, Refusal
from tilewright.mapper import Mapper
from tilewright.model import Model
from tilewright.options import CompileOptions, check_names
from tilewright.torch_import.snapshot import same_values


def backend(
    graph: Any, _example: Sequence[Any], *, options: Any = None, mode: str | None = None
) -> Callable[..., Any]:
    """`options` are those of `tw.compile`, and `on_compile`, which is given each `tw.Model`."""
    if mode is not None:
        raise mistake("mode", "this back end has no modes", 'give options={"target": ...}')
    options = as_named("options", options or {}, "a dictionary")
    on_compile = options.pop("on_compile", None)
    if on_compile is not None and not callable(on_compile):
        raise wrong_type("on_compile", on_compile, "a function")
    check_names(options, CompileOptions)
    Mapper(options)
    # The example's sizes may be symbols, so compiling waits for a call.
    specialisations: dict[tuple[Any, ...], _Specialisation] = {}

    def call(*arguments: Any) -> Any:
        key = tuple((x.shape, x.dtype) if torch.is_tensor(x) else x for x in arguments)
        if key not in specialisations or not specialisations[key].has_weights_of(arguments):
            specialisations[key] = _Specialisation(graph, arguments, options)
            if on_compile is not None:
                on_compile(specialisations[key].model)
        return _NoGradient.apply(specialisations[key], *arguments)

    return call


def _refusal(message: str, remedy: str) -> Refusal:
    return Refusal(Problem("unsupported-graph", "torch.compile", message, remedy))


def _is_weight(tensor: Any) -> bool:
    """PyTorch passes a module's parameters and buffers as arguments, and marks the buffers."""
    return isinstance(tensor, torch.nn.Parameter) or hasattr(tensor, "_dynamo_static_input_type")


def _copy(argument: Any) -> Any:
    return argument.detach().clone() if torch.is_tensor(argument) else argument


class _WithWeights(torch.nn.Module):  # type: ignore[misc]
    """A captured graph that takes only its inputs, so that its weights become constants."""

    def __init__(self, graph: Any, arguments: Sequence[Any], inputs: Sequence[int]) -> None:
        super().__init__()
        self.graph = graph
        self._inputs = inputs
        self.fixed = {at: _copy(x) for at, x in enumerate(arguments) if at not in inputs}

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        arguments = self.fixed | dict(zip(self._inputs, inputs, strict=True))
        results = self.graph(*(arguments[at] for at in sorted(arguments)))
        return tuple(filter(torch.is_tensor, results))


class _Specialisation:
    """A captured graph, compiled for one set of shapes and weights."""

    def __init__(self, graph: Any, arguments: Sequence[Any], options: Mapping[str, Any]) -> None:
        tensors = [at for at, x in enumerate(arguments) if torch.is_tensor(x)]
        self._inputs = [at for at in tensors if not _is_weight(arguments[at])] or tensors
        self._example_results = _results_of(graph, arguments)
        module = _WithWeights(graph, arguments, self._inputs)
        self._weights = {at: x for at, x in module.fixed.items() if torch.is_tensor(x)}
        self.model: Model = compile(module, [arguments[at] for at in self._inputs], **options)

    def has_weights_of(self, arguments: Sequence[Any]) -> bool:
        # A write through `.data` leaves no other trace.
        return all(same_values(weight, arguments[at]) for at, weight in self._weights.items())

    def run(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        inputs = {f"input_{n}": arguments[at] for n, at in enumerate(self._inputs)}
        arrays = iter(self.model.run(inputs).values())
        return tuple(
            torch.tensor(next(arrays), dtype=like.dtype, device=like.device)
            if torch.is_tensor(like)
            else like
            for like in self._example_results
        )


def _results_of(graph: Any, arguments: Sequence[Any]) -> Sequence[Any]:
    """Runs the graph in PyTorch, and refuses one that does more than return its results."""
    copies = [_copy(x) for x in arguments]
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        seed = torch.get_rng_state()
        results: Sequence[Any] = graph(*copies)
        if not torch.equal(seed, torch.get_rng_state()):
            raise _refusal("the graph draws random numbers", "for dropout, call module.eval()")
    names = [node.name for node in graph.graph.nodes if node.op == "placeholder"]
    for name, before, after in zip(names, arguments, copies, strict=True):
        if torch.is_tensor(before) and (_was_written(after) or not same_values(before, after)):
            remedy = "call module.eval(), or return the new value instead"
            raise _refusal(f"the graph changes {name} in place", remedy)
    reads_values = any(node.target in ("item", "tolist") for node in graph.graph.nodes)
    if reads_values and not all(map(torch.is_tensor, results)):
        raise _refusal("the graph returns a number read from a tensor", "return the tensor")
    return results


def _was_written(copy: Any) -> bool:
    return not copy.is_inference() and copy._version > 0


class _NoGradient(torch.autograd.Function):  # type: ignore[misc]
    """Detached results would let `backward` skip this graph in silence."""

    @staticmethod
    def forward(_context: Any, compiled: _Specialisation, *arguments: Any) -> tuple[Any, ...]:
        return compiled.run(arguments)

    @staticmethod
    def backward(_context: Any, *_gradients: Any) -> None:
        raise _refusal("tilewright compiles inference alone", "train with another back end")
