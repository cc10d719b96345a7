"""Reads what a causal model of transformers does to one token.

transformers lets a caller supply the functions for attention and for its mask. Ours note where the
model attends and how, and the rest is recorded as it runs. So nothing here knows any one family.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import transformers

from tilewright.arguments import wrong_type
from tilewright.errors import Error, Problem, Refusal
from tilewright.graph_document import GraphDocument, Node
from tilewright.torch_import.recorder import Recorder

_IMPLEMENTATION = "tilewright"
_PROBED_TOKENS = 8
_PROBED_QUERIES = 64
_COMPARED_ELEMENTS = 4096


@dataclass
class TokenModel:
    """As in compiler/decoder/token_model.h."""

    document: GraphDocument = field(default_factory=GraphDocument)
    layers: list[tuple[float, float, int]] = field(default_factory=list)
    """Each one's scale, soft cap and window."""
    vocabulary: int = 0


@dataclass
class _Call:
    name: str
    context: int
    recorder: Recorder = field(default_factory=Recorder)
    layers: list[tuple[float, float, int]] = field(default_factory=list)

    def refusal(self, message: str) -> Refusal:
        remedy = "tw.compile takes it without a cache, at a fixed length"
        return Refusal(Problem("unsupported-decoder", self.name, message, remedy))


_call: ContextVar[_Call] = ContextVar("call")


@dataclass
class _Mask:
    window: int | None
    """None unless each token sees so many of the latest, and no others."""


