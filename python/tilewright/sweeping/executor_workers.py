"""Runs points on the caller's executor, which it leaves open."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from tilewright.sweeping.measure import Result, measure


class ExecutorWorkers:
    def __init__(self, pickled_job: bytes, executor: Any) -> None:
        self._executor = executor
        self._job: Any = pickled_job
        self._futures: list[Future[Result]] = []
        distributed = sys.modules.get("distributed")
        if distributed is not None and isinstance(executor, distributed.Client):
            # The weights go once. Scattered data would die with its worker; a task is run again.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._job = executor.submit(bytes, pickled_job, pure=False)
            self._executor = executor.get_executor(pure=False)

    def submit(self, options: Mapping[str, Any]) -> Future[Result]:
        try:
            future: Future[Result] = self._executor.submit(measure, self._job, options)
        except RuntimeError as error:
            # It is broken or shut down, which fails this point as it does those before it.
            future = Future()
            future.set_exception(error)
        self._futures.append(future)
        return future

    def close(self) -> None:
        for future in self._futures:
            future.cancel()
