"""The points of a sweep: each combination of the varied values, as options of `compile`."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tilewright.arguments import as_list, as_named, as_path, mistake
from tilewright.carried_file import CarriedFile
from tilewright.errors import BadInput, Problem
from tilewright.formats import FORMAT_OPTIONS, format_name
from tilewright.mapper import DEFAULT_TARGET, Mapper
from tilewright.options import CompileOptions, Target, check_names, flat_target, plain, targets
from tilewright.sweeping.packages import optional


@dataclass(frozen=True)
class Point:
    values: dict[str, Any]
    """What is varied, as the table shows it."""
    options: dict[str, Any]
    """They name no file, so that a worker on another machine can use them."""
    problems: tuple[Problem, ...] = ()
    """What is wrong with the options."""

    @property
    def label(self) -> str:
        return label(self.values)

    def key(self, model_digest: str) -> str:
        """The same for two points only if they have the same result."""
        options = {k: v for k, v in self.options.items() if v is not None and k != "threads"}
        text = json.dumps(
            [model_digest, sorted(options.items())],
            default=lambda file: [file.name, file.contents.hex()],
        )
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={cell(value)}" for name, value in values.items())


def cell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def points_of(vary: Any, fixed: Mapping[str, Any]) -> list[Point]:
    """The last name varies fastest."""
    check_names(fixed, CompileOptions)
    named = as_named("vary", vary, 'a dictionary, such as {"target": ["n150", "p150"]}')
    axes = {name: as_list(name, values, "a list of values") for name, values in named.items()}
    if not axes:
        raise mistake("vary", "nothing is varied", 'give values, as in {"microbatch": [1, 64]}')
    for name, values in axes.items():
        _check_axis(name)
        if not values:
            raise mistake(name, "it has no values")
        if fixed.get(name) is not None:
            raise mistake(name, "it is both varied and fixed", "give it once")
    points = [
        _point(dict(zip(axes, values, strict=True)), fixed)
        for values in itertools.product(*axes.values())
    ]
    if all(point.problems for point in points):
        raise BadInput(dict.fromkeys(problem for point in points for problem in point.problems))
    return points


def _check_axis(name: str) -> None:
    if name == "progress":
        raise mistake(name, "it cannot be varied")
    try:
        check_names([] if "." in name else [name], CompileOptions)
    except BadInput as error:
        (problem,) = error.problems
        remedy = f"{problem.remedy} (a key of the target is written as target.clock_ghz)"
        raise mistake(name, problem.message, remedy) from None


def _point(values: dict[str, Any], fixed: Mapping[str, Any]) -> Point:
    shown = {name: _plain(name, value) for name, value in values.items()}
    given = flat_target({**fixed, **{k: v for k, v in values.items() if "." not in k}})
    options = {k: v if isinstance(v, CarriedFile) else _plain(k, v) for k, v in given.items()}
    changes = {k.removeprefix("target."): v for k, v in shown.items() if "." in k}
    try:
        options["target"] = _target(options.get("target") or DEFAULT_TARGET, changes)
        if isinstance(overrides := options.get("overrides"), str) and overrides:
            Mapper({"overrides": overrides})
            options["overrides"] = _carried(overrides)
        Mapper(options)
        if isinstance(calibration := options.get("calibration"), str):
            options["calibration"] = _carried(calibration)
    except BadInput as error:
        return Point(shown, {}, tuple(error.problems))
    return Point(shown, options)


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, Target):
        return value.name
    if isinstance(value, os.PathLike):
        return os.fsdecode(as_path(name, value))
    if name in FORMAT_OPTIONS and value is not None:
        return format_name(name, value)
    return plain(name, value)


def _carried(path: str) -> CarriedFile:
    return CarriedFile(Path(path).name, Path(path).read_bytes())


def _target(target: Any, changes: Mapping[str, Any]) -> Any:
    if isinstance(target, str) and target.lower() not in targets():
        # Its faults are told under the user's own path.
        Target.load(target)
        target = _carried(target)
    if not changes:
        return target
    if isinstance(target, CarriedFile):
        yaml = optional("yaml", "changing a key of a target's file", "sweep")
        # Every scalar stays text, for the compiler to read as it would have in the file.
        target = {"name": Path(target.name).stem} | yaml.load(target.contents, yaml.BaseLoader)
    elif not isinstance(target, dict):
        target = {"base": target, "name": target}
    for key, value in changes.items():
        target = _with_key(target, key.split("."), value)
    return target


def _with_key(tree: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    tree = tree if isinstance(tree, dict) else {}
    return tree | {path[0]: _with_key(tree.get(path[0]), path[1:], value)}
