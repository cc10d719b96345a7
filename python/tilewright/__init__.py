"""A compiler from neural networks to Tenstorrent Buda netlists.

>>> import tilewright as tw
>>> model = tw.compile("bert.onnx", target="n150", shapes={"input_ids": (1, 128)})
>>> model.plan.samples_per_second
>>> model.save("out")
"""

import importlib
from typing import TYPE_CHECKING, Any

from tilewright.errors import BadInput, Error, InternalError, Problem, Refusal, RuleWarning

if TYPE_CHECKING:
    from tilewright import ops
    from tilewright.arrays import Spec
    from tilewright.builder import Builder, Tensor
    from tilewright.compiler import compile
    from tilewright.decoder import Decoder
    from tilewright.decoder_compiler import compile_decoder
    from tilewright.exported import Exported
    from tilewright.exporting import export
    from tilewright.model import Model, Netlist, load
    from tilewright.options import CompileOptions, Target, targets
    from tilewright.outputs import Outputs
    from tilewright.results import Advice, Estimate, OpError, Plan, Record, Simulation
    from tilewright.sweeping import SweepTable, sweep
    from tilewright.tracing import Jitted, jit

    __version__: str

__all__ = [
    "Advice",
    "BadInput",
    "Builder",
    "CompileOptions",
    "Decoder",
    "Error",
    "Estimate",
    "Exported",
    "InternalError",
    "Jitted",
    "Model",
    "Netlist",
    "OpError",
    "Outputs",
    "Plan",
    "Problem",
    "Record",
    "Refusal",
    "RuleWarning",
    "Simulation",
    "Spec",
    "SweepTable",
    "Target",
    "Tensor",
    "compile",
    "compile_decoder",
    "export",
    "jit",
    "load",
    "ops",
    "sweep",
    "targets",
]

# Names load on first use, and the lightest modules are tried first: importing numpy and onnx takes
# longer than most commands do.
_MODULES = (
    "options",
    "results",
    "model",
    "decoder_compiler",
    "builder",
    "exporting",
    "tracing",
    "sweeping",
)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("tilewright._core").version
    if name == "ops":
        return importlib.import_module("tilewright.ops")
    for module in _MODULES if name in __all__ else ():
        names = vars(importlib.import_module(f"tilewright.{module}"))
        if name in names:
            return names[name]
    raise AttributeError(f"module 'tilewright' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
