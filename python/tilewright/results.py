"""What questions about a netlist return. Each holds what its command prints with `--json`."""

from __future__ import annotations

import html
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


def _wrapped(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(value)
    return [_wrapped(item) for item in value] if isinstance(value, list) else value


class Record(Mapping[str, Any]):
    """A JSON object whose keys are also attributes. It prints as the command would."""

    def __init__(self, data: dict[str, Any] | str, text: str = "") -> None:
        self._data: dict[str, Any] = json.loads(data) if isinstance(data, str) else data
        self._text = text

    def to_dict(self) -> dict[str, Any]:
        """A copy, in plain dictionaries and lists."""
        return dict(json.loads(json.dumps(self._data)))

    def __getitem__(self, key: str) -> Any:
        return _wrapped(self._data[key])

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._data:
            raise AttributeError(key)
        return self[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._data]

    def __repr__(self) -> str:
        return self._text.rstrip() or repr(self._data)


class Epoch(Record):
    """Ops that share the chip, and run as one pipeline."""

    name: str
    cores: int
    period: int
    """Cycles from one sample to the next."""
    limiter: str
    """What sets the period."""


class Estimate(Record):
    """The cost model's throughput for a netlist."""

    cycles_per_sample: float
    samples_per_second: float
    latency_cycles: int
    epochs: list[Epoch]


class Simulation(Record):
    """A netlist's pipelines, run in modelled time. With a deadlock, the times are None."""

    cycles_per_sample: float | None
    samples_per_second: float | None
    deadlock: list[Record] | None
    """The ring of ops that wait for each other. `cures` then lists what would end it."""
    epochs: list[Record]


class Plan(Estimate):
    """What the search chose: the contents of `plan.json`."""

    target: Record
    microbatch: int
    lower_bound_cycles: float
    """No mapping of these ops takes fewer cycles for a sample."""
    host_ops: list[str]
    buffering: list[Record]

    @property
    def simulated_cycles_per_sample(self) -> float | None:
        """What the simulator found. None if the plan does not record it."""
        return self.get("simulated_cycles_per_sample")

    @property
    def multiply_adds(self) -> int | None:
        """The model's own, for a sample. None if the plan does not record it."""
        return self.get("multiply_adds")

    @property
    def share_of_peak(self) -> float | None:
        """Those at the modelled rate, over all cores' peak at LoFi. None likewise."""
        return self.get("share_of_peak")

    @property
    def dram_bytes(self) -> int | None:
        """The DRAM that its queues take. None if the plan does not record it."""
        return self.get("dram_bytes")

    @property
    def warnings(self) -> list[Record]:
        """What the compiler warned of."""
        return list(self.get("warnings") or [])

    @property
    def findings(self) -> list[str]:
        """The main causes of its time, a sentence each. `profile` has the figures behind them."""
        return list(self._data.get("profile", {}).get("findings", []))

    def _summary(self) -> str:
        cycles = max(self.cycles_per_sample, self.simulated_cycles_per_sample or 0)
        useful = f"; {100 * self.share_of_peak:.2g}% of the peak" if self.share_of_peak else ""
        return (
            f"{self.target.name}, modelled: {self.samples_per_second:.1f} samples/s, "
            f"{cycles:.0f} cycles a sample; "
            f"the bound for any mapping is {self.lower_bound_cycles:.0f}{useful}"
        )

    def _rows(self) -> list[tuple[str, ...]]:
        rows = [(e.name, str(e.cores), str(e.period), e.limiter) for e in self.epochs]
        return [("epoch", "cores", "period", "limiter"), *rows]

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(row[0]) for row in rows)
        lines = [f"{a:<{width}}  {b:>5} {c:>10}  {d}" for a, b, c, d in rows]
        return "\n".join([*lines, *self.findings, self._summary()])

    def _repr_html_(self) -> str:
        def line(tag: str, row: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

        header, *rows = self._rows()
        body = "".join(line("td", row) for row in rows)
        above = "".join(f"<p>{html.escape(text)}</p>" for text in [self._summary(), *self.findings])
        return f"{above}<table>{line('th', header)}{body}</table>"


class Change(Record):
    """One way to compile a model otherwise, and what came of compiling it so."""

    flags: str
    """For the command line."""
    options: Record
    """The same as keywords, for `compile(model, **options)`."""
    gain: float
    rate: float
    """Modelled, in samples a second; for a decoder, in tokens."""
    latency_seconds: float
    error: float | None


class Advice(Record):
    """What `Model.advise` found."""

    baseline: Record
    changes: list[Change]
    """Those that gain, in the order in which to consider them."""
    rebalanced: bool
    """The model could not be read, so the options are for `Netlist.rebalance`."""


@dataclass(frozen=True)
class OpError:
    """One op's relative error against exact arithmetic."""

    op: str
    format: str
    fidelity: str
    own: float
    """What the op's own rounding makes."""
    total: float
    """That, and what its inputs bring."""
