"""Puts modelled rates beside those that Tenstorrent published from silicon, at the same settings.

    python bench/published.py [--cache DIR]

The published figures are from the READMEs of tt-buda-benchmarks and tt-metal. None of them was used
in a fit.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from models import prepare

import tilewright as tw

NARROW = {"format": "Bfp8_b", "fidelity": "LoFi", "approximate": True}


class Row(NamedTuple):
    model: str
    target: str
    options: dict[str, Any]
    pybuda: int | None
    tt_metal: int | None


ROWS = [
    Row("bert_large", "n150", NARROW, 118, 270),
    Row("bert_large", "e150", NARROW, 99, 370),
    Row("resnet50", "n150", {**NARROW, "microbatch": 256}, 2891, 4700),
    Row("resnet50", "e150", {**NARROW, "microbatch": 256}, None, 5500),
    Row("resnet50", "e150", {}, 1410, None),
    Row("vit_base", "n150", NARROW, 540, 1370),
]


def bert_large() -> Any:
    """For question answering at sequence 384. Its weights, which no rate depends on, are random."""
    import torch
    import transformers

    config = transformers.BertConfig(
        hidden_size=1024, num_hidden_layers=24, num_attention_heads=16, intermediate_size=4096
    )
    ids = torch.zeros(1, 384, dtype=torch.int64)
    model = transformers.BertForQuestionAnswering(config).eval()
    return tw.export(model, {"input_ids": ids, "attention_mask": torch.ones_like(ids)})


def graph_of(name: str, cache: Path) -> Any:
    if name == "bert_large":
        return bert_large()
    if not (cache / f"{name}.out.npy").exists():
        prepare(name, cache)
    return tw.export(cache / f"{name}.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=Path("build/models"))
    cache = parser.parse_args().cache
    cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", tw.RuleWarning)

    print(
        "| Model | Card | Settings | Ours, modelled | PyBuda, on silicon | tt-metal, on silicon |"
    )
    print("|---|---|---|--:|--:|--:|")
    for name in dict.fromkeys(row.model for row in ROWS):
        graph = graph_of(name, cache)
        for row in (row for row in ROWS if row.model == name):
            rate = tw.compile(graph, target=row.target, **row.options).plan.samples_per_second
            settings = ", ".join(
                key if value is True else f"{key} {value}" for key, value in row.options.items()
            )
            rates = " | ".join(f"{each:,.0f}" if each else "" for each in (rate, *row[3:]))
            print(f"| {name} | {row.target} | {settings or 'the defaults'} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
