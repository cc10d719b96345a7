"""Turns what is wrong with single nodes into one message for each op and cause."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tilewright import _core
from tilewright.errors import Problem, Refusal
from tilewright.graph_document import GraphDocument


@dataclass(frozen=True)
class Finding:
    """Why one node is refused, or needs a warning."""

    rule: str
    source: str
    kind: str
    """Findings of one kind and cause are told once."""
    signature: str
    cause: str
    remedy: str


def grouped(findings: Iterable[Finding]) -> list[Problem]:
    """The first node of each group is its example."""
    groups: dict[tuple[str, str], dict[str, Finding]] = {}
    for finding in findings:
        key = finding.kind, re.sub(r"\d+", "", finding.cause)
        groups.setdefault(key, {}).setdefault(finding.source, finding)
    problems = []
    for first, *others in (group.values() for group in groups.values()):
        count = f"{1 + len(others)} nodes, such as this " if others else ""
        message = f"{count}{first.signature}: {first.cause}"
        problems.append(Problem(first.rule, first.source, message, first.remedy))
    return problems


@dataclass
class ImportedGraph(GraphDocument):
    """It can be saved with its unsupported ops, but not compiled."""

    refusals: tuple[Problem, ...] = ()

    def graph(self) -> _core.Graph:
        if self.refusals:
            raise Refusal(self.refusals)
        return super().graph()
