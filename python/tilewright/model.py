"""A netlist on disk, and a compiled model, which is a netlist with its tensors and its plan."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tilewright import _core, call_form
from tilewright.arguments import as_flag, as_instance, as_integer, as_named, as_path, as_text
from tilewright.arrays import Spec, as_array
from tilewright.errors import BadInput, Problem
from tilewright.graph_document import Array
from tilewright.options import (
    PathLike,
    SearchOptions,
    TargetOptions,
    check_names,
    search_options,
    target_request,
)
from tilewright.results import Estimate, OpError, Plan, Record, Simulation

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FILES = [
    *"netlist.yaml package.yaml tensors.npz plan.json choices.json target.yaml report.html".split(),
    "host.json",
    "host.json.tensors",
    call_form.FILE,
]


def _named(inputs: Any) -> dict[str, Any]:
    return as_named("inputs", inputs, "a dictionary of arrays by name")


def _arrays(inputs: Mapping[str, Any]) -> dict[str, Array]:
    return {name: as_array(name, value) for name, value in _named(inputs).items()}


def _optional_path(name: str, value: Any) -> bytes:
    return b"" if value is None else as_path(name, value)


def _netlist(name: str, value: Any) -> Netlist:
    return as_instance(name, value, Netlist, "give model.netlist, or tw.Netlist.load(path)")


class Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tilewright-"))
        self.model = self.path / "model"
        weakref.finalize(self, self._remove, self.path, os.getpid())

    @staticmethod
    def _remove(path: Path, owner: int) -> None:
        # A forked child shares the folder, and may end first.
        if os.getpid() == owner:
            shutil.rmtree(path, ignore_errors=True)


class Netlist:
    """A Buda netlist, ours or anyone's. Each method reads the file as it then is."""

    def __init__(self, path: Path, options: TargetOptions, owner: Scratch | None = None) -> None:
        self.path = path
        """The file or folder that was named."""
        self._options = options
        self._owner = owner

    @classmethod
    def load(cls, path: PathLike, **options: Unpack[TargetOptions]) -> Netlist:
        """Opens a netlist or a compiled folder.

        Without `target`, a folder gets the one that it was compiled for, and a bare netlist gets
        whole chips of the architecture that it names.
        """
        check_names(options, TargetOptions)
        netlist = cls(Path(os.fsdecode(as_path("path", path))).absolute(), options)
        _core.locate(*netlist._subject())
        return netlist

    @property
    def text(self) -> str:
        """The YAML."""
        return Path(os.fsdecode(_core.locate(*self._subject()))).read_text(encoding="utf-8-sig")

    def check(self, backend: PathLike = "") -> list[Problem]:
        """Every rule that it breaks. `backend` is a built Buda backend, to judge it as well."""
        return _core.check(*self._subject(), _optional_path("backend", backend))

    def estimate(self) -> Estimate:
        """Its modelled throughput, and what limits each epoch."""
        return Estimate(*_core.estimate(*self._subject()))

    def simulate(self, trace: PathLike = "") -> Simulation:
        """Runs its pipelines in modelled time. `trace` is a file to write for Perfetto."""
        return Simulation(*_core.simulate(*self._subject(), _optional_path("trace", trace)))

    def run(self, inputs: Mapping[str, Any], *, exact: bool = False) -> dict[str, Array]:
        """Computes its outputs. A bare netlist's arrays are `[entries, t, rows, columns]`."""
        exact = as_flag("exact", exact)
        return _core.Runner(*self._subject()).run(_arrays(inputs), exact, False, False, True)[0]

    def run_random(self, seed: int, samples: int = 1, *, exact: bool = False) -> dict[str, Array]:
        """Its output queues, on seeded values that do not depend on the mapping."""
        seed = as_integer("seed", seed, bits=None) % (1 << 64)
        samples, exact = as_integer("samples", samples, "a count"), as_flag("exact", exact)
        return _core.Runner(*self._subject()).run_random(seed, samples, exact)

    def rebalance(self, **options: Unpack[SearchOptions]) -> Model:
        """Maps again what it computes. The options are those of `compile`, less the formats."""
        check_names(options, SearchOptions)
        request = target_request({**self._options, **options})
        scratch = Scratch()
        folder = bytes(scratch.model)
        _core.rebalance(
            bytes(self.path), request, search_options(options), folder, options.get("progress")
        )
        call_form.CallForm.load(self.path).save(scratch.model)
        return Model(scratch)

    def diff(self, other: Netlist) -> Record:
        """What changed from this netlist to `other`, and where the time moved."""
        after = bytes(_netlist("other", other).path)
        return Record(*_core.diff(bytes(self.path), after, self._subject()[1]))

    def report(self, path: PathLike, beside: Netlist | None = None) -> None:
        """Writes the HTML page that explains the mapping, or two mappings side by side."""
        netlists = [self] if beside is None else [self, _netlist("beside", beside)]
        paths = [bytes(netlist.path) for netlist in netlists]
        _core.report(paths, self._subject()[1], as_path("path", path))

    def __repr__(self) -> str:
        return f"Netlist({str(self.path)!r})"

    def _subject(self) -> tuple[bytes, _core.TargetRequest]:
        return bytes(self.path), target_request(self._options)


