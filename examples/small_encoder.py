"""A small BERT-like encoder with seeded weights, spelled as older ONNX exporters spell one.

python examples/small_encoder.py MODEL.onnx INPUTS.npz
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

VOCABULARY = 500


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.rng = np.random.default_rng(0)

    def op(self, kind: str, *operands: Any, scope: str = "", **attributes: Any) -> str:
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        name = f"{scope}/{kind}" if scope else f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [f"{name}:0"], name, **attributes))
        return f"{name}:0"

    def constant(self, values: Any) -> str:
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def linear(self, x: str, rows: int, columns: int, scope: str) -> str:
        product = self.op("MatMul", x, self.rng.normal(0, rows**-0.5, (rows, columns)), scope=scope)
        return self.op("Add", self.rng.normal(0, 0.1, columns), product, scope=scope)

    def layer_norm(self, x: str, width: int) -> str:
        centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, 2.0), axes=[-1])
        normal = self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, 1e-12)))
        scaled = self.op("Mul", normal, self.rng.normal(1, 0.1, width))
        return self.op("Add", scaled, self.rng.normal(0, 0.1, width))

    def gelu(self, x: str) -> str:
        gate = self.op("Add", self.op("Erf", self.op("Div", x, 2**0.5)), 1.0)
        return self.op("Mul", self.op("Mul", x, gate), 0.5)

    def attention(self, x: str, mask: str, width: int, heads: int, scope: str) -> str:
        def split(name: str, order: list[int]) -> str:
            projected = self.linear(x, width, width, f"{scope}/{name}")
            return self.op(
                "Transpose", self.op("Reshape", projected, [0, 0, heads, -1]), perm=order
            )

        scores = self.op("MatMul", split("query", [0, 2, 1, 3]), split("key", [0, 2, 3, 1]))
        scores = self.op("Add", self.op("Div", scores, (width / heads) ** 0.5), mask)
        context = self.op(
            "MatMul", self.op("Softmax", scores, axis=-1), split("value", [0, 2, 1, 3])
        )
        merged = self.op("Reshape", self.op("Transpose", context, perm=[0, 2, 1, 3]), [0, 0, -1])
        return self.linear(merged, width, width, f"{scope}/output")


def model(layers: int = 2, width: int = 96, heads: int = 4) -> onnx.ModelProto:
    """Maps `input_ids` and `attention_mask`, [batch, sequence], to `last_hidden_state`."""
    g = _Graph()
    mask = g.op("Cast", g.op("Unsqueeze", "attention_mask", [1, 2]), to=TensorProto.FLOAT)
    mask = g.op("Mul", g.op("Sub", 1.0, mask), np.finfo(np.float32).min)
    length = g.op("Gather", g.op("Shape", "input_ids"), [1])
    positions = g.op("Slice", g.rng.normal(size=(512, width)), [0], length)
    words = g.op("Gather", g.rng.normal(size=(VOCABULARY, width)), "input_ids", scope="/words")
    x = g.layer_norm(g.op("Add", words, positions), width)
    for scope in (f"/layer.{index}" for index in range(layers)):
        x = g.layer_norm(g.op("Add", x, g.attention(x, mask, width, heads, scope)), width)
        hidden = g.gelu(g.linear(x, width, 4 * width, f"{scope}/up"))
        x = g.layer_norm(g.op("Add", x, g.linear(hidden, 4 * width, width, f"{scope}/down")), width)
    g.nodes[-1].output[0] = "last_hidden_state"

    tokens = ["batch", "sequence"]
    graph = helper.make_graph(
        g.nodes,
        "small_encoder",
        [helper.make_tensor_value_info(name, TensorProto.INT64, tokens) for name in inputs(1)],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [*tokens, width])],
        g.constants,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def inputs(sequence: int, seed: int = 0) -> dict[str, Any]:
    """One sample, whose last quarter is padding."""
    ids = np.random.default_rng(seed).integers(VOCABULARY, size=(1, sequence))
    mask = np.arange(sequence)[None] < sequence - sequence // 4
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}


if __name__ == "__main__":
    onnx.save(model(), sys.argv[1])
    np.savez(sys.argv[2], **inputs(40))
