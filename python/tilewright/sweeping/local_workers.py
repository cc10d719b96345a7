"""Runs each point in a process of its own.

A process pool would need a `__main__` guard in the user's script, and would lose every running
point when one of them exhausts the memory.
"""

from __future__ import annotations

import json
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tilewright.sweeping.measure import Result, failed, measure

_CHILD = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as w; w.serve(sys.argv[1])"


def serve(job_file: str) -> None:
    options = pickle.load(sys.stdin.buffer)
    print(json.dumps(measure(Path(job_file).read_bytes(), options)))


class LocalWorkers:
    def __init__(self, pickled_job: bytes, count: int) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="tilewright-")
        self._job = Path(self._folder.name, "job")
        self._job.write_bytes(pickled_job)
        self._threads = ThreadPoolExecutor(count)
        self._children: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, options: Mapping[str, Any]) -> Future[Result]:
        return self._threads.submit(self._run, options)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._children:
                child.kill()
        self._threads.shutdown(cancel_futures=True)
        self._folder.cleanup()

    def _run(self, options: Mapping[str, Any]) -> Result:
        command = [sys.executable, "-c", _CHILD, str(self._job), *map(str, sys.path)]
        with self._lock:
            if self._closed:
                return failed("the sweep was stopped")
            pipe = subprocess.PIPE
            child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
            self._children.append(child)
        output, complaints = child.communicate(pickle.dumps(options))
        if child.returncode == 0:
            return dict(json.loads(output.splitlines()[-1]))
        if child.returncode == -signal.SIGKILL:
            return failed("its process was killed, as when memory runs out; try fewer workers")
        last_line = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        return failed(f"its process ended with status {child.returncode}: {last_line}")
