"""Keyword options. They are the command line's, and share its checks."""

from __future__ import annotations

import difflib
import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from tilewright import _core
from tilewright.errors import BadInput, Problem

PathLike = str | os.PathLike[str]


class TargetOptions(TypedDict, total=False):
    """Which hardware, and how much of it."""

    target: PathLike | None
    """A built-in name, such as "n150", or a YAML file."""
    grid: tuple[int, int] | str | None
    """Use only this many rows and columns of cores."""
    chips: int | None
    harvested_rows: Sequence[int] | str | None
    kernels: str | None
    """The kernel times to use: "fitted" or "vendor"."""


class SearchOptions(TargetOptions, total=False):
    """What compiling and rebalancing both take."""

    microbatch: int | None
    policy: str | None
    """Either "optimal", or "ribbon" for the greedy baseline."""
    overrides: PathLike | Mapping[str, Any] | None
    """An overrides file, or what one would hold."""
    threads: int | None
    progress: Callable[[str], object] | None
    """Called with a line of text at each stage, as `print` could be."""


class CompileOptions(SearchOptions, total=False):
    """The keyword options of `compile` and `jit`. None keeps an option's default."""

    format: str | None
    """Of activations and weights: "Float16_b" by default."""
    weight_format: str | None
    """Of the weights alone, such as "Bfp8_b"."""
    fidelity: str | None
    """One of "LoFi", "HiFi2", "HiFi3" (the default) and "HiFi4"."""
    input_memory: str | None
    """Where inputs wait: "dram" (the default) or "host"."""
    output_memory: str | None
    """Where outputs go: "dram" or "host". By default, small ones go to the host."""


def mistake(subject: str, message: str, remedy: str = "") -> BadInput:
    return BadInput(Problem("bad-argument", subject, message, remedy))


def check_names(options: Iterable[str], kind: type) -> None:
    known = list(kind.__annotations__)
    for name in options:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            remedy = f"did you mean {near[0]}?" if near else f"the options are {', '.join(known)}"
            raise mistake(name, "there is no such option", remedy)


def _word(value: Any, separator: str = ",") -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return separator.join(map(str, value))
    return "" if value is None else str(value)


def _count(options: Mapping[str, Any], name: str) -> int | None:
    value = options.get(name)
    if value is not None and not (hasattr(value, "__index__") and abs(value) < 1 << 63):
        raise mistake(name, f"expected a count, not {value!r}")
    return None if value is None else operator.index(value)


def target_request(options: Mapping[str, Any]) -> _core.TargetRequest:
    return _core.TargetRequest(
        os.fsencode(options.get("target") or ""),
        _word(options.get("grid"), "x"),
        _count(options, "chips"),
        _word(options.get("harvested_rows")),
        _word(options.get("kernels")),
    )


def search_options(options: Mapping[str, Any]) -> _core.CompileOptions:
    overrides = options.get("overrides") or ""
    inline = isinstance(overrides, Mapping)
    return _core.CompileOptions(
        _word(options.get("format")),
        _word(options.get("weight_format")),
        _word(options.get("fidelity")),
        _word(options.get("policy")),
        _count(options, "microbatch"),
        _count(options, "threads"),
        _word(options.get("input_memory")),
        _word(options.get("output_memory")),
        b"" if inline else os.fsencode(overrides),
        # JSON is YAML.
        json.dumps(overrides, ensure_ascii=False, default=operator.index) if inline else "",
    )


def targets() -> list[str]:
    """The names of the built-in boards and chips."""
    return _core.target_names()
