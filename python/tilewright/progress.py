"""Tells how long work is going: to the caller's function, or else as a bar on a terminal."""

from __future__ import annotations

import contextlib
import enum
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tilewright.arguments import wrong_type
from tilewright.errors import held_warnings, warn

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.25


class Step(enum.IntEnum):
    """From a model to a netlist. Each has the number of steps before it."""

    LOAD = 0
    EXPORT = 1
    IMPORT = 2
    MAP = 3


class Progress:
    """Is called with a line of text and, if that has changed, the number of steps done."""

    def __init__(self, listener: Callable[[str], object] | None = None, bar: Any = None) -> None:
        self._listener = listener
        self._bar = bar

    def __call__(self, text: str, done: int | None = None) -> None:
        if self._listener is not None:
            self._listener(text)
        if self._bar is not None:
            self._bar.set_description_str(text, refresh=False)
            if done is not None:
                self._bar.n = int(done)


@contextlib.contextmanager
def showing(listener: Any, steps: int | None = None) -> Iterator[Progress]:
    """Work with no `steps` to count shows its stage and its time alone."""
    if listener is not None and not callable(listener):
        raise wrong_type("progress", listener, "a function, such as print")
    if listener is not None or not _on_terminal():
        yield Progress(listener)
        return
    held: list[str] = []
    try:
        # A warning would be printed into the bar's line.
        with held_warnings() as held, _bar(steps) as bar:
            yield Progress(bar=bar)
    finally:
        for text in held:
            warn(text)


def _on_terminal() -> bool:
    return hasattr(sys.stderr, "isatty") and sys.stderr.isatty()


@contextlib.contextmanager
def _bar(steps: int | None) -> Iterator[Any]:
    from tqdm import tqdm

    layout = "{elapsed} {desc}" if steps is None else "|{bar:20}| {n}/{total} {elapsed} {desc}"
    finished = threading.Event()
    with tqdm(
        total=steps,
        bar_format=layout,
        delay=_QUIET_SECONDS,
        miniters=0,
        leave=False,
        dynamic_ncols=True,
    ) as bar:

        def redraw() -> None:
            while not finished.wait(_REDRAW_SECONDS):
                bar.update(0)

        # One stage can take minutes, and the clock shows that it is alive.
        clock = threading.Thread(target=redraw, daemon=True)
        clock.start()
        try:
            yield bar
        finally:
            finished.set()
            clock.join()
