"""The builder, `tw.ops` and `tw.jit`."""

import dataclasses

import numpy as np
import pytest
from helpers import noise, relative_error

import tilewright as tw
from tilewright import _core, ops

# Each is run on a Tensor, and on an array, where numpy or onnx's reference ops compute it.
EXPRESSIONS = {
    "operators": lambda x: (2 - x) * x / (1 + x**2) + -abs(x) + 2**x + 3 / (x * x + 1),
    "comparisons": lambda x: (x > 0) * x + (x <= 0.5) + ops.where(x != x[0], x, 2) + (x == x[1]),
    "products": lambda x: noise(4, 5) @ x @ noise(7) + ops.einsum("bij,bkj->bi", x, x)[:, :4],
    "indexing": lambda x: x[-1, ::-2, None, 1:5] + x[..., 0][:, None, :4],
    "layout": lambda x: x.transpose(2, 0, -2).reshape(7, -1).T + x.mT.reshape((15, 7)),
    "reductions": lambda x: x.sum(1) * x.mean() - x.max((0, 1)) + ops.min(x, 1, keepdims=True)[0],
    "functions": lambda x: ops.log(ops.exp(ops.sin(x)) + ops.sqrt(ops.abs(ops.cos(x)))),
    "activations": lambda x: ops.silu(x) + ops.gelu(x, True) * ops.tanh(ops.leaky_relu(x, 0.2)),
    "bounds": lambda x: ops.clip(x, high=0.5) + ops.maximum(x, x[0]) - ops.minimum(ops.relu(x), 1),
    "norms": lambda x: (
        ops.softmax(ops.layer_norm(x, noise(7), noise(7, seed=1)), 1) + ops.rms_norm(x)
    ),
    "convolution": lambda x: ops.conv2d(x[None], noise(6, 1, 3, 2), noise(6), (1, 2), 1, groups=3),
    "pooling": lambda x: ops.max_pool2d(x[None], 2) + ops.avg_pool2d(x[None], 3, 2),
    "joining": lambda x: ops.concat(
        [ops.pad(x, [(0, 0), (0, 0), (1, 2)], 3), ops.take(x, [4, 0, 1], 2)], -1
    ),
    "repeating": lambda x: ops.broadcast_to(ops.reshape(ops.transpose(x), (1, -1)), (2, 105)),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_traced_expression_means_what_it_does_on_arrays(name, tmp_path):
    x = noise(3, 5, 7)
    graph = tw.Builder()
    result = EXPRESSIONS[name](graph.input("x", x.shape))
    graph.output("y", result)
    graph.save(tmp_path / "graph.json")
    actual = _core.Graph.read(bytes(tmp_path / "graph.json")).simplified().evaluate({"x": x})["y"]
    assert result.shape == actual.shape
    assert relative_error(actual, EXPRESSIONS[name](x)) < 1e-5


def test_mistakes_are_raised_where_they_are_made():
    graph = tw.Builder()
    x = graph.input("x", (4, 5))
    for mistake, message in (
        (lambda: x @ x, r"MatMul of float32\[4, 5\], float32\[4, 5\]"),
        (lambda: x.reshape(3, 7), "Reshape"),
        (lambda: x + tw.Builder().input("x", (4, 5)), "another graph"),
        (lambda: graph.input("x", (1,)), "name of its own"),
        (lambda: graph.input("z", (0,)), "positive"),
        (lambda: 1 if x > 0 else 0, "tw.ops.where"),
        (lambda: tw.compile(graph), "no outputs"),
    ):
        with pytest.raises(tw.BadInput, match=message):
            mistake()
    with pytest.raises(tw.Refusal, match="exponent"):
        x**x


def test_jit_compiles_once_for_each_shape_and_fixed_argument(arch):
    traces = []

    @tw.jit(target=arch, microbatch=2)
    def block(x, w, scale=1.0):
        traces.append(x.shape)
        return ops.gelu(x @ w) * scale + x

    w = noise(48, 48) / 7
    for rows, scale in ((40, 1.0), (40, 1.0), (7, 1.0), (40, 2.0), (7, 1.0)):
        x = noise(rows, 48, seed=len(traces)).astype(np.float64)
        assert relative_error(block(x, w=w, scale=scale), ops.gelu(x @ w) * scale + x) < 0.02
    assert traces == [(40, 48), (7, 48), (40, 48)]
    assert block.model_for(tw.Spec((7, 48)), w) is block.models[1]
    assert block.__name__ == "block"


def test_jit_with_a_signature_is_eager_and_takes_no_other_shape():
    table = noise(50, 24)

    @tw.jit([tw.Spec((9,), np.int32), (9, 24)], microbatch=2)
    def lookup(ids, offset):
        return ops.take(table, ids) + offset

    assert len(lookup.models) == 1
    ids, offset = np.arange(9) * 5, noise(9, 24)
    assert relative_error(lookup(ids, offset), table[ids] + offset) < 0.01
    with pytest.raises(tw.BadInput, match="9, 24"):
        lookup(ids, noise(8, 24))


@pytest.mark.filterwarnings("error")
def test_jit_keeps_the_structure_of_results_and_nests():
    @tw.jit
    def many(x, unused):
        return tuple(x + index for index in range(1, 12))

    @tw.jit
    def named(x):
        return {"last": many(x, x)[-1], "first": -x}

    x = np.zeros((2, 3))
    assert [part[0, 0] for part in many(x, x)] == list(range(1, 12))
    assert [(name, part[0, 0]) for name, part in named(x).items()] == [("last", 11), ("first", 0)]
    assert len(many.models) == 1


def test_jit_takes_and_returns_nested_arrays():
    @dataclasses.dataclass(frozen=True)
    class Result:
        total: object
        parts: object

    @tw.jit(microbatch=1)
    def combine(pair, *rest, **named):
        total = pair[0] - pair[1]["b"] * pair[2] + rest[0] * named["self"]
        return Result(total, {1: [-total]})

    for seed, scale in ((0, 2.0), (4, 2.0), (0, 3.0)):
        a, b, c, d = (noise(4, 5, seed=seed + index) for index in range(4))
        result = combine((a, {"b": b}, scale), c, self=d)
        assert relative_error(result.total, a - b * scale + c * d) < 0.02
        np.testing.assert_array_equal(result.parts[1][0], -result.total)
    assert len(combine.models) == 2
    assert list(combine.models[0].inputs) == ["pair.0", "pair.1.b", "rest.0", "named.self"]


def test_inputs_and_outputs_may_have_any_name_that_the_compiler_uses():
    weights = noise(40, 40) / 6

    def build(inputs, outputs):
        graph = tw.Builder()
        a, b = (graph.input(name, (33, 40)) for name in inputs)
        results = compute(a, b)
        for name, result in zip(outputs, results, strict=True):
            graph.output(name, result)
        return tw.compile(graph, grid=(2, 2), microbatch=1)

    def compute(a, b):
        hidden = ops.softmax(a @ weights)
        return ops.layer_norm(hidden @ weights + a) - b, hidden + b

    netlist = build("ab", "yz").netlist
    names = sorted({*netlist.ops, *netlist.queues, "add_0", "HOST", "a/b"})
    assert len(names) > 12 and any(name.startswith("e2e_") for name in names)
    arrays = noise(33, 40), noise(33, 40, seed=1)
    for index in range(0, len(names), 2):
        first, second, third = (names[(index + step) % len(names)] for step in range(3))
        model = build([first, second], [third, first])
        assert model.netlist.check() == []
        outputs = model.run({first: arrays[0], second: arrays[1]}, exact=True)
        for name, expected in zip([third, first], compute(*arrays), strict=True):
            assert relative_error(outputs[name], expected) < 1e-4, (first, second, third)
