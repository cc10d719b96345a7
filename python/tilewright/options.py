"""Keyword options. They are the command line's, and share its checks."""

from __future__ import annotations

import difflib
import json
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, TypeVar

from tilewright import _core
from tilewright.arguments import (
    as_flag,
    as_integer,
    as_named,
    as_number,
    as_path,
    as_text,
    is_sequence,
    mistake,
    wrong_type,
)
from tilewright.arrays import as_array
from tilewright.carried_file import CarriedFile
from tilewright.errors import BadInput
from tilewright.formats import FORMAT_OPTIONS, format_name
from tilewright.results import Record

PathLike = str | os.PathLike[str]
_Options = TypeVar("_Options", bound=Mapping[str, Any])


class TargetOptions(TypedDict, total=False):
    """Which hardware, and how much of it."""

    target: PathLike | Target | Mapping[str, Any] | None
    """A built-in name, such as "n150", a YAML file or what one would hold, or a `Target`."""
    grid: tuple[int, int] | str | None
    """Use only this many rows and columns of cores."""
    chips: int | None
    harvested_rows: Sequence[int] | str | None
    kernels: str | None
    """The kernel times to use: "fitted" or "vendor"."""
    runtime: str | None
    """Either "buda" or "metalium". By default Buda, but for Blackhole."""


class SearchOptions(TargetOptions, total=False):
    """What compiling and rebalancing both take."""

    microbatch: int | None
    policy: str | None
    """Either "optimal", or "ribbon" for the greedy baseline."""
    overrides: PathLike | Mapping[str, Any] | None
    """An overrides file, or what one would hold."""
    threads: int | None
    progress: Callable[[str], object] | None
    """Called with a line of text at each stage, as `print` could be, in place of the bar."""


class CompileOptions(SearchOptions, total=False):
    """The keyword options of `compile` and `jit`. None keeps an option's default."""

    format: Any
    """Of activations and weights: "Float16_b" by default. Also "bfloat16", or a dtype."""
    weight_format: Any
    """Of the weights alone, such as "Bfp8_b"."""
    fidelity: str | None
    """One of "LoFi", "HiFi2", "HiFi3" (the default) and "HiFi4"."""
    approximate: bool | None
    """Allow the chip's quick exp, and its tables for GELU, tanh and sigmoid."""
    max_error: float | None
    """Choose each op's precision for speed, with each output's relative error at most this."""
    calibration: PathLike | Mapping[str, Any] | None
    """Samples of the inputs by name, or an `.npz` of them, on which `max_error` is measured."""
    input_memory: str | None
    """Where inputs wait: "dram" (the default) or "host"."""
    output_memory: str | None
    """Where outputs go: "dram" or "host". By default, small ones go to the host."""


class Target(Record):
    """A board, with the keys that `tilewright targets --json` prints. It serves as `target=`."""

    name: str
    arch: str
    chips: int
    grid: list[int]
    clock_hz: float
    l1_usable_bytes: int
    dram_bytes: int
    _options: dict[str, Any]

    @classmethod
    def load(cls, target: PathLike | Mapping[str, Any], **options: Any) -> Target:
        """A board's name, a YAML file or a dict, narrowed by the other keys of `TargetOptions`."""
        check_names(options, TargetOptions)
        if isinstance(target, Mapping):
            options = with_target_file(flat_target(options | {"target": target}))
        else:
            options["target"] = os.fsdecode(as_path("target", target))
        loaded = cls(_core.describe_target(target_request(options)))
        loaded._options = options
        return loaded


def check_names(options: Iterable[str], kind: type) -> None:
    known = list(kind.__annotations__)
    for name in options:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            remedy = f"did you mean {near[0]}?" if near else f"the options are {', '.join(known)}"
            raise mistake(name, "there is no such option", remedy)


def _word(options: Mapping[str, Any], name: str) -> str:
    value = options.get(name)
    return "" if value is None else as_text(name, value)


