"""`run` against Tenstorrent's simulator, bit for bit."""

import itertools

import numpy as np
import pytest
from device_cases import CASES, compiled
from helpers import ARCHS, noise

import tilewright as tw
from tilewright import ops

pytestmark = pytest.mark.skipif("wormhole_b0" not in ARCHS, reason="Metalium has no Grayskull")

FORMATS = ["Float16_b", "Bfp8_b", "Bfp4_b", "Float32"]
FIDELITIES = ["LoFi", "HiFi2", "HiFi3", "HiFi4"]


def assert_same_bits(model, inputs, ttsim, python):
    found = model.to_device(ttsim, python=python).run(inputs, verify=False)
    wanted = model.run(inputs, verify=False)
    assert all(np.count_nonzero(array) for array in found.values())
    differing = {
        name: int(np.sum(found[name].view(np.uint32) != wanted[name].view(np.uint32)))
        for name in wanted
    }
    assert {name: count for name, count in differing.items() if count} == {}


def spread(*shape, seed):
    """Signed, over several powers of two, and a tenth of them zero."""
    rng = np.random.default_rng(seed)
    sizes = 2.0 ** rng.integers(-6, 4, shape) * (rng.random(shape) > 0.1)
    return np.float32(rng.standard_normal(shape) * sizes)


@pytest.mark.parametrize("format", FORMATS)
def test_products_sums_and_packing(format, board, python, ttsim):
    graph, pins = tw.Builder(), {}
    shapes = {"a": (32, 128), "b": (32, 128), "w": (128, 32)}
    a, b, w = (graph.input(name, shape) for name, shape in shapes.items())

    def add(name, result, **settings):
        # An output has no block format, so a copy follows the op that packs one.
        graph.output(f"{name}.out", ops.leaky_relu(result.named(name), 0.5))
        pins[name] = {"grid": [1, 1], **settings}

    for accumulator in ["Float16_b", "Float32"]:
        for fidelity in FIDELITIES:
            own = {"fidelity": fidelity, "accumulator": accumulator}
            add(f"matmul.{fidelity}.{accumulator}", a @ w, u_kt=2, **own)
            add(f"multiply.{fidelity}.{accumulator}", a * b, **own)
            # Equal ops would be merged.
            a, b = graph.input(f"a{len(pins)}", a.shape), graph.input(f"b{len(pins)}", b.shape)
        add(f"add.{accumulator}", a + b, accumulator=accumulator)
        add(f"subtract.{accumulator}", a - b, accumulator=accumulator)
    model = tw.compile(
        graph, target=board, runtime="metalium", format=format, overrides={"ops": pins}
    )
    assert {op.fidelity for op in model.netlist.ops.values()} == set(FIDELITIES)
    inputs = {
        name: spread(2, *spec.shape, seed=seed)
        for seed, (name, spec) in enumerate(model.inputs.items())
    }
    assert_same_bits(model, inputs, ttsim, python)


@pytest.mark.filterwarnings("ignore::tilewright.RuleWarning")
@pytest.mark.parametrize("accumulator", ["Float16_b", "Float32"])
def test_the_ends_of_the_range(accumulator, board, python, ttsim):
    """Products that overflow or vanish, and infinity as a number."""
    graph = tw.Builder()
    a, b = graph.input("a", (128, 128)), graph.input("b", (128, 128))
    for name, result in {"matmul": a @ b, "multiply": a * b, "add": a + b}.items():
        graph.output(name, result)
    overrides = {"ops": {"*": {"accumulator": accumulator}}}
    model = tw.compile(graph, target=board, runtime="metalium", overrides=overrides)
    scales = itertools.product([-124, -64, 0, 60, 122], repeat=2)
    pairs = [(noise(128, 128) * 2.0**i, noise(128, 128, seed=1) * 2.0**j) for i, j in scales]
    inputs = dict(zip("ab", np.float32(pairs).swapaxes(0, 1).copy(), strict=True))
    inputs["a"][:, ::9, ::50] = np.inf
    inputs["b"][:, ::50] = 0
    assert_same_bits(model, inputs, ttsim, python)


@pytest.mark.filterwarnings("ignore::tilewright.RuleWarning")
def test_each_function_on_every_bfloat16_of_moderate_size(board, python, ttsim):
    sizes = np.arange((127 - 24) << 7, (127 + 8) << 7, dtype=np.uint32) << 16
    sizes[0] = 0
    x = np.concatenate([sizes.view(np.float32), -sizes[::-1].view(np.float32) - 0]).reshape(-1, 64)
    x = np.where(x == 0, np.float32(0), x)
    names = "exp log sqrt reciprocal sigmoid tanh sin cos gelu".split()
    graph = tw.Builder()
    for name in names:
        graph.output(f"{name}.out", getattr(ops, name)(graph.input(name, x.shape)))
    model = tw.compile(graph, target=board, runtime="metalium")
    inputs = {name: abs(x) if name in ("log", "sqrt") else x for name in names}
    found = model.to_device(ttsim, python=python).run(inputs, verify=False)
    for name, wanted in model.run(inputs, verify=False).items():
        steps = np.abs((found[name].view(np.int32) >> 16) - (wanted.view(np.int32) >> 16))
        # Two of sigmoid's results round the other way.
        assert steps.max() <= 1 and steps.sum() <= (2 if name == "sigmoid.out" else 0), name


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_each_kernel(case, board, python, ttsim):
    assert_same_bits(*compiled(case, board), ttsim, python)
