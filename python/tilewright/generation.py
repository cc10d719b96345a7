"""Generating with a compiled decoder, wherever its programs run."""

from __future__ import annotations

import dataclasses
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tilewright import _core
from tilewright.arguments import (
    as_flag,
    as_integer,
    as_integers,
    as_list,
    as_number,
    is_sequence,
    mistake,
    wrong_type,
)
from tilewright.errors import BadInput, Problem, Refusal, warn
from tilewright.graph_document import Array

FILE = "decoder.json"


@dataclasses.dataclass(frozen=True)
class DecoderSettings:
    """What a folder keeps of a decoder, beside its netlist."""

    batch: int
    context: int
    vocabulary: int
    end_tokens: list[int]
    pad_token: int | None

    @staticmethod
    def load(path: Path) -> DecoderSettings:
        try:
            data = json.loads(path.read_bytes())
            sizes = (as_integer(key, data[key]) for key in ("batch", "context", "vocabulary"))
            batch, context, vocabulary = sizes
            pad = None if data["pad_token"] is None else as_integer("pad_token", data["pad_token"])
            return DecoderSettings(
                batch, context, vocabulary, as_integers("end_tokens", data["end_tokens"]), pad
            )
        except (ValueError, KeyError, TypeError) as error:
            message = f"this is no record of a decoder: {error}"
            raise BadInput(Problem("bad-value", "", message, "compile again", str(path))) from None

    def files(self) -> dict[str, str]:
        return {FILE: json.dumps(dataclasses.asdict(self), indent=2) + "\n"}


def _rows(name: str, value: Any) -> list[list[int]]:
    """A flat list is one row."""
    rows = as_list(name, value.tolist() if hasattr(value, "tolist") else value, "rows of integers")
    return [as_integers(name, row) for row in (rows if any(map(is_sequence, rows)) else [rows])]


def _like(given: Any, array: Array) -> Any:
    torch = sys.modules.get("torch")
    return torch.from_numpy(array) if torch and isinstance(given, torch.Tensor) else array


def _sampling(
    do_sample: Any, temperature: Any, top_k: Any, top_p: Any
) -> tuple[float, int, float] | None:
    asked = any(option is not None for option in (temperature, top_k, top_p))
    heat = 1.0 if temperature is None else as_number("temperature", temperature)
    if heat == 0 or not (asked if do_sample is None else as_flag("do_sample", do_sample)):
        return None
    return (
        heat,
        0 if top_k is None else as_integer("top_k", top_k),
        1.0 if top_p is None else as_number("top_p", top_p),
    )


