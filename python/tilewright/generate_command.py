"""`tilewright generate`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from tilewright import _core, hugging_face
from tilewright.arguments import as_text, mistake
from tilewright.decoder import Decoder
from tilewright.decoder_compiler import (
    TAKEN_OPTIONS,
    USUAL_CONTEXT,
    compile_decoder,
    longest_context,
)
from tilewright.errors import Problem, Refusal
from tilewright.generation import Generating
from tilewright.mapper import Mapper
from tilewright.option_flags import add_option_flags
from tilewright.progress import showing
from tilewright.python_commands import Parser, exit_code, tell, telling_warnings
from tilewright.sources import Source

_OPTIONS = [name for name in TAKEN_OPTIONS if name != "progress"]


def _parser() -> Parser:
    parser = Parser(
        prog="tilewright generate",
        description="Compile a causal language model, and continue a prompt with its netlist.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("model", metavar="HF_MODEL", help="a name on Hugging Face, or a model's folder")
    add("--prompt", required=True, metavar="TEXT")
    add("--chat", action="store_true", help="send it as a message, in the model's chat template")
    add("--max-new-tokens", type=int, default=32, metavar="N", help="32 by default")
    add("--context", type=int, metavar="N", help="512 by default, or more if the text needs it")
    add("--exact", action="store_true", help="compute in float32, and round nothing")
    add("--temperature", type=float, metavar="T", help="any of these three samples the tokens")
    add("--top-k", type=int, metavar="K")
    add("--top-p", type=float, metavar="P")
    add("--seed", type=int, default=0, metavar="N", help="for sampling")
    add("--device", help="run Metalium's kernels on: card, wolfpine, or PATH/libttsim.so")
    add("--device-python", metavar="PYTHON", help="the Python that has ttnn (default: this one)")
    add("-o", "--output", metavar="DIR", help="also save the decoder, with its report")
    add("--json", action="store_true", help="print one JSON value on standard output")
    add_option_flags(parser.add_argument_group("options of `compile`"), _OPTIONS, required="target")
    return parser


class _Stream:
    """Prints text once it is settled. A token may hold only some bytes of a character."""

    def __init__(self, tokenizer: Any, prompt: list[int], quiet: bool) -> None:
        self._tokenizer, self._quiet = tokenizer, quiet
        # Some tokenizers drop the space before a first token, so the prompt is decoded too.
        self._tokens = list(prompt)
        self._start = self._shown = len(self._decoded())

    @property
    def text(self) -> str:
        return self._decoded()[self._start :]

    def add(self, tokens: list[int]) -> None:
        self._tokens += tokens
        self._show(self._decoded().rstrip("\N{REPLACEMENT CHARACTER}"))

    def end(self) -> None:
        self._show(self._decoded() + "\n")

    def _decoded(self) -> str:
        return str(
            self._tokenizer.decode(
                self._tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )

    def _show(self, text: str) -> None:
        if not self._quiet:
            sys.stdout.buffer.write(text[self._shown :].encode(sys.stdout.encoding, "replace"))
            sys.stdout.buffer.flush()
        self._shown = max(self._shown, len(text))


def _prompt(tokenizer: Any, text: str, chat: bool) -> list[int]:
    if not chat:
        return list(tokenizer(text)["input_ids"])
    if not tokenizer.chat_template:
        raise mistake("--chat", "the model has no chat template")
    messages = [{"role": "user", "content": text}]
    return list(
        tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)[
            "input_ids"
        ]
    )


def _compiled(arguments: argparse.Namespace) -> tuple[Decoder, Any, list[int]]:
    """The decoder, its tokenizer and the prompt. A wrong argument does not wait for the compile."""
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    Mapper(options)
    if not hugging_face.names_a_model(arguments.model):
        raise mistake(
            arguments.model, "expected a name as owner/name, or a folder with config.json"
        )
    if arguments.device and arguments.exact:
        raise mistake("--exact", "it is computed on the CPU, so it does not go with --device")
    if arguments.device and not options["runtime"]:
        options["runtime"] = "metalium"
    listener = None if sys.stderr.isatty() else tell
    with showing(listener) as progress:
        model = hugging_face.load_causal(arguments.model, progress)
    with showing(lambda _: None) as progress:
        tokenizer = hugging_face.load_tokenizer(arguments.model, progress)
    prompt = _prompt(tokenizer, as_text("--prompt", arguments.prompt), arguments.chat)
    if not prompt:
        raise mistake("--prompt", "it has no tokens")
    needed = max(USUAL_CONTEXT, len(prompt) + arguments.max_new_tokens)
    context = (
        min(needed, longest_context(model)) if arguments.context is None else arguments.context
    )
    if len(prompt) > context > 0:
        message = f"it has {len(prompt)} tokens, and the context is {context}"
        remedy = f"shorten it; this model takes a --context of up to {longest_context(model)}"
        raise Refusal(Problem("prompt-too-long", "--prompt", message, remedy))
    decoder = compile_decoder(model, context=context, progress=listener, **options)
    if compiled := decoder._storage.compiled:
        # It was loaded above, so `compile_decoder` could not tell from where.
        _core.set_source(compiled, Source.of(arguments.model).core(), [])
    return decoder, tokenizer, prompt


def _generate(arguments: argparse.Namespace) -> None:
    decoder, tokenizer, prompt = _compiled(arguments)
    if arguments.output:
        decoder.save(arguments.output)
    runner: Generating = decoder
    if arguments.device:
        runner = decoder.to_device(arguments.device, python=arguments.device_python)
    stream = _Stream(tokenizer, prompt, quiet=arguments.json)
    choice = {name: getattr(arguments, name) for name in ("temperature", "top_k", "top_p", "seed")}
    ids = runner.generate(
        prompt, arguments.max_new_tokens, arguments.exact, on_tokens=stream.add, **choice
    )
    stream.end()
    seconds = decoder.seconds_to_first_token(len(prompt))
    rate, limit = decoder.tokens_per_second, decoder.dram_limit_tokens_per_second
    if arguments.json:
        answer = {
            "text": stream.text,
            "prompt_tokens": prompt,
            "tokens": ids[0, len(prompt) :].tolist(),
            "context": decoder.context,
            "seconds_to_first_token": seconds,
            "tokens_per_second": rate,
            "dram_limit_tokens_per_second": limit,
        }
        print(json.dumps(answer, indent=2))
        return
    print(
        f"\nmodelled on {decoder.plan.target.name}, at a context of {decoder.context}:\n"
        f"first token: {1e3 * seconds:.1f} ms, after a prompt of {len(prompt)} tokens\n"
        f"decoding:    {rate:.1f} tokens/s\n"
        f"DRAM limit:  {limit:.1f} tokens/s"
    )


def main(words: Sequence[str]) -> int:
    def run() -> int:
        with telling_warnings():
            _generate(_parser().parse_args(words))
        return 0

    return exit_code(run, words, "stopped")
