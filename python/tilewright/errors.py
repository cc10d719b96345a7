"""The exceptions that tilewright raises. Their text is what the command line prints."""

from __future__ import annotations

import contextlib
import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong, in the user's terms."""

    rule: str
    """A stable id, such as ``l1-overflow``."""
    subject: str
    """The op, queue or key, as the user wrote it; may be empty."""
    message: str
    remedy: str = ""
    file: str = ""
    line: int = 0
    """From 1; 0 when unknown."""

    def __str__(self) -> str:
        return self.describe("error")

    def describe(self, severity: str) -> str:
        """As the command line prints an "error" or a "warning"."""
        place = f"{self.file}:{self.line}: " if self.line else f"{self.file}: "
        subject = f"{self.subject}\n  " if self.subject else ""
        remedy = f"\n  help: {self.remedy}" if self.remedy else ""
        head = f"{place if self.file else ''}{severity}[{self.rule}]"
        return f"{head}: {subject}{self.message}{remedy}"


class Error(Exception):
    """A failure that the user can act on. It lists every problem found, not just the first."""

    def __init__(self, problems: Problem | Iterable[Problem]) -> None:
        self.problems = [problems] if isinstance(problems, Problem) else list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Refusal(Error):
    """The input was understood and the answer is no: an unsupported op, no fit, a deadlock."""


class BadInput(Error, ValueError):
    """The input is unreadable or the call is wrong."""


def unwritable(file: str, error: OSError) -> BadInput:
    return BadInput(Problem("write-failed", "", f"cannot write it: {error.strerror}", file=file))


class InternalError(RuntimeError):
    """A fault in tilewright itself."""


class RuleWarning(UserWarning):
    """What the command prints as a warning: there is an answer, but it needs a caution."""


_held: ContextVar[list[str] | None] = ContextVar("held_warnings", default=None)


@contextlib.contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collects this thread's warnings instead; `warnings.catch_warnings` affects every thread."""
    texts: list[str] = []
    token = _held.set(texts)
    try:
        yield texts
    finally:
        _held.reset(token)


def warn(text: str) -> None:
    """Issues a `RuleWarning` at the line that called the package."""
    if (held := _held.get()) is not None:
        held.append(text)
        return
    ours = (__package__, "contextlib")
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ours:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, RuleWarning, stacklevel=level)
