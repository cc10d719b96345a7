"""`tilewright sweep`."""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import signal
import sys
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tilewright.arguments import mistake
from tilewright.errors import BadInput, Problem
from tilewright.onnx_import import parse_shapes
from tilewright.option_flags import add_option_flags, option_value
from tilewright.options import CompileOptions
from tilewright.python_commands import Parser, exit_code, tell, telling_warnings
from tilewright.sweeping.driver import sweep
from tilewright.sweeping.measure import FAILED, OK
from tilewright.sweeping.packages import optional
from tilewright.sweeping.table import SweepTable

_OPTIONS = [name for name in CompileOptions.__annotations__ if name != "progress"]
_CONNECT_SECONDS = 10


def _parser() -> Parser:
    parser = Parser(
        prog="tilewright sweep",
        description="Compile a model for every combination of some targets and options.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="an .onnx file, a .json graph or a Hugging Face name")
    add(
        "--vary",
        action="append",
        required=True,
        metavar="NAME=A,B",
        help="an option, or a key of the target such as target.core.l1_bytes",
    )
    add("-o", "--output", required=True, metavar="DIR", help="the folder to write, or to resume")
    add("--shape", action="append", default=[], metavar="NAME=1x128", help="an input's shape")
    add("--inputs", metavar="IN.npz", help="samples on which to measure each point's error")
    add("--cost", metavar="COLUMN", help="what the plot sets throughput against")
    add("--workers", type=int, metavar="N", help="local processes; one for each core by default")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, in place of local processes")
    add("--json", action="store_true", help="print one JSON value on standard output")
    add_option_flags(parser.add_argument_group("options of `compile`, for every point"), _OPTIONS)
    return parser


def _axes(flags: Sequence[str]) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for flag in flags:
        name, _, values = flag.partition("=")
        name = name.strip().replace("-", "_")
        # A comma inside brackets belongs to a list.
        words = [word.strip() for word in re.split(r",(?![^\[]*\])", values)]
        if not name or not all(words):
            raise mistake(f"--vary {flag}", "expected a name and values, as in target=n150,p150")
        if name in axes:
            raise mistake(f"--vary {flag}", f"{name} is already varied")
        axes[name] = [_value(name, word) for word in words]
    return axes


def _value(name: str, word: str) -> Any:
    if name == "target.grid" and (sides := re.fullmatch(r"(\d+)x(\d+)", word)):
        return list(map(int, sides.groups()))
    if "." in name or word.startswith("["):
        with contextlib.suppress(ValueError):
            return int(word, 0)
        with contextlib.suppress(ValueError):
            return json.loads(word, parse_constant=str)
    return option_value(name, word)


def _read_inputs(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            return dict(arrays)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        message = f"cannot read it as an .npz file: {error}"
        raise BadInput(Problem("bad-input-array", "", message, file=path)) from None


@contextlib.contextmanager
def _executor(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    distributed = optional("distributed", "--scheduler", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise mistake("--scheduler", f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            tell(f"waiting for a worker to join {address}")
        yield client


def _sweep(arguments: argparse.Namespace) -> SweepTable:
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    axes, shapes = _axes(arguments.vary), parse_shapes(arguments.shape)
    inputs = None if arguments.inputs is None else _read_inputs(arguments.inputs)
    with _executor(arguments.scheduler) as executor, telling_warnings():
        return sweep(
            arguments.model,
            axes,
            shapes=shapes,
            inputs=inputs,
            cost=arguments.cost,
            folder=arguments.output,
            executor=executor,
            workers=arguments.workers,
            progress=None if sys.stderr.isatty() else tell,
            **options,
        )


def main(words: Sequence[str]) -> int:
    """Exits with 1 if no point compiled, or one has no answer."""

    def run() -> int:
        table = _sweep(_parser().parse_args(words))
        rows = {"rows": table.to_list(), "pareto": [row.to_dict() for row in table.pareto()]}
        print(json.dumps(rows, indent=2) if "--json" in words else table, flush=True)
        statuses = {row.status for row in table}
        return 0 if OK in statuses and FAILED not in statuses else 1

    # Unwinding stops the workers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return exit_code(run, words, "stopped; the same command resumes after the finished points")
