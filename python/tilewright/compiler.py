"""`tilewright.compile`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tilewright import _core
from tilewright.arguments import as_named, as_text
from tilewright.call_form import CallForm
from tilewright.exporting import exported, is_graph_json
from tilewright.mapper import Mapper
from tilewright.model import Model
from tilewright.onnx_import import Shapes
from tilewright.options import CompileOptions, check_names
from tilewright.progress import Step, showing
from tilewright.sources import Source

if TYPE_CHECKING:
    from typing_extensions import Unpack


def compile(
    model: Any,
    example_inputs: Any = None,
    *,
    shapes: Shapes | None = None,
    state: Mapping[str, str] | None = None,
    **options: Unpack[CompileOptions],
) -> Model:
    """Maps a model onto a target.

    Args:
        model: The path of an ONNX file or of graph JSON, a Hugging Face name, an `onnx.ModelProto`,
            a `Builder`, a `torch.nn.Module`, an `ExportedProgram`, or what `export` returned.
        example_inputs: For a module: a tensor, a tuple of arguments, or a dictionary by argument
            name. Every tensor in them becomes an input, also inside a container or a cache.
        shapes: For ONNX with symbolic dimensions: an input's shape, or a dimension's size, by name.
            For a Hugging Face name: an input's shape.
        state: For an input, the output that stays on the chip to be its value in the next call.
        **options: `target` ("n150" by default), `microbatch`, `format`, `weight_format`,
            `fidelity`, `approximate`, `max_error`, `calibration`, `overrides`, `policy`, `grid`,
            `chips`, `harvested_rows`, `kernels`, `runtime`, `input_memory`, `output_memory`,
            `threads` and `progress`. `CompileOptions` describes them.

    Raises:
        Refusal: The model has unsupported ops, does not fit, or cannot meet `max_error`.
        BadInput: The model is unreadable, or an option is wrong.
    """
    check_names(options, CompileOptions)
    mapper = Mapper(options)
    kept = as_named("state", {} if state is None else state, 'a dictionary, as {"h_in": "h_out"}')
    pairs = [(name, as_text("state", output)) for name, output in kept.items()]
    with showing(options.get("progress"), len(Step)) as progress:
        if is_graph_json(model) and example_inputs is None and shapes is None:
            graph, form = _core.Graph.read(os.fsencode(model)), CallForm()
            source = Source.of(model)
        else:
            read = exported(model, example_inputs, shapes, progress)
            graph, form, source = read._graph(), read._form, read._source
            # It holds a second copy of every weight.
            del read
        return mapper.map(graph, form, progress, source, pairs)
