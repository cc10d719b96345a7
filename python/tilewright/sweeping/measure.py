"""What a worker does: compiles one point, and returns its figures."""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilewright import _core
from tilewright.errors import Error, Problem, held_warnings
from tilewright.exported import Exported
from tilewright.graph_document import Array
from tilewright.mapper import Mapper
from tilewright.model import Model
from tilewright.progress import Progress

OK, REFUSED, FAILED = "ok", "refused", "failed"
FIGURES = (
    "samples_per_second",
    "latency_ms",
    "error",
    "cores",
    "dram_bytes",
    "microbatch",
    "epochs",
    "times_bound",
)

Result = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """What every point shares. It travels pickled, so that it is serialised only once."""

    model: Exported
    inputs: dict[str, Array] | None
    version: str


def blank(status: str, reason: str = "") -> Result:
    figures = dict.fromkeys((*FIGURES, "limiter"))
    return {"status": status, **figures, "reason": reason, "warnings": []}


def refused(problems: Iterable[Problem]) -> Result:
    return blank(REFUSED, "\n".join(map(str, problems)))


def failed(cause: str) -> Result:
    """There is no answer, and another try may give one."""
    return blank(FAILED, cause)


def measure(pickled_job: bytes, options: Mapping[str, Any]) -> Result:
    job: Job = pickle.loads(pickled_job)
    if job.version != _core.version:
        return failed(f"the worker has tilewright {_core.version}, not {job.version}")
    with held_warnings() as warnings:
        try:
            mapper = Mapper(options)
            model = mapper.map(job.model._graph(), job.model._form, Progress(), job.model._source)
        except Error as error:
            return refused(error.problems)
        result = blank(OK) | _figures(model, _core.describe_target(mapper.request)["clock_hz"])
        if job.inputs is not None:
            result["error"] = _error(model, job.inputs, warnings)
    return result | {"warnings": warnings}


def _figures(model: Model, clock_hz: float) -> Result:
    plan = model.plan
    cycles = max(plan.cycles_per_sample, plan.simulated_cycles_per_sample or 0)
    slowest = max(plan.epochs, key=lambda epoch: epoch.period, default=None)
    return {
        "samples_per_second": plan.samples_per_second,
        "latency_ms": 1000 * plan.latency_cycles / clock_hz,
        "cores": math.prod(plan.target.grid) * plan.target.chips,
        "dram_bytes": plan.dram_bytes,
        "microbatch": plan.microbatch,
        "epochs": len(plan.epochs),
        "times_bound": cycles / plan.lower_bound_cycles if plan.lower_bound_cycles else None,
        "limiter": plan.get("host_limiter") or (slowest and slowest.limiter),
    }


def _error(model: Model, inputs: dict[str, Array], warnings: list[str]) -> float | None:
    """The largest relative L2 error of an output, against exact arithmetic."""
    exact, rounded = (model.run(inputs, exact=flag, verify=False) for flag in (True, False))
    errors = []
    for name in exact:
        want, got = (np.asarray(outputs[name], np.float64) for outputs in (exact, rounded))
        with np.errstate(all="ignore"):
            distance = np.linalg.norm(np.where(got == want, 0, got - want))
            error = distance and distance / np.linalg.norm(want[np.isfinite(want)])
        if not math.isfinite(error):
            problem = Problem("no-error-figure", name, "its relative error is not finite")
            warnings.append(problem.describe("warning"))
            return None
        errors.append(float(error))
    return max(errors)