def _mask(*, mask_function: Any, **_: Any) -> _Mask:
    keys = torch.arange(_call.get().context)
    queries = torch.linspace(0, len(keys) - 1, _PROBED_QUERIES).round().long()[:, None]
    sees = mask_function(keys[0], keys[0], queries, keys)
    window = int(sees[-1].sum())
    band = (keys <= queries) & (keys > queries - window)
    return _Mask(window if window and torch.equal(sees, band) else None)


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any = None, **options: Any
) -> tuple[Any, None]:
    """Each row of the batch is one token, and the rows together are a sequence."""
    call = _call.get()
    if not isinstance(attention_mask, _Mask) or attention_mask.window is None:
        raise call.refusal(f"the mask of {type(module).__name__} is not causal, nor a window")
    for name, option in options.items():
        if isinstance(option, torch.Tensor) and option.is_floating_point():
            raise call.refusal(f"the attention of {type(module).__name__} also takes {name}")
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    softcap = options.get("softcap") or 0.0
    with call.recorder.paused():
        q, k, v = (x[:, :, 0].transpose(0, 1).float() for x in (query, key, value))
        k, v = (x.repeat_interleave(len(q) // len(x), 0) for x in (k, v))
        scores = q @ k.mT * scale
        scores = softcap * torch.tanh(scores / softcap) if softcap else scores
        seen = torch.ones_like(scores, dtype=torch.bool).tril().triu(1 - attention_mask.window)
        shares = scores.masked_fill(~seen, -torch.inf).softmax(-1)
        result = (shares @ v).transpose(0, 1)[:, None].to(query.dtype).contiguous()
    layer = len(call.layers)
    for name, tensor in {"query": query, "key": key, "value": value}.items():
        call.recorder.output(f"{name}.{layer}", tensor, (tensor.shape[1], tensor.shape[3]))
    call.recorder.input(f"attended.{layer}", result, tuple(result.shape[2:]))
    call.layers.append((float(scale), float(softcap), attention_mask.window))
    return result, None


transformers.AttentionInterface.register(_IMPLEMENTATION, _attention)
transformers.AttentionMaskInterface.register(_IMPLEMENTATION, _mask)


@contextlib.contextmanager
def _attending_by(model: Any, implementation: str) -> Iterator[None]:
    """The model is afterwards as it was before."""
    modes = [(part, part.training) for part in model.modules()]
    before = model.config._attn_implementation
    try:
        model.eval().config._attn_implementation = implementation
        with torch.no_grad():
            yield
    finally:
        model.config._attn_implementation = before
        for part, training in modes:
            part.training = training


def _logits(model: Any, tokens: Any, positions: Any) -> Any:
    mask = torch.ones(tokens.shape, dtype=torch.int64)
    return model(
        input_ids=tokens,
        position_ids=positions,
        attention_mask=mask,
        use_cache=False,
        return_dict=True,
    ).logits


def _token_by_token(model: Any, call: _Call, tokens: Any, positions: Any) -> Any:
    handle = _call.set(call)
    try:
        with _attending_by(model, _IMPLEMENTATION):
            logits = _logits(model, tokens, positions)
    except (Error, MemoryError):
        raise
    except Exception as error:
        # A model that computes attention itself trips over the mask, in any way.
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        raise call.refusal(f"it does not run through the attention interface ({cause})") from error
    finally:
        _call.reset(handle)
    if not call.layers:
        raise call.refusal("none of its layers uses the attention interface of transformers")
    return logits


def _check_attention(model: Any, call: _Call, tokens: Any) -> None:
    """Anything else that passes between tokens, such as a bias by distance, shows here."""
    positions = torch.arange(len(tokens))
    apart = _token_by_token(model, call, tokens[:, None], positions[:, None])[:, 0].float()
    with _attending_by(model, "eager"):
        together = _logits(model, tokens[None], positions[None])[0].float()
    spread = (together - together.mean(-1, keepdim=True)).norm()
    tolerance = max(1e-3, 16 * torch.finfo(model.dtype).eps)
    if not (error := float((apart - together).norm() / spread)) <= tolerance:
        raise call.refusal(
            "its tokens meet otherwise than by causal attention: with that alone, "
            f"the logits of {len(tokens)} tokens are {error:.1%} off"
        )
    late = torch.cat([positions, torch.tensor([call.context - 1])])
    longer = _token_by_token(model, call, torch.cat([tokens, tokens[:1]])[:, None], late[:, None])
    if not (longer[:-1, 0] - apart).norm() / spread <= tolerance:
        message = f"it computes its first tokens otherwise once there are {call.context} in all"
        raise Refusal(Problem("unsupported-decoder", call.name, message, "use a shorter context"))


def _recorded(model: Any, call: _Call, token: int, position: int) -> int:
    """Returns the size of the vocabulary."""
    recorder = call.recorder
    inputs = {"token": torch.tensor([[token]]), "position": torch.tensor([[position]])}
    for name, tensor in inputs.items():
        recorder.input(name, tensor, (1, 1))
    with recorder.naming_by(model), recorder:
        logits = _token_by_token(model, call, *inputs.values())
    recorder.output("logits", logits, (logits.numel(),))
    if refusals := recorder.refusals():
        raise Refusal(refusals)
    for place, node in recorder.escaped:
        if _inputs_of(node) != {"position"}:
            raise call.refusal(f"at {place}, it decides what to do by a value that a token gave")
    return int(logits.numel())


def _inputs_of(node: Node) -> set[str]:
    seen, waiting = {node}, [node]
    while waiting:
        new = set(waiting.pop().inputs) - seen
        seen |= new
        waiting += new
    return {each.name for each in seen if each.op == "input"}


def _outline(document: GraphDocument) -> list[Any]:
    """Its ops and its small constants."""
    return [
        np.asarray(node.values).tobytes()
        if node.values is not None and node.values.size <= _COMPARED_ELEMENTS
        else (node.op, node.fields)
        for node in document.live_nodes()
    ]


def read(model: Any, context: int) -> TokenModel:
    name = type(model).__name__
    if not isinstance(model, transformers.GenerationMixin) or model.config.is_encoder_decoder:
        remedy = "load it with AutoModelForCausalLM"
        raise wrong_type("model", name, "a causal language model of transformers", remedy)
    probe, first, last = (_Call(name, context) for _ in range(3))
    parameters = inspect.signature(model.forward).parameters.values()
    if not any(p.name == "position_ids" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise probe.refusal("it takes no position_ids")
    rows = model.get_input_embeddings().weight.shape[0]
    tokens = torch.linspace(0, rows - 1, min(context, _PROBED_TOKENS) + 2)[1:-1].long()
    _check_attention(model, probe, tokens)
    _recorded(model, first, int(tokens[0]), 0)
    vocabulary = _recorded(model, last, int(tokens[-1]), context - 1)
    if _outline(first.recorder.document) != _outline(last.recorder.document):
        message = f"it computes position {context - 1} by other ops or constants than position 0"
        raise Refusal(Problem("unsupported-decoder", name, message, "use a shorter context"))
    return TokenModel(last.recorder.document, last.layers, min(vocabulary, rows))
