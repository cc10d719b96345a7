"""Loads a transformers model, and makes an example call of it from shapes."""

from __future__ import annotations

import inspect
from typing import Any

import torch
import transformers

from tilewright.arguments import as_integers, mistake
from tilewright.errors import BadInput, Problem, warn
from tilewright.onnx_import import Shapes

_SEQUENCE = 128


def load_module(name: str) -> Any:
    """As the class that it was saved from, so with its head. No code is taken from the model."""
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    saved_as = (config.architectures or [""])[0]
    kind: Any = getattr(transformers, saved_as, None)
    if transformers.PreTrainedModel not in getattr(kind, "__mro__", ()):
        kind = transformers.AutoModel
        if saved_as:
            message = f"transformers has no {saved_as}, so the model is compiled without its head"
            warn(Problem("unknown-head", name, message).describe("warning"))
    module = _with_weights(kind, name, config=config, dtype=torch.float32)
    module.config.use_cache = False
    return module


def load_causal(name: str) -> Any:
    """In the dtype that it was saved in, which float32 holds exactly."""
    return _with_weights(transformers.AutoModelForCausalLM, name, dtype="auto")


def load_tokenizer(name: str) -> Any:
    return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def _with_weights(kind: Any, name: str, **options: Any) -> Any:
    module, report = kind.from_pretrained(
        name, trust_remote_code=False, output_loading_info=True, **options
    )
    if absent := sorted(report["missing_keys"]):
        message = f"it lacks {len(absent)} weights, such as {absent[0]}, so those are random"
        warn(Problem("missing-weights", name, message).describe("warning"))
    return module


def example_for(name: str, module: Any, example: Any, shapes: Shapes) -> Any:
    if example is not None:
        if shapes:
            raise mistake("shapes", "the example inputs already have their shapes")
        return example
    parameters = inspect.signature(module.forward).parameters
    sizes = {key: tuple(as_integers(key, shape)) for key, shape in shapes.items()}
    for key, shape in sizes.items():
        if key not in parameters:
            message = f"the model has no such input; its main one is {module.main_input_name}"
            raise BadInput(Problem("bad-shape", key, message))
        if min(shape, default=0) < 1:
            raise BadInput(Problem("bad-shape", key, f"{shape} is no shape such as (1, 128)"))
    main = module.main_input_name
    main_shape = sizes.get(main) or _usual_shape(main, module.config)
    if main_shape is None:
        raise _open_shape(main)
    inputs = [main]
    if main == "input_ids":
        inputs += [key for key in _tokenizer_outputs(name) if key in parameters]
    sizes = dict.fromkeys(inputs, main_shape) | sizes
    if module.config.is_encoder_decoder and "decoder_input_ids" in parameters.keys() - sizes.keys():
        raise _open_shape("decoder_input_ids")
    return {key: _filled(key, shape) for key, shape in sizes.items()}


def _open_shape(name: str) -> BadInput:
    remedy = f"give its sizes, as in --shape {name}=1x... (in Python, shapes=)"
    return BadInput(Problem("bad-shape", name, "the model leaves this input's shape open", remedy))


def _usual_shape(name: str, config: Any) -> tuple[int, ...] | None:
    if name == "input_ids":
        positions = getattr(config, "max_position_embeddings", None) or 0
        return 1, positions if 0 < positions < _SEQUENCE else _SEQUENCE
    side, channels = getattr(config, "image_size", None), getattr(config, "num_channels", None)
    if name == "pixel_values" and side and channels:
        return 1, channels, *((side, side) if isinstance(side, int) else side)
    return None


def _tokenizer_outputs(name: str) -> list[str]:
    """So that the compiled model takes whatever the tokenizer gives."""
    try:
        tokenizer = load_tokenizer(name)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        message = f"its tokenizer cannot be loaded, so it takes ids and a mask alone: {cause}"
        warn(Problem("no-tokenizer", name, message).describe("warning"))
        return ["attention_mask"]
    return list(tokenizer.model_input_names)


def _filled(name: str, shape: tuple[int, ...]) -> Any:
    if name.endswith("mask"):
        return torch.ones(shape, dtype=torch.int64)
    return torch.zeros(shape, dtype=torch.int64 if name.endswith("_ids") else torch.float32)
