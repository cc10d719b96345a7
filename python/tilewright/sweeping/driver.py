"""`tilewright.sweep`."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import queue
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tilewright import _core
from tilewright.arguments import as_integer, as_named, as_path, mistake, wrong_type
from tilewright.arrays import as_array
from tilewright.errors import BadInput, Problem, warn
from tilewright.exported import Exported
from tilewright.graph_document import Array
from tilewright.options import CompileOptions, PathLike
from tilewright.progress import Progress, showing
from tilewright.sweeping.executor_workers import ExecutorWorkers
from tilewright.sweeping.folder import SweepFolder
from tilewright.sweeping.local_workers import LocalWorkers
from tilewright.sweeping.measure import FAILED, Job, Result, failed, refused
from tilewright.sweeping.points import Point, points_of
from tilewright.sweeping.table import SweepTable, checked_cost

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tilewright.onnx_import import Shapes

_MOST_THREADS = 16


def sweep(
    model: Any,
    vary: Mapping[str, Iterable[Any]],
    *,
    example_inputs: Any = None,
    shapes: Shapes | None = None,
    inputs: Mapping[str, Any] | None = None,
    cost: str | None = None,
    folder: PathLike | None = None,
    executor: Any = None,
    workers: int | None = None,
    **options: Unpack[CompileOptions],
) -> SweepTable:
    """Compiles a model for every combination of some values, and returns one row for each.

    Args:
        model: Whatever `compile` takes, with `example_inputs` or `shapes`. It is exported once.
        vary: Values by name: an option of `compile`, or a key of the target, as "target.grid".
        inputs: Samples by name. Each point then has its `error` on them.
        cost: The column that the Pareto front trades throughput against. By default "error" if
            there are inputs, and otherwise "latency_ms".
        folder: Keeps each finished point, for a later sweep to reuse, and the table and the plot.
        executor: A `concurrent.futures` executor or a Dask client. By default, local processes.
        workers: How many local processes run at once. By default, one for each core.
        **options: Those of `compile`, for every point.

    Raises:
        Refusal: The model has unsupported ops. A point that is refused is a row instead.
        BadInput: The model is unreadable, or no point has valid options.
    """
    # Workers load this package, and need no importer.
    from tilewright.exporting import export

    fixed = dict(options)
    listener: Any = fixed.pop("progress", None)
    points = points_of(vary, fixed)
    cost = checked_cost(cost, points, inputs is not None)
    workers = _worker_count(executor, workers)
    kept = None if folder is None else SweepFolder(Path(os.fsdecode(as_path("folder", folder))))
    graph = export(model, example_inputs, shapes=shapes, progress=listener)
    job = Job(graph, None if inputs is None else _arrays(graph, inputs), _core.version)
    with showing(listener, len(points)) as progress:
        results = _results(job, points, kept, executor, workers, progress)
    table = SweepTable(points, results, inputs is not None, cost)
    if lost := [row for row in table if row.status == FAILED]:
        message = f"{len(lost)} of {len(table)} points have no answer; the first: {lost[0].reason}"
        remedy = "sweep again with the same folder, to compile only those"
        warn(Problem("failed-points", "", message, remedy).describe("warning"))
    if kept is not None:
        _write_summary(table, kept.path)
    return table


def _worker_count(executor: Any, workers: Any) -> int:
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise wrong_type("executor", executor, "a concurrent.futures executor or a Dask client")
    if workers is None:
        return _cores()
    if executor is not None:
        raise mistake("workers", "it counts local processes; an executor has its own workers")
    if (count := as_integer("workers", workers, "a count")) < 1:
        raise mistake("workers", f"expected at least 1, not {count}")
    return count


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _arrays(graph: Exported, inputs: Any) -> dict[str, Array]:
    """Checked now, because every point would fail on wrong ones."""
    shapes = graph._input_shapes()
    named = as_named("inputs", inputs, "a dictionary of arrays by name")
    arrays = {k: as_array(k, v) for k, v in graph._form.flatten(list(shapes), named).items()}
    if arrays.keys() != shapes.keys():
        raise mistake("inputs", f"expected {', '.join(shapes)}; found {', '.join(arrays)}")
    for name, shape in shapes.items():
        found = arrays[name].shape
        if shape not in (found, found[1:], (1, *found[1:])):
            raise mistake(name, f"expected shape {shape}, or several such samples; found {found}")
    return arrays


def _digest(job: Job) -> str:
    digest = hashlib.sha256(f"{job.version} {job.model._digest()}".encode())
    for name, array in sorted((job.inputs or {}).items()):
        digest.update(repr((name, array.shape, array.dtype.str)).encode() + array.tobytes())
    return digest.hexdigest()


def _results(
    job: Job,
    points: list[Point],
    kept: SweepFolder | None,
    executor: Any,
    workers: int,
    progress: Progress,
) -> list[Result]:
    results = {at: refused(point.problems) for at, point in enumerate(points) if point.problems}
    keys = {}
    if kept is not None:
        kept.create()
        digest = _digest(job)
        keys = {at: point.key(digest) for at, point in enumerate(points) if at not in results}
        results |= {at: found for at, key in keys.items() if (found := kept.find(key))}
    waiting = {at: point for at, point in enumerate(points) if at not in results}
    progress(f"compiling {len(waiting)} of {len(points)} points", len(results))
    with contextlib.closing(_finishing(job, waiting, executor, workers)) as finishing:
        for at, result in finishing:
            results[at] = result
            if kept is not None and result["status"] != FAILED:
                kept.keep(keys[at], result)
            progress(f"{points[at].label}: {result['status']}", len(results))
    return [results[at] for at in range(len(points))]


def _finishing(
    job: Job, points: Mapping[int, Point], executor: Any, workers: int
) -> Generator[tuple[int, Result], None, None]:
    """Each point's result, as it comes. Closing it stops the rest."""
    if not points:
        return
    pool: LocalWorkers | ExecutorWorkers
    if executor is None:
        pool = LocalWorkers(pickle.dumps(job), workers)
        threads = min(max(1, _cores() // min(workers, len(points))), _MOST_THREADS)
    else:
        pool, threads = ExecutorWorkers(pickle.dumps(job), executor), 1
    # `as_completed` would wait for ever for a future that an executor's shutdown cancelled.
    done: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
    with contextlib.closing(pool):
        places = {}
        for at, point in points.items():
            future = pool.submit(
                point.options | {"threads": point.options.get("threads") or threads}
            )
            places[future] = at
            future.add_done_callback(done.put)
        for _ in places:
            future = done.get()
            yield places[future], _outcome(future)


def _outcome(future: Future[Result]) -> Result:
    if future.cancelled():
        return failed("the executor cancelled it")
    if (error := future.exception()) is not None:
        return failed(f"{type(error).__name__}: {error}")
    return future.result()


def _write_summary(table: SweepTable, folder: Path) -> None:
    table.to_csv(folder / "table.csv")
    # An earlier sweep's plot must not stand beside this table.
    (folder / "pareto.svg").unlink(missing_ok=True)
    try:
        table.plot(folder / "pareto.svg")
    except BadInput as error:
        warn("\n".join(problem.describe("warning") for problem in error.problems))
