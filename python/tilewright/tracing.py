"""Compiles a plain function over `tilewright.ops`, once for each set of shapes."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from tilewright import nesting
from tilewright.arguments import as_integers, as_list, as_named, mistake, wrong_type
from tilewright.arrays import Spec, as_array
from tilewright.builder import Builder, Tensor, traced_dtype
from tilewright.compiler import compile
from tilewright.errors import BadInput
from tilewright.model import Model
from tilewright.options import CompileOptions, check_names

if TYPE_CHECKING:
    from typing_extensions import Unpack


Signature = Sequence[Any] | Mapping[str, Any]
"""For each array argument, in order or by name: a shape, a `Spec` or an example array."""


@dataclass(frozen=True)
class _Specialisation:
    model: Model
    pack: Callable[[Mapping[str, Any]], Any]
    """Gives the model's outputs the structure that the function returned."""


class _WrongCall(BadInput, TypeError):
    """Arguments that the function itself would not take."""


def _is_array(argument: Any) -> bool:
    return isinstance(argument, Spec) or (hasattr(argument, "__array__") and np.ndim(argument) > 0)


def _leaves(value: Any) -> dict[nesting.Path, Any]:
    return nesting.leaves(value, nesting.no_object)


def _arrays(bound: inspect.BoundArguments) -> dict[str, tuple[nesting.Path, Any]]:
    found = [(path, leaf) for path, leaf in _leaves(bound.arguments).items() if _is_array(leaf)]
    return nesting.by_name(((nesting.input_name(entry[0]), entry) for entry in found), "arrays")


def _as_spec(argument: Any) -> Spec:
    if isinstance(argument, Spec):
        return Spec(tuple(as_integers("shape", argument.shape)), traced_dtype(argument.dtype))
    array = as_array("", argument)
    return Spec(array.shape, traced_dtype(array.dtype))


