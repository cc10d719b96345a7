"""Lets an `ExportedProgram` be exported as a module is."""

from __future__ import annotations

from inspect import Parameter, Signature, signature
from typing import Any


def as_module(program: Any) -> tuple[Any, Signature]:
    """A module, and how to call it: what was exported by keyword must be given by keyword."""
    module = program.module()
    # Its mode was fixed when it was exported, and PyTorch raises on any attempt to set it.
    module.train = module.eval = lambda *_: module
    keywords = program.call_spec.in_spec.unflatten([None] * program.call_spec.in_spec.num_leaves)[1]
    names = [name for name in signature(module.forward).parameters if name not in keywords]
    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    return module, Signature(parameters + [Parameter(k, Parameter.KEYWORD_ONLY) for k in keywords])


def own_example(program: Any, call: Signature) -> dict[str, Any] | None:
    if program.example_inputs is None:
        return None
    args, kwargs = program.example_inputs
    return dict(call.bind(*args, **kwargs).arguments)
