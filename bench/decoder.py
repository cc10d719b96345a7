"""Compiles language models as decoders, and measures them.

    python bench/decoder.py rate MODEL [--batch N] [--context N] [--weight-format F] [--target T]
    python bench/decoder.py tokens MODEL
    python bench/decoder.py divergence MODEL [--weight-format F]

MODEL is smollm2, gpt2, or llama-1b, which has Llama 3.2 1B's shape and seeded weights.

`rate` prints the modelled rates, with the CPU time and peak memory of the whole process. `tokens`
compares 64 greedy tokens under `exact` with those of transformers, from a short and a long prompt,
and exits with 1 if they differ. `divergence` gives the mean KL divergence from transformers under
teacher forcing, rounded, for stretches of positions.
"""

from __future__ import annotations

import argparse
import pydoc_data.topics
import resource
import sys
import time
from typing import Any

import torch
import transformers

import tilewright as tw

PRETRAINED = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct", "gpt2": "openai-community/gpt2"}
LLAMA_1B = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "tie_word_embeddings": True,
}
STRETCH = 8


def load(name: str, dtype: str) -> Any:
    if name in PRETRAINED:
        return transformers.AutoModelForCausalLM.from_pretrained(PRETRAINED[name], dtype=dtype)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**LLAMA_1B)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)


def prose(name: str, rows: int, length: int) -> Any:
    """Passages of Python's own manual."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(PRETRAINED[name])
    topics = [pydoc_data.topics.topics[key] for key in ("execmodel", "specialnames")]
    words = " ".join(topics).split()[2:]
    texts = [" ".join(words[row * length :][:length]) for row in range(rows)]
    return tokenizer(texts, truncation=True, max_length=length, return_tensors="pt").input_ids


def rate(decoder: tw.Decoder, compile_seconds: float) -> None:
    step = decoder.plan.programs.decode
    print(decoder)
    print(f"{decoder.tokens_per_second / decoder.batch:.1f} tokens/s a user; {step.to_dict()}")
    wait = decoder.seconds_to_first_token(min(128, decoder.context))
    print(f"first token after 128: {1e3 * wait:.1f} ms")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"compiled in {compile_seconds:.0f} CPU s, of {time.process_time():.0f}; {peak:.1f} GB")


def same_tokens(decoder: tw.Decoder, model: Any, name: str) -> bool:
    same = True
    for length in (12, 400):
        ids = prose(name, 1, length)
        options = {"attention_mask": torch.ones_like(ids), "eos_token_id": [], "pad_token_id": 0}
        found = decoder.generate(ids, 64, exact=True, **options)
        expected = model.generate(
            ids, max_new_tokens=64, do_sample=False, **options | {"eos_token_id": None}
        )
        agree = int((found == expected)[0, length:].cumprod(0).sum())
        print(f"after {length} tokens: {agree} of 64 agree", flush=True)
        same = same and agree == 64
    return same


def divergence(decoder: tw.Decoder, model: Any, name: str) -> None:
    ids = prose(name, decoder.batch, decoder.context)
    for end in (end for end in (8, 40, 136, 264, decoder.context) if end <= decoder.context):
        start = end - STRETCH + 1
        found = decoder.log_probabilities(ids[:, :end], start=start)
        expected = model(ids[:, :end], logits_to_keep=STRETCH).logits.log_softmax(-1)
        each = (expected.exp() * (expected - found)).sum(-1)
        print(
            f"after {start} to {end} tokens: mean {each.mean():.4f}, most {each.max():.4f}",
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["rate", "tokens", "divergence"])
    parser.add_argument("model", choices=[*PRETRAINED, "llama-1b"])
    parser.add_argument("--target", default="n150")
    parser.add_argument("--batch", type=int)
    parser.add_argument("--context", type=int, default=512)
    parser.add_argument("--weight-format")
    parser.add_argument("--dtype", default="float32", help="of the model in PyTorch")
    arguments = parser.parse_args()
    if arguments.what != "rate" and arguments.model not in PRETRAINED:
        parser.error("only a pretrained model has text to be judged on")
    torch.set_grad_enabled(False)
    model = load(arguments.model, arguments.dtype)
    started = time.process_time()
    decoder = tw.compile_decoder(
        model,
        target=arguments.target,
        batch=arguments.batch or (4 if arguments.what == "divergence" else 1),
        context=arguments.context,
        weight_format=arguments.weight_format,
    )
    rate(decoder, time.process_time() - started)
    if arguments.what == "tokens":
        return 0 if same_tokens(decoder, model, arguments.model) else 1
    if arguments.what == "divergence":
        divergence(decoder, model, arguments.model)
    return 0


if __name__ == "__main__":
    sys.exit(main())
