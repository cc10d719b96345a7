"""A netlist, and a compiled model, which is a netlist with its tensors and its plan."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tilewright import _core, batches, generation
from tilewright.arguments import as_flag, as_instance, as_integer, as_named, as_path, as_text
from tilewright.arrays import Spec, as_array
from tilewright.call_form import CallForm
from tilewright.device import DeviceModel
from tilewright.errors import BadInput, Problem
from tilewright.graph_document import Array
from tilewright.options import (
    PathLike,
    SearchOptions,
    Target,
    TargetOptions,
    as_samples,
    check_names,
    search_options,
    target_request,
    with_target_file,
)
from tilewright.outputs import Outputs
from tilewright.progress import showing
from tilewright.results import Advice, Estimate, OpError, Plan, Record, Simulation
from tilewright.sources import Imported, Source, read_source
from tilewright.storage import Storage

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _named(inputs: Any) -> dict[str, Any]:
    return as_named("inputs", inputs, "a dictionary of arrays by name")


def _arrays(inputs: Mapping[str, Any]) -> dict[str, Array]:
    return {name: as_array(name, value) for name, value in _named(inputs).items()}


def _optional_path(name: str, value: Any) -> bytes:
    return b"" if value is None else as_path(name, value)


def _netlist(name: str, value: Any) -> Netlist:
    return as_instance(name, value, Netlist, "give model.netlist, or tw.Netlist.load(path)")


class Netlist:
    """A Buda netlist, ours or anyone's. If it has a file, each method reads that as it then is."""

    def __init__(self, path: Path | Storage, options: TargetOptions) -> None:
        self._place = path
        self._options = with_target_file(options)
        self._parsed: tuple[bytes, _core.Contents] | None = None

    @classmethod
    def load(cls, path: PathLike, **options: Unpack[TargetOptions]) -> Netlist:
        """Opens a netlist or a compiled folder.

        Without `target`, a folder gets the one that it was compiled for, and a bare netlist gets
        whole chips of the architecture that it names.
        """
        check_names(options, TargetOptions)
        netlist = cls(Path(os.fsdecode(as_path("path", path))).absolute(), options)
        netlist._contents()
        return netlist

    @property
    def path(self) -> Path:
        """The file or folder that was named. A compiled model's is written when it is asked for."""
        return self._place.folder if isinstance(self._place, Storage) else self._place

    @path.setter
    def path(self, path: Path) -> None:
        self._place = path

    @property
    def text(self) -> str:
        """The YAML."""
        if compiled := self._compiled():
            return compiled.text()
        return Path(os.fsdecode(_core.locate(self._subject()))).read_text(encoding="utf-8-sig")

    @property
    def ops(self) -> dict[str, _core.Op]:
        """Its ops, by name."""
        return {op.name: op for op in self._contents().ops()}

    @property
    def queues(self) -> dict[str, _core.Queue]:
        """Its queues, by name."""
        return {queue.name: queue for queue in self._contents().queues()}

    @property
    def epochs(self) -> list[_core.Epoch]:
        """The groups of ops that run at once, in the order in which they run."""
        return self._contents().epochs()

    def check(self, backend: PathLike = "") -> list[Problem]:
        """Every rule that it breaks. `backend` is a built Buda backend, to judge it as well."""
        tools = _optional_path("backend", backend)
        return _core.check(self._file() if tools else self._subject(), tools)

    def estimate(self) -> Estimate:
        """Its modelled throughput, and what limits each epoch."""
        return Estimate(*_core.estimate(self._subject()))

    def simulate(self, trace: PathLike = "") -> Simulation:
        """Runs its pipelines in modelled time. `trace` is a file to write for Perfetto."""
        with showing(None) as progress:
            progress("simulating")
            return Simulation(*_core.simulate(self._subject(), _optional_path("trace", trace)))

    def run(self, inputs: Mapping[str, Any], *, exact: bool = False) -> dict[str, Array]:
        """Computes its outputs. A bare netlist's arrays are `[entries, t, rows, columns]`."""
        exact = as_flag("exact", exact)
        return _core.Runner(self._subject()).run(_arrays(inputs), exact, False, False, True)[0]

    def run_random(self, seed: int, samples: int = 1, *, exact: bool = False) -> dict[str, Array]:
        """Its output queues, on seeded values that do not depend on the mapping."""
        seed = as_integer("seed", seed, bits=None) % (1 << 64)
        samples, exact = as_integer("samples", samples, "a count"), as_flag("exact", exact)
        return _core.Runner(self._subject()).run_random(seed, samples, exact)

    def rebalance(self, **options: Unpack[SearchOptions]) -> Model:
        """Maps again what it computes. The options are those of `compile`, less the formats."""
        check_names(options, SearchOptions)
        asked = with_target_file({**self._options, **options})
        request, search = target_request(asked), search_options(options)
        with showing(options.get("progress")) as progress:
            compiled = _core.rebalance(bytes(self.path), request, search, progress)
        return Model(Storage(compiled, CallForm.load(self.path)))

    def diff(self, other: Netlist) -> Record:
        """What changed from this netlist to `other`, and where the time moved."""
        after = bytes(_netlist("other", other).path)
        return Record(*_core.diff(bytes(self.path), after, target_request(self._options)))

    def report(self, path: PathLike, beside: Netlist | None = None) -> None:
        """Writes the HTML page that explains the mapping, or two mappings side by side."""
        netlists = [self] if beside is None else [self, _netlist("beside", beside)]
        paths = [bytes(netlist.path) for netlist in netlists]
        _core.report(paths, target_request(self._options), as_path("path", path))

    def __repr__(self) -> str:
        return "Netlist(in memory)" if self._compiled() else f"Netlist({str(self.path)!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "_options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._place, self._options, self._parsed = state["path"], state["_options"], None

    def _compiled(self) -> _core.Compiled | None:
        return self._place.compiled if isinstance(self._place, Storage) else None

    def _file(self) -> _core.Subject:
        return _core.Subject(bytes(self.path), target_request(self._options))

    def _subject(self) -> _core.Subject:
        compiled = self._compiled()
        return _core.Subject(compiled) if compiled else self._file()

    def _contents(self) -> _core.Contents:
        """Parsed again only when the file has changed."""
        source = b""
        if not self._compiled():
            file = self.path / "netlist.yaml" if self.path.is_dir() else self.path
            # The first parse refuses a file too large to hold.
            source = file.read_bytes() if self._parsed and file.is_file() else b"?"
        if self._parsed is None or self._parsed[0] != source:
            self._parsed = source, self._subject().contents()
        return self._parsed[1]


