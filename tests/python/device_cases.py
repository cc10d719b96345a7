"""Small programs that together use every kernel and every kind of edge."""

import numpy as np
from helpers import noise

import tilewright as tw
from tilewright import ops


def pinned(**pins):
    return {"overrides": {"ops": pins}}


def matmul(x):
    """Both multicasts, partial sums, a bias and a GELU."""
    product = (x((64, 64)) @ (noise(64, 64) / 8)).named("product")
    return ops.gelu(product + noise(64)), {"grid": (2, 2)}


def multicast(x):
    product = (x((64, 64)) @ x((64, 64)).T).named("product")
    return product, {"grid": (2, 2), **pinned(product={"grid": [2, 2], "u_kt": 1})}


def softmax(x):
    """A reduce, narrow steps and tile broadcasts, over several epochs."""
    return ops.softmax(x((32, 40))), {"grid": (1, 2)}


def long_sum(x):
    """In a dest of 32 bits."""
    return x((32, 128)) @ (noise(128, 32) / 11), {"grid": (1, 1)}


def functions(x):
    a = x((32, 32))
    size = abs(a) + 0.5
    terms = [ops.log(size), ops.sqrt(size), ops.sigmoid(a), ops.tanh(a), ops.sin(a), ops.cos(a)]
    return ops.maximum(sum(terms[1:], terms[0]), ops.leaky_relu(a * a - 2)), {"grid": (1, 2)}


def convolution(x):
    """A sparse matmul: the host would make the windows of an input itself."""
    return ops.relu(ops.conv2d(abs(x((1, 8, 8, 32))), noise(8, 8, 2, 1) / 4)), {"grid": (1, 2)}


def depthwise(x):
    return ops.conv2d(x((1, 64, 4, 4)), noise(64, 1, 2, 1), groups=64), {"grid": (1, 2)}


def pooling(x):
    """A reduce over slices."""
    return ops.max_pool2d(x((1, 8, 4, 4)), (2, 1)), {"grid": (1, 2)}


def splice(x):
    a = x((32, 64))
    return ops.concat([a[:, 32:], ops.exp(a).T[:32]], axis=1), {"grid": (1, 3)}


def embedding(x):
    return ops.take(noise(50, 64), x((1, 20), below=50)), {"grid": (1, 2)}


def fork_join(x):
    """Over several epochs."""
    a = ops.exp(x((32, 32)) / 4)
    b = (a @ (noise(32, 32) / 6)) @ (noise(32, 32, seed=1) / 6) + a
    return b @ (noise(32, 32, seed=2) / 6) + b, {"grid": (1, 4)}


def buffers(x):
    """A NOP on one path of a fork, and a DRAM queue inside the epoch on another."""
    a = (x((32, 32)) @ (noise(32, 32) / 6)).named("a")
    b = (a @ (noise(32, 32, seed=1) / 6)).named("b")
    edges = [{"from": "a", "to": "b", "kind": "nop"}, {"from": "a", "to": "c", "kind": "queue"}]
    return (b @ a).named("c"), {"grid": (1, 4), "overrides": {"buffers": edges}}


CASES = [
    buffers,
    matmul,
    multicast,
    softmax,
    long_sum,
    functions,
    convolution,
    depthwise,
    pooling,
    splice,
    embedding,
    fork_join,
]


def compiled(case, target, samples=2, **options):
    """The case's model, and inputs for it."""
    graph, inputs = tw.Builder(), {}

    def new_input(shape, below=None):
        name = f"x{len(inputs)}"
        if below:
            inputs[name] = np.random.default_rng(0).integers(below, size=(samples, *shape))
            return graph.input(name, shape, "int64")
        inputs[name] = noise(samples, *shape, seed=len(inputs) + 7)
        return graph.input(name, shape)

    result, own = case(new_input)
    graph.output("y", result)
    return tw.compile(graph, target=target, **{"runtime": "metalium"} | own | options), inputs