def _numbers(options: Mapping[str, Any], name: str, separator: str) -> str:
    """As the command line spells them."""
    value = options.get(name)
    if value is None or isinstance(value, str):
        return _word(options, name)
    return separator.join(
        as_text(name, item) if isinstance(item, str) else str(as_integer(name, item, "integers"))
        for item in (value if is_sequence(value) else [value])
    )


def _count(options: Mapping[str, Any], name: str) -> int | None:
    value = options.get(name)
    return None if value is None else as_integer(name, value, "a count")


def _path(options: Mapping[str, Any], name: str, expected: str) -> bytes:
    value = options.get(name)
    return b"" if value is None else as_path(name, value, expected)


def _format(options: Mapping[str, Any], name: str) -> str:
    value = options.get(name)
    return "" if value is None else format_name(name, value)


def as_samples(option: str, value: Any) -> bytes | dict[str, Any] | None:
    if value is None:
        return None
    if isinstance(value, str | bytes | os.PathLike):
        return as_path(option, value)
    named = as_named(option, value, "a dictionary of arrays, or the path of an .npz")
    return {name: as_array(name, array) for name, array in named.items()}


def plain(option: str, value: Any) -> Any:
    """A part of an inline file, in the types that JSON has."""
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, int) else as_text(f"a key of {option}", key): (
                format_name(key, part)
                if key in FORMAT_OPTIONS and not isinstance(part, Mapping | None)
                else plain(option, part)
            )
            for key, part in value.items()
        }
    if is_sequence(value):
        return [plain(option, part) for part in value]
    if isinstance(value, str):
        return as_text(option, value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return float(value)
    return as_integer(option, value, "strings, numbers, lists and dictionaries")


def flat_target(options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` with a `Target` replaced by what it was loaded from."""
    if not isinstance(target := options.get("target"), Target):
        return dict(options)
    given = {name: value for name, value in options.items() if value is not None}
    return target._options | given | {"target": target._options["target"]}


def with_target_file(options: _Options) -> _Options:
    """`options` with a dict of a target replaced by a file, which lasts as long as they do."""
    target = options.get("target")
    if not isinstance(target, Mapping) or isinstance(target, Target):
        return options
    # JSON is YAML.
    text = json.dumps(plain("target", target), ensure_ascii=False)
    file = CarriedFile("custom.yaml", text.encode())
    try:
        target_request({"target": file, "runtime": options.get("runtime")})
    except BadInput as error:
        raise BadInput(
            replace(problem, file="target", line=0) if problem.file == os.fspath(file) else problem
            for problem in error.problems
        ) from None
    return {**options, "target": file}  # type: ignore[return-value]


def target_request(options: Mapping[str, Any], default_target: str = "") -> _core.TargetRequest:
    options = flat_target(options)
    return _core.TargetRequest(
        _path(options, "target", 'a name such as "n150", or a path') or default_target.encode(),
        _numbers(options, "grid", "x"),
        _count(options, "chips"),
        _numbers(options, "harvested_rows", ","),
        _word(options, "kernels"),
        _word(options, "runtime"),
    )


def search_options(options: Mapping[str, Any]) -> _core.CompileOptions:
    progress = options.get("progress")
    if progress is not None and not callable(progress):
        raise wrong_type("progress", progress, "a function, such as print")
    overrides = options.get("overrides")
    inline = isinstance(overrides, Mapping)
    max_error = options.get("max_error")
    return _core.CompileOptions(
        _format(options, "format"),
        _format(options, "weight_format"),
        _word(options, "fidelity"),
        _word(options, "policy"),
        _count(options, "microbatch"),
        _count(options, "threads"),
        _word(options, "input_memory"),
        _word(options, "output_memory"),
        b"" if inline else _path(options, "overrides", "a dictionary or a path"),
        # JSON is YAML.
        json.dumps(plain("overrides", overrides), ensure_ascii=False)
        if inline and overrides
        else "",
        as_flag("approximate", options.get("approximate")),
        None if max_error is None else as_number("max_error", max_error),
        as_samples("calibration", options.get("calibration")),
    )


def targets() -> list[str]:
    """The names of the built-in boards and chips."""
    return _core.target_names()