class Model:
    """A compiled model. Calling it runs the emitted netlist on the CPU, rounding as the chip would.

    `compile`, `load` and `Netlist.rebalance` make one. It keeps its own copy of the files.
    """

    def __init__(self, scratch: Scratch) -> None:
        as_instance("Model", scratch, Scratch, "tw.compile and tw.load make a model")
        self._form = call_form.CallForm.load(scratch.model)
        self.netlist = Netlist(scratch.model, {}, scratch)
        """For checking, estimating, simulating and rebalancing it."""
        self.plan = Plan((scratch.model / "plan.json").read_text(encoding="utf-8-sig"))
        """The epochs, the modelled throughput and the bound."""

    @cached_property
    def _runner(self) -> _core.Runner:
        return _core.Runner(*self.netlist._subject())

    @property
    def inputs(self) -> dict[str, Spec]:
        """One sample's inputs, in the model's order."""
        return {name: Spec(tuple(shape), dtype) for name, shape, dtype in self._runner.inputs()}

    @property
    def outputs(self) -> dict[str, Spec]:
        """One sample's outputs, in the model's order."""
        return {name: Spec(tuple(shape), dtype) for name, shape, dtype in self._runner.outputs()}

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[str, Array]:
        """Runs on inputs given in order or by name, and returns the outputs by name.

        A module's model also takes the arguments as its example gave them, nested alike.
        `exact=True` is as in `run`, unless the model has an input of that name.
        """
        names = list(self.inputs)
        exact = False if "exact" in names else kwargs.pop("exact", False)
        return self.run(self._form.bind(names, args, kwargs), exact=exact)

    def run(
        self, inputs: Mapping[str, Any], *, exact: bool = False, verify: bool = True
    ) -> dict[str, Array]:
        """The outputs for `inputs`, which may have one more leading axis of samples.

        With `exact` nothing is rounded, which tells a wrong mapping from a coarse format.
        With `verify`, a rounded output that is over 5% off the exact one gets a warning.
        """
        exact, verify = as_flag("exact", exact), as_flag("verify", verify)
        outputs = self._runner.run(self._arrays(inputs), exact, False, False, verify)[0]
        return {name: outputs[name] for name in self.outputs} or outputs

    def errors(self, inputs: Mapping[str, Any]) -> list[OpError]:
        """Each op's rounding error on `inputs`, the worst first."""
        rows = self._runner.run(self._arrays(inputs), False, False, True)[2]
        return sorted((OpError(*row) for row in rows), key=lambda error: -error.own)

    def queues(self, inputs: Mapping[str, Any], *, exact: bool = False) -> dict[str, Array]:
        """Every queue that the host fills or reads: what a Buda runtime is fed and must answer."""
        return self._runner.run(self._arrays(inputs), as_flag("exact", exact), True, False)[1]

    def explain(self, op: str) -> Record:
        """What an op got, what limits it, and what the next best candidates would cost."""
        return Record(*_core.explain(bytes(self.netlist.path), as_text("op", op)))

    def save(self, folder: PathLike) -> None:
        """Writes the folder that `tilewright compile` would: whole, or not at all."""
        _core.copy_into(list(map(bytes, _files_in(self.netlist.path))), as_path("folder", folder))

    def _arrays(self, inputs: Mapping[str, Any]) -> dict[str, Array]:
        return _arrays(self._form.flatten(list(self.inputs), _named(inputs)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, ({path.name: path.read_bytes() for path in _files_in(self.netlist.path)},)

    def __repr__(self) -> str:
        return repr(self.plan)

    def _repr_html_(self) -> str:
        return self.plan._repr_html_()


def _files_in(folder: Path) -> list[Path]:
    return [folder / name for name in _FILES if (folder / name).is_file()]


def _unpickle(files: Mapping[str, bytes]) -> Model:
    scratch = Scratch()
    scratch.model.mkdir()
    for name in files.keys() & _FILES:
        (scratch.model / name).write_bytes(files[name])
    return Model(scratch)


def load(folder: PathLike) -> Model:
    """Opens a folder that `compile`, `rebalance` or `Model.save` wrote."""
    original = Netlist.load(folder)
    if not (original.path / "plan.json").is_file():
        message = "this is no folder that compile or rebalance wrote"
        remedy = "tw.Netlist.load opens a bare netlist"
        raise BadInput(Problem("not-compiled", "", message, remedy, os.fsdecode(folder)))
    # Reading the original first lets any message name the user's own files.
    runner = _core.Runner(*original._subject())
    call_form.CallForm.load(original.path)
    scratch = Scratch()
    _core.copy_into(list(map(bytes, _files_in(original.path))), bytes(scratch.model))
    model = Model(scratch)
    model._runner = runner
    return model
