"""Runs the compiler on a graph. It needs no importer, so a sweep's workers start quickly."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tilewright import _core
from tilewright.call_form import CallForm
from tilewright.model import Model
from tilewright.options import search_options, target_request, with_target_file
from tilewright.progress import Progress, Step
from tilewright.sources import Source
from tilewright.storage import Storage

DEFAULT_TARGET = "n150"


class Mapper:
    """Options that have been checked, ready to map a graph."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = with_target_file(options)
        self.request = target_request(self._options, DEFAULT_TARGET)
        self._search = search_options(self._options)

    def map(
        self,
        graph: _core.Graph,
        form: CallForm,
        progress: Progress,
        source: Source,
        state: Sequence[tuple[str, str]] = (),
    ) -> Model:
        graph.keep_state(list(state))
        compiled = _core.compile(
            graph, self.request, self._search, lambda text: progress(text, Step.MAP)
        )
        _core.set_source(compiled, source.core(), list(state))
        return Model(Storage(compiled, form))
