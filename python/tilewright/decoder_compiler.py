"""`tilewright.compile_decoder`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from tilewright import _core, hugging_face
from tilewright.arguments import as_integer, as_integers, mistake, wrong_type
from tilewright.call_form import CallForm
from tilewright.decoder import Decoder
from tilewright.generation import DecoderSettings
from tilewright.mapper import DEFAULT_TARGET
from tilewright.options import (
    CompileOptions,
    TargetOptions,
    check_names,
    search_options,
    target_request,
    with_target_file,
)
from tilewright.progress import Progress, Step, showing
from tilewright.sources import Source
from tilewright.storage import Storage

if TYPE_CHECKING:
    from typing_extensions import Unpack

USUAL_CONTEXT = 512
TAKEN_OPTIONS = [
    *TargetOptions.__annotations__,
    *"format weight_format fidelity approximate policy threads progress".split(),
]
"""The others name ops, samples or queues, and a decoder has two programs of those."""
_LARGEST_BATCH = 1024
_LONGEST_CONTEXT = 1 << 17


def longest_context(model: Any) -> int:
    return int(getattr(model.config, "max_position_embeddings", None) or _LONGEST_CONTEXT)


def causal_model(model: Any, progress: Progress) -> Any:
    if hugging_face.names_a_model(model):
        model = hugging_face.load_causal(os.fspath(model), progress)
    if not hasattr(model, "generation_config"):
        expected = "a causal model of transformers, its name as owner/name, or its folder"
        raise wrong_type("model", model if isinstance(model, str) else type(model), expected)
    return model


def _within(name: str, value: Any, most: int) -> int:
    number = as_integer(name, value, "a count")
    if not 1 <= number <= most:
        raise mistake(name, f"it is {number}, and for this model must be from 1 to {most}")
    return number


def compile_decoder(
    model: Any, *, batch: int = 1, context: int | None = None, **options: Unpack[CompileOptions]
) -> Decoder:
    """Maps a causal language model as two programs, which share its weights and a cache.

    Args:
        model: A causal model of transformers, its name on Hugging Face, or its folder.
        batch: The sequences that are decoded at once.
        context: The most tokens of one sequence. By default 512, or the model's limit if less.
        **options: Those of `compile` for the target, the formats, the fidelity and the search.

    Raises:
        Refusal: The model is no plain transformer, has unsupported ops, or does not fit.
        BadInput: It is no causal model, or an option is wrong.
    """
    check_names(options, CompileOptions)
    for name, value in options.items():
        if name not in TAKEN_OPTIONS and value is not None:
            raise mistake(name, "a decoder does not take this option")
    options = with_target_file(options)
    request, search = target_request(options, DEFAULT_TARGET), search_options(options)
    batch = _within("batch", batch, _LARGEST_BATCH)
    with showing(options.get("progress"), len(Step)) as progress:
        given, model = model, causal_model(model, progress)
        source = Source.of(given)
        from tilewright.torch_import import token_model

        longest = min(longest_context(model), _LONGEST_CONTEXT)
        context = _within(
            "context", min(USUAL_CONTEXT, longest) if context is None else context, longest
        )
        progress("recording what the model does to a token", Step.EXPORT)
        traced = token_model.read(model, context)
        ends, pad = model.generation_config.eos_token_id, model.generation_config.pad_token_id
        ends = [] if ends is None else as_integers("eos_token_id", ends)
        settings = DecoderSettings(batch, context, traced.vocabulary, ends, pad)
        graph, layers = traced.document.graph(), traced.layers
        # If it was loaded here, this frees it.
        del given, model, traced
        compiled = _core.compile_decoder(
            graph, layers, batch, context, request, search, lambda text: progress(text, Step.MAP)
        )
    _core.set_source(compiled, source.core(), [])
    return Decoder(Storage(compiled, CallForm(), settings.files()), settings)
