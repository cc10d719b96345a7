"""A language model that is compiled to generate text, with its cache on the chip."""

from __future__ import annotations

import html
import math
import sys

from tilewright import _core
from tilewright.arguments import as_integer, mistake
from tilewright.device import DeviceModel
from tilewright.generation import FILE, DecoderSettings, Generating
from tilewright.model import Model
from tilewright.options import PathLike
from tilewright.storage import Storage

_PREFILL_TOKENS = 32


class Decoder(Generating, Model):
    """What `compile_decoder` gives. It generates on the CPU, rounding as the chip would."""

    def __init__(self, storage: Storage, settings: DecoderSettings | None = None) -> None:
        super().__init__(storage)
        self._settings = settings or DecoderSettings.load(storage.folder / FILE)

    @property
    def batch(self) -> int:
        """The sequences that share each read of the weights."""
        return self._settings.batch

    @property
    def context(self) -> int:
        """The most tokens that a sequence can attend to."""
        return self._settings.context

    @property
    def tokens_per_second(self) -> float:
        """Modelled, for greedy decoding of the whole batch at a full context."""
        return self.batch / float(self.plan.programs.decode.seconds)

    @property
    def dram_limit_tokens_per_second(self) -> float:
        """The same, if a step took no longer than reading the weights and the caches once."""
        return self.batch / float(self.plan.programs.decode.dram_limit_seconds)

    def seconds_to_first_token(self, prompt_tokens: int) -> float:
        """Modelled, for a batch whose longest prompt has so many tokens."""
        if not 1 <= as_integer("prompt_tokens", prompt_tokens) <= self.context:
            raise mistake("prompt_tokens", f"it must be from 1 to the context, {self.context}")
        blocks = math.ceil((prompt_tokens - 1) / _PREFILL_TOKENS)
        return float(
            blocks * self.plan.programs.prefill.seconds + self.plan.programs.decode.seconds
        )

    def to_device(
        self, device: PathLike = "card", *, python: PathLike | None = None, timeout: float = 900
    ) -> DeviceDecoder:
        """This decoder, running its real kernels. The arguments are those of a `Model`'s."""
        return DeviceDecoder(self, device, sys.executable if python is None else python, timeout)

    def _sequences(self, exact: bool) -> _core.Sequences:
        return _core.Sequences(self._runner, self._settings.vocabulary, exact, None)

    def __repr__(self) -> str:
        return (
            f"{self.plan.target.name}, batch {self.batch}, context {self.context}, modelled: "
            f"{self.tokens_per_second:.1f} tokens/s in {self.plan.programs.decode.epochs} epochs "
            f"a step; DRAM allows {self.dram_limit_tokens_per_second:.1f}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>"


class DeviceDecoder(Generating, DeviceModel):
    """Generates as a `Decoder` does. Its weights and caches stay on the device until `close`."""

    def __init__(self, model: Decoder, device: PathLike, python: PathLike, timeout: float) -> None:
        super().__init__(model, device, python, timeout)
        self._settings = model._settings

    def _sequences(self, exact: bool) -> _core.Sequences:
        if exact:
            raise mistake("exact", "it is computed on the CPU, so it does not go with a device")
        return _core.Sequences(
            self._model._runner, self._settings.vocabulary, False, self._device()
        )
