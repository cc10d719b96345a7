from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from tilewright.errors import Problem

_Arrays = dict[str, NDArray[Any]]
_Progress = Callable[[str], object] | None
_Binding = tuple[str, list[int], str]
# JSON, and text for people.
_Answer = tuple[str, str]

version: str

class TargetRequest:
    def __init__(
        self, target: bytes, grid: str, chips: int | None, harvested_rows: str, kernels: str, /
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
        /,
    ) -> None: ...

class SimplifiedGraph:
    def __init__(self, path: bytes, /) -> None: ...
    def nodes(self) -> list[tuple[str, str]]: ...
    def evaluate(self, inputs: Mapping[str, NDArray[Any]], /) -> _Arrays: ...

class Runner:
    def __init__(self, path: bytes, request: TargetRequest, /) -> None: ...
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

def run_command_line(
    arguments: Sequence[bytes],
    import_model: Callable[[bytes, list[bytes], bytes], tuple[bytes, list[bytes]]],
    /,
) -> int: ...
def target_names() -> list[str]: ...
def compile(
    graph: bytes,
    request: TargetRequest,
    options: CompileOptions,
    folder: bytes,
    progress: _Progress,
    /,
) -> None: ...
def rebalance(
    path: bytes,
    request: TargetRequest,
    options: CompileOptions,
    folder: bytes,
    progress: _Progress,
    /,
) -> None: ...
def copy_into(files: Sequence[bytes], folder: bytes, /) -> None: ...
def locate(path: bytes, request: TargetRequest, /) -> bytes: ...
def check(path: bytes, request: TargetRequest, backend: bytes, /) -> list[Problem]: ...
def estimate(path: bytes, request: TargetRequest, /) -> _Answer: ...
def simulate(path: bytes, request: TargetRequest, trace: bytes, /) -> _Answer: ...
def diff(before: bytes, after: bytes, request: TargetRequest, /) -> _Answer: ...
def explain(folder: bytes, op: str, /) -> _Answer: ...
def report(paths: Sequence[bytes], request: TargetRequest, output: bytes, /) -> None: ...
