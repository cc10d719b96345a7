from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

from numpy.typing import NDArray

from tilewright.errors import Problem

_Arrays = dict[str, NDArray[Any]]
_Progress = Callable[[str], object] | None
_Binding = tuple[str, list[int], str]
# What `--json` prints, and text for people.
_Answer = tuple[dict[str, Any], str]
# From a location, shapes and a decoder's context: a graph, its files and a decoder's layers.
_Reader = Callable[
    [bytes, list[bytes], int], tuple[Graph, list[bytes], list[tuple[float, float, int]]]
]

version: str

class ModelSource:
    def __init__(self, name: bytes, location: bytes, shapes: list[bytes], /) -> None: ...

class TargetRequest:
    def __init__(
        self,
        target: bytes,
        grid: str,
        chips: int | None,
        harvested_rows: str,
        kernels: str,
        runtime: str,
        /,
    ) -> None: ...

class CompileOptions:
    def __init__(
        self,
        format: str,
        weight_format: str,
        fidelity: str,
        policy: str,
        microbatch: int | None,
        threads: int | None,
        input_memory: str,
        output_memory: str,
        overrides_path: bytes,
        overrides_text: str,
        approximate: bool,
        max_error: float | None,
        calibration: bytes | _Arrays | None,
        /,
    ) -> None: ...

class Graph:
    def __init__(self, document: dict[str, Any], constants: dict[int, NDArray[Any]], /) -> None: ...
    @staticmethod
    def read(path: bytes, /) -> Graph: ...
    def simplified(self) -> Graph: ...
    def keep_state(self, pairs: list[tuple[str, str]], /) -> None: ...
    def nodes(self) -> list[tuple[str, str]]: ...
    def evaluate(self, inputs: Mapping[str, NDArray[Any]], /) -> _Arrays: ...

class _Blocked:
    name: str
    device: int
    grid: tuple[int, int]
    t: int
    mblock: tuple[int, int]
    ublock: tuple[int, int]
    ublock_order: str
    type: str
    format: str

class Op(_Blocked):
    graph: str
    inputs: list[str]
    location: tuple[int, int]
    transposed: bool
    fidelity: str
    overlay_size: int

class Queue(_Blocked):
    input: str
    entries: int
    memory: str
    allocations: list[tuple[int, int]]

class Epoch:
    name: str
    input_count: int
    ops: list[Op]

class Contents:
    def ops(self) -> list[Op]: ...
    def queues(self) -> list[Queue]: ...
    def epochs(self) -> list[Epoch]: ...

class Compiled:
    def plan(self) -> dict[str, Any]: ...
    def text(self) -> str: ...
    def save(self, folder: bytes, more_files: dict[str, str], /) -> None: ...

class Subject:
    @overload
    def __init__(self, compiled: Compiled, /) -> None: ...
    @overload
    def __init__(self, path: bytes, request: TargetRequest, /) -> None: ...
    def contents(self) -> Contents: ...

class Runner:
    def __init__(self, subject: Subject, /) -> None: ...
    def inputs(self) -> list[_Binding]: ...
    def outputs(self) -> list[_Binding]: ...
    def run(
        self,
        inputs: _Arrays,
        exact: bool,
        keep_queues: bool,
        measure_errors: bool,
        verify: bool = False,
    ) -> tuple[_Arrays, _Arrays, list[tuple[str, str, str, float, float]]]: ...
    def run_random(self, seed: int, samples: int, exact: bool, /) -> _Arrays: ...
    def keeps_state(self) -> bool: ...
    def has_state(self) -> bool: ...
    def state(self) -> _Arrays: ...
    def set_state(self, arrays: _Arrays, /) -> None: ...

class Device:
    def __init__(self, runner: Runner, device: bytes, python: bytes, timeout: float, /) -> None: ...
    def run(self, inputs: _Arrays, verify: bool, /) -> tuple[_Arrays, int, float, float | None]: ...
    def reset(self) -> None: ...

class Sequences:
    def __init__(
        self, runner: Runner, vocabulary: int, exact: bool, device: Device | None, /
    ) -> None: ...
    def start(self, prompts: list[list[int]], /) -> None: ...
    def append(self, tokens: Sequence[int], /) -> None: ...
    def logits(self) -> NDArray[Any]: ...
    def generate(
        self,
        prompts: list[list[int]],
        max_new_tokens: int,
        end_tokens: list[int],
        pad_token: int,
        sampling: tuple[float, int, float] | None,
        seed: int,
        on_step: Callable[[list[int]], object],
        /,
    ) -> None: ...

def compile_decoder(
    graph: Graph,
    layers: list[tuple[float, float, int]],
    batch: int,
    context: int,
    request: TargetRequest,
    options: CompileOptions,
    progress: _Progress,
    /,
) -> Compiled: ...
def run_command_line(
    arguments: Sequence[bytes],
    import_model: _Reader,
    /,
) -> int: ...
def set_source(
    compiled: Compiled, source: ModelSource, state: list[tuple[str, str]], /
) -> None: ...
def advise(
    folder: bytes,
    model: ModelSource | None,
    read: _Reader,
    inputs: bytes | _Arrays | None,
    board: TargetRequest,
    threads: int | None,
    progress: _Progress,
    /,
) -> _Answer: ...
def chip_format_name(name: str, /) -> str: ...
def target_names() -> list[str]: ...
def describe_target(request: TargetRequest, /) -> dict[str, Any]: ...
def compile(
    graph: Graph, request: TargetRequest, options: CompileOptions, progress: _Progress, /
) -> Compiled: ...
def rebalance(
    path: bytes, request: TargetRequest, options: CompileOptions, progress: _Progress, /
) -> Compiled: ...
def copy_into(files: Sequence[bytes], folder: bytes, /) -> None: ...
def locate(subject: Subject, /) -> bytes: ...
def check(subject: Subject, backend: bytes, /) -> list[Problem]: ...
def estimate(subject: Subject, /) -> _Answer: ...
def simulate(subject: Subject, trace: bytes, /) -> _Answer: ...
def diff(before: bytes, after: bytes, request: TargetRequest, /) -> _Answer: ...
def explain(subject: Subject, op: str, /) -> _Answer: ...
def report(paths: Sequence[bytes], request: TargetRequest, output: bytes, /) -> None: ...
