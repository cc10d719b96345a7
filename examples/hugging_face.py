"""From a PyTorch model on Hugging Face to a report: find the bottleneck, pin an op, see the effect.

python examples/hugging_face.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import tilewright as tw

NAME = "sentence-transformers/all-MiniLM-L6-v2"
folder = Path(sys.argv[1] if len(sys.argv) > 1 else "build/hugging_face")

module = AutoModel.from_pretrained(NAME)
tokens = AutoTokenizer.from_pretrained(NAME)(
    "Tiles flow from core to core.", padding="max_length", max_length=64, return_tensors="pt"
)

model = tw.compile(module, tokens, target="n150")
model.save(folder / "default")
print(model.plan)

with torch.no_grad():
    expected = module(**tokens).last_hidden_state.numpy()
states = model(**tokens)["last_hidden_state"]
cosine = np.vdot(states, expected) / (np.linalg.norm(states) * np.linalg.norm(expected))
print(f"Cosine similarity to PyTorch: {cosine:.5f}\n")
assert cosine > 0.995

print(model.explain("/encoder/layer.0/intermediate/dense/MatMul"))

# The feed-forward matmuls do most of the work, so give them narrower weights and fewer passes.
cheap = {"weight_format": "Bfp8_b", "fidelity": "HiFi2"}
overrides = {"ops": {"*/intermediate/dense/MatMul": cheap, "*/layer.?/output/dense/MatMul": cheap}}
pinned = tw.compile(module, tokens, target="n150", overrides=overrides)
pinned.save(folder / "pinned")
speedup = pinned.plan.samples_per_second / model.plan.samples_per_second
print(f"\nWith {cheap} on them, it is modelled {speedup:.2f} times as fast. The largest errors:")
for error in pinned.errors(tokens)[:3]:
    print(f"  {error.own:.2%}  {error.op}")

model.netlist.report(folder / "comparison.html", beside=pinned.netlist)
print(f"Open {folder / 'comparison.html'}")
