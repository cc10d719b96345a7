"""A sweep's folder: one file for each finished point, so that the sweep can resume."""

from __future__ import annotations

import json
import os
import uuid
from pathlib import Path

from tilewright.errors import BadInput, Problem, unwritable, warn
from tilewright.sweeping.measure import OK, Result, blank

_POINTS = "sweep-points"


def write_whole(path: Path, contents: bytes) -> None:
    """A failure leaves an earlier file as it was."""
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        try:
            partial.write_bytes(contents)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(str(path), error) from None


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._points = path / _POINTS
        try:
            if path.exists() and not self._points.is_dir() and os.listdir(path):
                message = "this folder holds files, and no sweep wrote them"
                remedy = "name a new or empty folder"
                raise BadInput(Problem("output-in-the-way", "", message, remedy, str(path)))
        except OSError as error:
            raise unwritable(str(path), error) from None

    def create(self) -> None:
        try:
            self._points.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(str(self.path), error) from None

    def find(self, key: str) -> Result | None:
        file = self._points / f"{key}.json"
        if not file.exists():
            return None
        try:
            kept = json.loads(file.read_bytes())
            return {column: kept[column] for column in blank(OK)}
        except (OSError, ValueError, KeyError, TypeError):
            message = "this point is unreadable, so it is compiled again"
            warn(Problem("bad-point", "", message, file=str(file)).describe("warning"))
            return None

    def keep(self, key: str, result: Result) -> None:
        write_whole(self._points / f"{key}.json", json.dumps(result, indent=2).encode())
