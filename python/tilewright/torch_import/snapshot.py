"""Undoes what running a module does to it and to its arguments."""

from __future__ import annotations

import logging
from collections import deque
from typing import Any

import torch

from tilewright import nesting

_CONTAINERS = (dict, list, deque, set)


def _holds_state(value: Any) -> bool:
    # A logger leads to every other one, and through their handlers to the whole program.
    if isinstance(value, logging.Logger):
        return False
    return isinstance(value, torch.nn.Module) or nesting.data_object(value)


def same_values(a: Any, b: Any) -> bool:
    if not isinstance(b, torch.Tensor) or (a.shape, a.dtype) != (b.shape, b.dtype):
        return False
    return bool(torch.equal(a, b) or ((a == b) | (a.isnan() & b.isnan())).all())


def _is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_meta


def _contents(container: Any) -> list[Any]:
    """Its keys and values in turn, or its items."""
    if isinstance(container, dict):
        return [part for entry in container.items() for part in entry]
    return list(container)


class Snapshot:
    """The attributes, containers and tensors that can be reached from a value.

    Running a copy instead would fail on modules that hold locks or computed tensors, and hooks
    would still reach the original.
    """

    def __init__(self, root: Any) -> None:
        self._objects: list[tuple[Any, dict[str, Any]]] = []
        self._containers: list[tuple[Any, list[Any]]] = []
        self._tensors: list[tuple[Any, Any, Any]] = []
        seen: dict[int, Any] = {}
        pending = [root]
        while pending:
            value = pending.pop()
            if id(value) in seen:
                continue
            seen[id(value)] = value
            if _is_dense(value):
                self._tensors.append((value, value.data, value.detach().clone()))
            elif isinstance(value, tuple):
                pending += value
            elif isinstance(value, _CONTAINERS):
                self._containers.append((value, _contents(value)))
                pending += self._containers[-1][1]
            elif _holds_state(value):
                self._objects.append((value, nesting.attributes(value)))
                pending += self._objects[-1][1].values()

    def changed(self, before: dict[str, Any], after: dict[str, Any]) -> list[str]:
        """The names in `before` whose tensors, as they were, differ from those in `after`."""
        saved = {id(tensor): values for tensor, _, values in self._tensors}
        return [
            name
            for name, tensor in before.items()
            if id(tensor) in saved and not same_values(saved[id(tensor)], after.get(name))
        ]

    def restore(self) -> None:
        for value, attributes in self._objects:
            now = nesting.attributes(value)
            for name in now.keys() - attributes.keys():
                object.__delattr__(value, name)
            for name, part in attributes.items():
                if name not in now or now[name] is not part:
                    object.__setattr__(value, name, part)
        for container, contents in self._containers:
            if list(map(id, _contents(container))) != list(map(id, contents)):
                _refill(container, contents)
        for tensor, data, values in self._tensors:
            if not same_values(values, tensor):
                tensor.data = data
                with torch.inference_mode(data.is_inference()):
                    data.copy_(values)


def _refill(container: Any, contents: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(contents[::2], contents[1::2], strict=True):
            container[key] = value
    elif isinstance(container, set):
        container.update(contents)
    else:
        container.extend(contents)


def tensors_of(module: Any) -> dict[str, Any]:
    """Its parameters, its buffers and the tensors in its other attributes, by name."""
    found = {}
    for prefix, part in module.named_modules():
        state = vars(part) | part._parameters | part._buffers
        for own in ("_parameters", "_buffers", "_modules"):
            del state[own]
        for path, leaf in nesting.leaves(state, nesting.no_object).items():
            if isinstance(leaf, torch.Tensor):
                found[nesting.input_name((prefix, *path) if prefix else path)] = leaf
    return found
