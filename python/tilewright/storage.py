"""Where a compiled model lives: in memory, until something needs its files."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tilewright import _core, call_form, generation
from tilewright.call_form import CallForm
from tilewright.carried_file import scratch_folder

_KERNELS = "reader writer tilewise product sparse reduce splice embedding".split()
_FILES = [
    *"netlist.yaml package.yaml tensors.npz plan.json choices.json target.yaml report.html".split(),
    "overrides.yaml",
    "source.json",
    "advice.json",
    "host.json",
    "host.json.tensors",
    call_form.FILE,
    generation.FILE,
    "programs.json",
    "programs.bin",
    *(f"{name}.cpp" for name in _KERNELS),
]


def _files_in(folder: Path) -> list[Path]:
    return [folder / name for name in _FILES if (folder / name).is_file()]


class Storage:
    """Either the compiler's result, or a temporary folder that lasts as long as this object."""

    def __init__(
        self,
        compiled: _core.Compiled | None,
        form: CallForm,
        more_files: Mapping[str, str] | None = None,
    ) -> None:
        self._more_files = dict(more_files or {})
        self.compiled = compiled
        self.form = form
        self._folder: Path | None = None

    @classmethod
    def copy_of(cls, folder: Path) -> Storage:
        storage = cls(None, CallForm.load(folder))
        storage._folder = storage._scratch()
        _core.copy_into(list(map(bytes, _files_in(folder))), bytes(storage._folder))
        return storage

    @classmethod
    def of_files(cls, files: Mapping[str, bytes]) -> Storage:
        storage = cls(None, CallForm())
        folder = storage._folder = storage._scratch()
        folder.mkdir()
        for name in files.keys() & _FILES:
            (folder / name).write_bytes(files[name])
        storage.form = CallForm.load(folder)
        return storage

    @property
    def folder(self) -> Path:
        """From the first use of this on, the files are the model, so that edits to them count."""
        if self._folder is None:
            folder = self._scratch()
            self.save(bytes(folder))
            self._folder, self.compiled = folder, None
        return self._folder

    def files(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in _files_in(self.folder)}

    def save(self, folder: bytes) -> None:
        if self.compiled is not None:
            self.compiled.save(folder, self.form.files() | self._more_files)
        else:
            _core.copy_into(list(map(bytes, _files_in(self.folder))), folder)

    def _scratch(self) -> Path:
        return scratch_folder(self) / "model"