class Model:
    """A compiled model. Calling it runs the emitted netlist on the CPU, rounding as the chip would.

    `compile`, `load` and `Netlist.rebalance` make one. It depends on no file of the user's.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = as_instance(
            "Model", storage, Storage, "tw.compile and tw.load make a model"
        )
        self.netlist = Netlist(storage, {})
        """For reading, checking, estimating, simulating and rebalancing it."""
        self.plan = Plan(
            storage.compiled.plan()
            if storage.compiled
            else (storage.folder / "plan.json").read_text(encoding="utf-8-sig")
        )
        """The epochs, the modelled throughput and the bound."""

    @cached_property
    def _runner(self) -> _core.Runner:
        return _core.Runner(self.netlist._subject())

    @property
    def inputs(self) -> dict[str, Spec]:
        """One sample's inputs, in the model's order."""
        return {name: Spec(tuple(shape), dtype) for name, shape, dtype in self._runner.inputs()}

    @property
    def outputs(self) -> dict[str, Spec]:
        """One sample's outputs, in the model's order."""
        return {name: Spec(tuple(shape), dtype) for name, shape, dtype in self._runner.outputs()}

    @property
    def state(self) -> dict[str, Array]:
        """What stays on the chip for the next call, by the inputs' names. It can be set.

        `save` leaves it out, so a loaded model starts from zeros. A pickle keeps it.
        """
        return self._runner.state()

    @state.setter
    def state(self, arrays: Mapping[str, Any]) -> None:
        self._runner.set_state(_arrays(arrays))

    def reset(self) -> None:
        """Makes the state zeros again."""
        self.state = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Outputs:
        """Runs on inputs given in order or by name, and returns the outputs by name.

        A module's model also takes the arguments as its example gave them, nested alike.
        `exact=True` is as in `run`, unless the model has an input of that name.
        """
        names = list(self.inputs)
        exact = False if "exact" in names else kwargs.pop("exact", False)
        return self.run(self._storage.form.bind(names, args, kwargs), exact=exact)

    def run(
        self, inputs: Mapping[str, Any], *, exact: bool = False, verify: bool = True
    ) -> Outputs:
        """The outputs for `inputs`, which may have one more leading axis of samples.

        A model compiled for a batch of one also takes a larger batch, each row as a sample.
        If it keeps state, it takes none, and samples are calls that follow one another.
        With `exact` nothing is rounded, which tells a wrong mapping from a coarse format.
        With `verify`, a rounded output that is over 5% off the exact one gets a warning.
        """
        exact, verify = as_flag("exact", exact), as_flag("verify", verify)
        return self._answer(inputs, lambda arrays: self._compute(arrays, exact, verify))

    def errors(self, inputs: Mapping[str, Any]) -> list[OpError]:
        """Each op's rounding error on `inputs`, the worst first."""
        rows = self._runner.run(self._samples(inputs), False, False, True)[2]
        return sorted((OpError(*row) for row in rows), key=lambda error: -error.own)

    def queues(self, inputs: Mapping[str, Any], *, exact: bool = False) -> dict[str, Array]:
        """Every queue that the host fills or reads: what a Buda runtime is fed and must answer."""
        return self._runner.run(self._samples(inputs), as_flag("exact", exact), True, False)[1]

    def to_device(
        self, device: PathLike = "card", *, python: PathLike | None = None, timeout: float = 900
    ) -> DeviceModel:
        """This model, running its real kernels. It must have been compiled for Metalium.

        Args:
            device: "card", "wolfpine", or the path of ttsim's library.
            python: The Python that has ttnn, if this one does not.
            timeout: The seconds that one call may take.
        """
        return DeviceModel(self, device, sys.executable if python is None else python, timeout)

    def explain(self, op: str) -> Record:
        """What an op got, what limits it, and what the next best candidates would cost."""
        return Record(*_core.explain(self.netlist._subject(), as_text("op", op)))

    def advise(
        self,
        inputs: Mapping[str, Any] | PathLike | None = None,
        *,
        source: Any = None,
        target: PathLike | Target | None = None,
        threads: int | None = None,
        progress: Callable[[str], object] | None = None,
    ) -> Advice:
        """Compiles the model again with each of a few changes, and lists those that gain.

        The report that `save` writes afterwards shows them too.

        Args:
            inputs: Samples by name, or an `.npz` of them, on which to measure each change's error.
                For a decoder, a prompt as `input_ids`.
            source: The model, if it was not compiled from a file or a name that is still there:
                what `export` returned, or anything else that `compile` takes with no example.
                Without it, only what `rebalance` can change is tried.
            target: The other board to try, in place of those that it would choose.
            threads: As in `compile`.
            progress: As in `compile`.
        """
        in_memory = source is not None and not isinstance(source, str | os.PathLike)
        board = with_target_file({"target": target})
        with showing(progress) as shown:

            def read(location: bytes, shapes: list[bytes], context: int) -> Imported:
                model = source if in_memory else os.fsdecode(location)
                return read_source(model, shapes, context, shown)

            return Advice(
                *_core.advise(
                    bytes(self._storage.folder),
                    None if source is None else Source.of(source).core(),
                    read,
                    as_samples("inputs", inputs),
                    target_request(board),
                    None if threads is None else as_integer("threads", threads, "a count"),
                    shown,
                )
            )

    def save(self, folder: PathLike) -> None:
        """Writes the folder that `tilewright compile` would: whole, or not at all."""
        self._storage.save(as_path("folder", folder))

    def _arrays(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        return _arrays(self._storage.form.flatten(list(self.inputs), _named(inputs)))

    def _samples(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        arrays = self._arrays(inputs)
        return batches.as_samples(arrays) if self._is_batch(arrays) else arrays

    def _is_batch(self, arrays: Mapping[str, Array]) -> bool:
        return not self._runner.keeps_state() and batches.is_batch(arrays, self.inputs)

    def _compute(self, arrays: dict[str, Array], exact: bool, verify: bool) -> dict[str, Array]:
        with showing(None) as progress:
            progress("running the netlist")
            return self._runner.run(arrays, exact, False, False, verify)[0]

    def _answer(
        self, inputs: Mapping[str, Any], compute: Callable[[dict[str, Array]], dict[str, Array]]
    ) -> Outputs:
        """Gives `compute` samples, and returns its outputs in the form that the inputs had."""
        arrays = self._arrays(inputs)
        if self._is_batch(arrays):
            outputs = batches.as_batch(compute(batches.as_samples(arrays)))
        else:
            outputs = compute(arrays)
        return Outputs({name: outputs[name] for name in self.outputs} or outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        has_run = "_runner" in vars(self) and self._runner.has_state()
        return _unpickle, (self._storage.files(), *([self.state] if has_run else []))

    def __repr__(self) -> str:
        return repr(self.plan)

    def _repr_html_(self) -> str:
        return self.plan._repr_html_()


def _stored_model(storage: Storage) -> Model:
    if not (storage.folder / generation.FILE).is_file():
        return Model(storage)
    from tilewright.decoder import Decoder

    return Decoder(storage)


def _unpickle(files: Mapping[str, bytes], state: Mapping[str, Array] | None = None) -> Model:
    model = _stored_model(Storage.of_files(files))
    if state is not None:
        model.state = state
    return model


def load(folder: PathLike) -> Model:
    """Opens a folder that `compile`, `rebalance` or `Model.save` wrote.

    That of a decoder gives a `Decoder`.
    """
    original = Netlist.load(folder)
    if not (original.path / "plan.json").is_file():
        message = "this is no folder that compile or rebalance wrote"
        remedy = "tw.Netlist.load opens a bare netlist"
        raise BadInput(Problem("not-compiled", "", message, remedy, os.fsdecode(folder)))
    # Reading the original first lets any message name the user's own files.
    runner = _core.Runner(original._subject())
    model = _stored_model(Storage.copy_of(original.path))
    model._runner = runner
    return model