class Jitted:
    """A function that runs as a compiled netlist. `tilewright.jit` makes one.

    Array arguments are the model's inputs, also inside tuples, lists, dictionaries and dataclasses.
    Any other argument is fixed at compile time, and so are the arrays that the function finds in
    its closure: those become resident weights.
    """

    def __init__(
        self, function: Callable[..., Any], signature: Signature | None, options: CompileOptions
    ) -> None:
        if not callable(function):
            raise wrong_type("jit", function, "a function")
        check_names(options, CompileOptions)
        functools.update_wrapper(self, function)
        self._function = function
        self._parameters = inspect.signature(function)
        self._options = options
        self._cache: dict[tuple[Any, ...], _Specialisation] = {}
        self._lock = threading.Lock()
        self._fixed: dict[str, Spec] | None = None
        if signature is not None:
            self._fixed = self._compile_signature(signature)

    @property
    def models(self) -> list[Model]:
        """What has been compiled so far, oldest first."""
        return [entry.model for entry in self._cache.values()]

    def model_for(self, /, *args: Any, **kwargs: Any) -> Model:
        """The model that a call would run, without running it. A `Spec` may stand for an array."""
        return self._specialise(self._bind(args, kwargs)).model

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(leaf, Tensor) for leaf in _leaves((args, kwargs)).values()):
            return self._function(*args, **kwargs)
        bound = self._bind(args, kwargs)
        entry = self._specialise(bound)
        inputs = {name: value for name, (_, value) in _arrays(bound).items()}
        # Not `run`: a function's rows need not be independent, so a batch is no set of samples.
        return entry.pack(entry.model._compute(entry.model._arrays(inputs), False, True))

    def _mistake(self, message: str, remedy: str = "") -> BadInput:
        return mistake(getattr(self, "__name__", ""), message, remedy)

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> inspect.BoundArguments:
        try:
            bound = self._parameters.bind(*args, **kwargs)
        except TypeError as error:
            raise _WrongCall(self._mistake(str(error)).problems) from None
        bound.apply_defaults()
        return bound

    def _compile_signature(self, signature: Signature) -> dict[str, Spec]:
        def spec(entry: Any) -> Any:
            if not isinstance(entry, tuple | list):
                return entry
            return entry if any(map(_is_array, _leaves(entry).values())) else Spec(entry)

        if isinstance(signature, Mapping):
            named = as_named("signature", signature, "a dictionary")
            bound = self._bind((), {name: spec(entry) for name, entry in named.items()})
        else:
            entries = as_list("signature", signature, "a function, or a list of shapes")
            bound = self._bind([spec(entry) for entry in entries], {})
        self._specialise(bound)
        return self._specs(bound)

    @staticmethod
    def _specs(bound: inspect.BoundArguments) -> dict[str, Spec]:
        return {name: _as_spec(value) for name, (_, value) in _arrays(bound).items()}

    def _specialise(self, bound: inspect.BoundArguments) -> _Specialisation:
        specs = self._specs(bound)
        if self._fixed is not None:
            if specs.keys() != self._fixed.keys():
                raise self._mistake(f"its signature has the arrays {', '.join(self._fixed)}")
            specs = self._fixed
        key = tuple(
            (path, specs[nesting.input_name(path)])
            if _is_array(part)
            else (path, type(part), part if is_leaf else None)
            for path, part, is_leaf in nesting.walk(bound.arguments, nesting.no_object)
        )
        try:
            hash(key)
        except TypeError:
            remedy = "pass each array as a numpy array, with at least one axis"
            raise self._mistake("an argument is neither an array nor hashable", remedy) from None
        with self._lock:
            if key not in self._cache:
                self._cache[key] = self._trace(bound, specs)
            return self._cache[key]

    def _trace(self, bound: inspect.BoundArguments, specs: Mapping[str, Spec]) -> _Specialisation:
        graph = Builder()
        tensors = {
            path: graph.input(name, specs[name].shape, specs[name].dtype)
            for name, (path, _) in _arrays(bound).items()
        }
        arguments = nesting.replaced(bound.arguments, tensors, nesting.no_object)
        traced = inspect.BoundArguments(self._parameters, arguments)
        result = self._function(*traced.args, **traced.kwargs)

        leaves = _leaves(result)
        paths = nesting.by_name(((nesting.output_name(p, result), p) for p in leaves), "outputs")
        for name, path in paths.items():
            if not isinstance(leaves[path], Tensor):
                raise self._mistake(f"`{name}` is not computed from an array argument")
            graph.output(name, leaves[path])
        # The tensors hold the graph, and so a copy of every weight.
        form = nesting.replaced(result, dict.fromkeys(leaves), nesting.no_object)

        def pack(arrays: Mapping[str, Any]) -> Any:
            values = {path: arrays[name] for name, path in paths.items()}
            return nesting.replaced(form, values, nesting.no_object)

        return _Specialisation(compile(graph, **self._options), pack)


@overload
def jit(function: Callable[..., Any], /, **options: Unpack[CompileOptions]) -> Jitted: ...
@overload
def jit(
    signature: Signature | None = None, **options: Unpack[CompileOptions]
) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(*function: Any, signature: Any = None, **options: Any) -> Any:
    """Decorates a function over `tilewright.ops`, with any option of `tilewright.compile`.

    With a `signature` it is compiled at once, for those shapes alone. Otherwise it is compiled at
    the first call with each new set of shapes.

    >>> @tw.jit([(128, 256), (256, 256)], target="e150")
    ... def block(x, w):
    ...     return tw.ops.gelu(x @ w) + x
    """
    if len(function) > 1:
        raise mistake("jit", "a signature is one list", "write tw.jit([(128, 256), (256, 256)])")
    (first,) = function or (signature,)
    if callable(first):
        return Jitted(first, signature, options)  # type: ignore[arg-type]
    return lambda decorated: Jitted(decorated, first, options)  # type: ignore[arg-type]
