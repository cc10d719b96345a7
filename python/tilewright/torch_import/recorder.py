"""Turns one eager call into graph nodes, an ATen op at a time.

It knows far fewer ops than the ONNX exporter, and sees only the branches that the call takes. But
it costs no more than the call, where the exporter takes seconds for each layer of a decoder.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tilewright.errors import Problem
from tilewright.graph_document import Array, GraphDocument, Node, Output
from tilewright.torch_import.aten_ops import CONVERTERS, Unsupported

_OVER_THE_CALL = ("all", "any", "max", "min")
"""Of a whole tensor, these ask about all the tokens of a call, as a branch on its length does."""


class _Weight:
    """Stands for the array of a tensor, so that no more than one weight is copied at a time."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.shape, self.size = tuple(tensor.shape), tensor.numel()

    def __array__(self, *_: Any, **__: Any) -> Array:
        dense = torch.empty(self.shape, dtype=torch.float32)
        return np.asarray(dense.copy_(self._tensor.detach()).numpy())


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """Follows what is computed from its inputs. Any other tensor is a constant."""

    def __init__(self) -> None:
        super().__init__()
        self.document = GraphDocument()
        self.escaped: list[tuple[str, Node]] = []
        """Each value that went into a Python number or a constant, and where."""
        self._known: dict[int, tuple[Any, Node]] = {}
        self._scopes = [""]
        self._name = ""
        self._paused = False

    @contextlib.contextmanager
    def naming_by(self, module: Any) -> Iterator[None]:
        """Names each node for its place in the module tree, as `names.name_by_module` does."""

        def leave(*_: Any) -> None:
            self._scopes.pop()

        with contextlib.ExitStack() as hooks:
            for path, part in module.named_modules():
                words = path.split(".") if path else []
                scope = "".join(f".{word}" if word.isdigit() else f"/{word}" for word in words)

                def enter(*_: Any, scope: str = scope) -> None:
                    self._scopes.append(scope)

                hooks.enter_context(part.register_forward_pre_hook(enter))
                hooks.enter_context(part.register_forward_hook(leave))
            yield

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    def input(self, name: str, tensor: Any, shape: tuple[int, ...]) -> None:
        """Makes `tensor` an input, which the graph takes in `shape`."""
        dtype = "float32" if tensor.is_floating_point() else "int64"
        self._name = name
        node = self.node("input", shape=shape, dtype=dtype)
        self._known[id(tensor)] = tensor, self.node("reshape", node, shape=tuple(tensor.shape))

    def output(self, name: str, tensor: Any, shape: tuple[int, ...]) -> None:
        self._name = name
        self.document.outputs.append(
            Output(name, self.node("reshape", tensor, shape=shape), "float32")
        )

    def node(self, op: str, *operands: Any, **fields: Any) -> Node:
        """Operands are nodes, tensors or numbers."""
        node = Node(op, self._name, self._name, [self._node_of(x) for x in operands], fields)
        self.document.nodes.append(node)
        return node

    def refusals(self) -> list[Problem]:
        """One for each kind of op that an output needs and no converter takes."""
        found: dict[str, Problem] = {}
        for node in self.document.live_nodes():
            if node.op == "unsupported":
                problem = Problem("unsupported-op", node.source, node.fields["reason"])
                found.setdefault(node.fields["type"], problem)
        return list(found.values())

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        given = [x for x in tree_leaves((args, kwargs)) if id(x) in self._known]
        if self._paused or not given:
            return result
        kind = op.overloadpacket.__name__
        self._name = f"{self._scopes[-1]}/{kind.strip('_')}"
        # An empty tensor is a constant, whatever it came from.
        tensors = [x for x in tree_leaves(result) if isinstance(x, torch.Tensor)]
        if not tensors or (kind in _OVER_THE_CALL and tensors[0].ndim == 0):
            self.escaped += [(self._name, self._node_of(x)) for x in given]
            return result
        nodes = (
            self._converted(kind, result, args, kwargs or {})
            if any(x.numel() for x in tensors)
            else []
        )
        nodes += [self._unsupported(kind, x, given) for x in tensors[len(nodes) :]]
        if op._schema.is_mutable:
            self._spoil_views(tensors[0], kind, given)
        self._known |= {
            id(x): (x, node) for x, node in zip(tensors, nodes, strict=True) if x.numel()
        }
        return result

    def _converted(self, kind: str, result: Any, args: Any, kwargs: Any) -> list[Node]:
        """The nodes for its first results."""
        convert = CONVERTERS.get(kind.removesuffix("_"))
        with contextlib.suppress(Unsupported):
            if convert is not None:
                made = convert(self.node, result, *args, **kwargs)
                return made if isinstance(made, list) else [made]
        return []

    def _unsupported(self, kind: str, tensor: Any, given: list[Any]) -> Node:
        reason = f"aten.{kind} is not among the ops of a decoder, or not with these arguments"
        return self.node("unsupported", *given, type=kind, reason=reason, shape=tuple(tensor.shape))

    def _spoil_views(self, changed: Any, kind: str, given: list[Any]) -> None:
        """After a write in place, no other tensor over that memory is what its node says."""
        memory = changed.untyped_storage().data_ptr()
        views = [x for x, _ in self._known.values() if x.untyped_storage().data_ptr() == memory]
        for view in views + ([] if changed._base is None else [changed._base]):
            self._known[id(view)] = view, self._unsupported(kind, view, given)

    def _node_of(self, operand: Any) -> Node:
        if isinstance(operand, Node):
            return operand
        if id(operand) in self._known:
            return self._known[id(operand)][1]
        values: Any = _Weight(operand) if isinstance(operand, torch.Tensor) else np.array(operand)
        node = Node("constant", f"{self._name}.constant", self._name, values=values)
        self.document.nodes.append(node)
        return node
