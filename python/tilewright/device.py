"""A compiled model on a card, or on a simulator of one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tilewright import _core
from tilewright.arguments import as_flag, as_path, wrong_type
from tilewright.graph_document import Array
from tilewright.options import PathLike
from tilewright.outputs import Outputs

if TYPE_CHECKING:
    from tilewright.model import Model


@dataclass(frozen=True)
class DeviceTime:
    """For the samples that the epochs ran at once."""

    samples: int
    modelled_seconds: float
    measured_seconds: float | None
    """A simulator measures none."""


class DeviceModel:
    """Is called as a `Model` is. Each call opens the device in a child process.

    If the model keeps state, the device stays open until `close`, and the state stays on it.
    """

    _open: _core.Device | None = None

    def __init__(self, model: Model, device: PathLike, python: PathLike, timeout: float) -> None:
        if isinstance(timeout, bool) or not isinstance(timeout, int | float):
            raise wrong_type("timeout", timeout, "a number of seconds")
        self._model: Model = model
        self._options: tuple[bytes, bytes, float] = (
            as_path("device", device),
            as_path("python", python),
            float(timeout),
        )
        self.time: DeviceTime | None = None
        """Of the latest call."""

    def reset(self) -> None:
        """Makes the state on the device zeros again."""
        if self._open is not None:
            self._open.reset()

    def close(self) -> None:
        """Frees the device. The next call opens it again, and starts from zeros."""
        self._open = None

    def _device(self) -> _core.Device:
        device = self._open or _core.Device(self._model._runner, *self._options)
        if self._model._runner.keeps_state():
            self._open = device
        return device

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": None}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Outputs:
        """Runs on inputs given in order or by name, and returns the outputs by name."""
        return self.run(self._model._storage.form.bind(list(self._model.inputs), args, kwargs))

    def run(self, inputs: Mapping[str, Any], *, verify: bool = True) -> Outputs:
        """With `verify`, an output that is over 5% off the exact one gets a warning."""
        model, verify = self._model, as_flag("verify", verify)

        def compute(arrays: dict[str, Array]) -> dict[str, Array]:
            outputs, samples, modelled, measured = self._device().run(arrays, verify)
            self.time = DeviceTime(samples, modelled, measured)
            return outputs

        return model._answer(inputs, compute)