class Generating:
    """What a decoder does, on the CPU or on a device."""

    _settings: DecoderSettings

    def _sequences(self, exact: bool) -> _core.Sequences:
        raise NotImplementedError

    def generate(
        self,
        input_ids: Any,
        max_new_tokens: int = 32,
        exact: bool = False,
        *,
        attention_mask: Any = None,
        do_sample: bool | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int = 0,
        eos_token_id: int | list[int] | None = None,
        pad_token_id: int | None = None,
        on_tokens: Callable[[list[int]], object] | None = None,
    ) -> Any:
        """The prompts followed by their new tokens, as transformers returns them.

        Args:
            input_ids: At most `batch` prompts: an array or tensor, or lists, which may differ in
                length and are then padded on the left.
            max_new_tokens: Fewer come if every sequence has ended, or the context is full.
            exact: Round nothing, which tells a wrong mapping from a coarse format.
            attention_mask: 0 where `input_ids` holds padding.
            do_sample: By default, whether `temperature`, `top_k` or `top_p` is given.
            temperature: Divides the logits. 0 is the greedy choice.
            top_k: Samples from so many of the likeliest tokens.
            top_p: Samples from the fewest whose probabilities reach this.
            seed: The same seed gives the same samples.
            eos_token_id: The tokens that end a sequence, in place of the model's. `[]` for none.
            pad_token_id: What follows them while other sequences go on.
            on_tokens: Is called after each step, with the new token of every sequence.

        Raises:
            Refusal: A prompt is longer than the context.
        """
        settings, rows = self._settings, _rows("input_ids", input_ids)
        prompts = self._checked(rows if attention_mask is None else _unmasked(rows, attention_mask))
        wanted = as_integer("max_new_tokens", max_new_tokens)
        if wanted < 0:
            raise mistake("max_new_tokens", f"it is {wanted}, and cannot be negative")
        if on_tokens is not None and not callable(on_tokens):
            raise wrong_type("on_tokens", on_tokens, "a function")
        ends = (
            settings.end_tokens
            if eos_token_id is None
            else as_integers("eos_token_id", eos_token_id)
        )
        pads = (pad_token_id, settings.pad_token, *ends, 0)
        pad = as_integer("pad_token_id", next(each for each in pads if each is not None))
        # The last new token is never fed back, so it needs no room.
        room = settings.context + 1 - max(map(len, prompts))
        width = max(map(len, rows))
        result = [[pad] * (width - len(row)) + row for row in rows]

        def on_step(tokens: list[int]) -> None:
            for row, token in zip(result, tokens, strict=True):
                row.append(token)
            if on_tokens is not None:
                on_tokens(tokens)

        sampling = _sampling(do_sample, temperature, top_k, top_p)
        seed = as_integer("seed", seed, bits=None) % (1 << 64)
        sequences = self._sequences(as_flag("exact", exact))
        sequences.generate(prompts, min(wanted, room), ends, pad, sampling, seed, on_step)
        if wanted > room and not all(set(row[width:]) & set(ends) for row in result):
            message = f"a context of {settings.context} has room for {room} of {wanted} new tokens"
            remedy = f"compile with a context of {settings.context + wanted - room}"
            warn(Problem("context-full", "", message, remedy).describe("warning"))
        return _like(input_ids, np.array(result, np.int64))

    def log_probabilities(self, input_ids: Any, *, start: int = 1, exact: bool = False) -> Any:
        """Of the next token, after the first `start` tokens and after each later one.

        The rows of `input_ids` have one length. The result is `[rows, length - start + 1,
        vocabulary]`, and each of its positions takes a step of decoding.
        """
        rows, start = self._checked(_rows("input_ids", input_ids)), as_integer("start", start)
        if len(set(map(len, rows))) > 1 or not 1 <= start <= len(rows[0]):
            raise mistake(
                "input_ids", f"its rows need one length, and start={start} must be within it"
            )
        sequences = self._sequences(as_flag("exact", exact))
        sequences.start([row[:start] for row in rows])
        steps = [sequences.logits()]
        for tokens in zip(*(row[start:] for row in rows), strict=True):
            sequences.append(tokens)
            steps.append(sequences.logits())
        logits = np.stack([step.reshape(len(rows), -1) for step in steps], axis=1)
        logits -= logits.max(-1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(-1, keepdims=True))
        return _like(input_ids, logits)

    def _checked(self, prompts: list[list[int]]) -> list[list[int]]:
        batch, context, vocabulary = dataclasses.astuple(self._settings)[:3]
        if len(prompts) > batch:
            message = f"there are {len(prompts)} prompts, and the batch is {batch}"
            raise mistake("input_ids", message, f"compile with batch={len(prompts)}")
        if not all(prompts):
            raise mistake("input_ids", "a prompt needs at least one token")
        for token in (token for prompt in prompts for token in prompt):
            if not 0 <= token < vocabulary:
                raise mistake(
                    "input_ids", f"it holds {token}; the tokens are 0 to {vocabulary - 1}"
                )
        if (longest := max(map(len, prompts))) > context:
            message = f"a prompt has {longest} tokens, and the context is {context}"
            remedy = f"shorten it, or compile with a context of at least {longest}"
            raise Refusal(Problem("prompt-too-long", "input_ids", message, remedy))
        return prompts


def _unmasked(rows: list[list[int]], attention_mask: Any) -> list[list[int]]:
    masks = _rows("attention_mask", attention_mask)
    if list(map(len, masks)) != list(map(len, rows)):
        raise mistake("attention_mask", "it needs the shape of input_ids")
    pairs = zip(rows, masks, strict=True)
    return [[token for token, kept in zip(row, mask, strict=True) if kept] for row, mask in pairs]
