"""Text that the compiler reads from a file, held so that it can go to another process."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any


def scratch_folder(owner: object) -> Path:
    """A temporary folder that lasts as long as `owner`."""
    path = Path(tempfile.mkdtemp(prefix="tilewright-"))
    weakref.finalize(owner, _remove, path, os.getpid())
    return path


def _remove(path: Path, process: int) -> None:
    # A forked child shares the folder, and may end first.
    if os.getpid() == process:
        shutil.rmtree(path, ignore_errors=True)


class CarriedFile(os.PathLike[str]):
    """A path that pickles as its contents. The file exists from its first use while this does."""

    def __init__(self, name: str, contents: bytes) -> None:
        self.name = name
        self.contents = contents
        self._path: Path | None = None

    def __fspath__(self) -> str:
        if self._path is None:
            path = scratch_folder(self) / self.name
            path.write_bytes(self.contents)
            self._path = path
        return str(self._path)

    def __reduce__(self) -> tuple[Any, ...]:
        return CarriedFile, (self.name, self.contents)
