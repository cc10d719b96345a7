"""Every parameter of the public API, given values of many types, works or raises a `tw.Error`."""

import inspect

import numpy as np
import pytest
from helpers import make_model, noise
from onnx.helper import make_node

import tilewright as tw

# No parameter takes any of these.
NEVER = [object(), 1j, [object()], {object(): object()}, np.array("x"), "\ud800"]
SOMETIMES = [None, True, 3, 2.5, 1 << 70, "x", "x\0", b"x", (), [1, 2], [[1], [1, 2]], {"x": 1}]
SOMETIMES += [{1}, np.ones(2), np.int8(1), np.ones((2, 2), int), len, int]
X = noise(1, 2, 4, 4)


def assert_guarded(function, valid, names):
    function(**valid)
    for name in names:
        for value in NEVER:
            with pytest.raises(tw.BadInput):
                function(**{**valid, name: value})
                pytest.fail(f"{name}={value!r} was accepted")
        for value in SOMETIMES:
            try:
                function(**{**valid, name: value})
            except tw.Error as error:
                assert str(error), (name, value)


def relu_model():
    return make_model([make_node("Relu", ["x"], ["y"])], {"x": X})


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return tw.compile(relu_model(), microbatch=1)


def test_compile_and_its_options():
    names = ["model", "example_inputs", "shapes", *tw.CompileOptions.__annotations__]
    names.remove("progress")
    assert_guarded(tw.compile, {"model": relu_model(), "microbatch": 1, "grid": "1x1"}, names)
    for options in ({"progress": True}, {"shapes": {"x": object()}}, {"target": 0}):
        with pytest.raises(tw.BadInput):
            tw.compile(relu_model(), **options)


def test_models_and_netlists(model):
    netlist, inputs = model.netlist, {"inputs": {"x": X}}
    for function, valid in (
        (tw.load, {"folder": netlist.path}),
        (tw.Netlist.load, {"path": netlist.path}),
        (netlist.check, {}),
        (netlist.simulate, {}),
        (netlist.run, inputs),
        (netlist.run_random, {"seed": 1}),
        (netlist.diff, {"other": netlist}),
        (netlist.report, {"path": "report.html"}),
        (model.run, inputs),
        (model.errors, inputs),
        (model.queues, inputs),
        (model.explain, {"op": "y"}),
        (model.save, {"folder": "out"}),
        (lambda x, exact=False: model(x, exact=exact), {"x": X}),
    ):
        names = [name for name in inspect.signature(function).parameters if name != "options"]
        assert_guarded(function, valid, names)


OPS = [name for name, f in vars(tw.ops).items() if inspect.isfunction(f) and name[0] != "_"]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(
    "name", [n for n in OPS if getattr(tw.ops, n).__module__ == tw.ops.__name__]
)
def test_ops(name, traced):
    x = tw.Builder().input("x", X.shape) if traced else X
    examples = {"x": x, "a": x, "b": x, "condition": x, "pieces": [x, x], "shape": X.shape}
    examples |= {"weights": noise(2, 2, 1, 1), "kernel": 2, "amounts": [(0, 1)] * 4, "indices": [0]}
    function = getattr(tw.ops, name)
    if name == "einsum":
        function = lambda x, equation="abcd->ab": tw.ops.einsum(equation, x)  # noqa: E731
    names = inspect.signature(function).parameters
    assert_guarded(function, {key: examples[key] for key in names if key in examples}, names)


def test_the_builder():
    def build(name="x", shape=(2, 2), dtype="f", values=1.0, label="", op="add", result="y"):
        graph = tw.Builder()
        total = graph.input(name, shape, dtype) + graph.constant(values, label)
        graph.output(result, total.named(op))

    assert_guarded(build, {}, inspect.signature(build).parameters)
    x = tw.Builder().input("x", X.shape)
    for function in (x.__getitem__, x.__matmul__, x.reshape, x.transpose, x.sum, x.__lt__):
        for value in NEVER:
            with pytest.raises(tw.BadInput):
                function(value)
    assert len(list(x[0])) == 2


def test_jit():
    for call in (
        lambda: tw.jit(3)(abs),
        lambda: tw.jit("n150")(abs),
        lambda: tw.jit((2, 2), (2, 2)),
        lambda: tw.jit()(3),
        lambda: tw.jit([tw.Spec(None)])(lambda x: x),
        lambda: tw.jit([tw.Spec((2,), "real")])(lambda x: x),
        lambda: tw.jit(lambda x: x)(X, X),
        lambda: tw.jit(lambda x: x, target=3)(X),
    ):
        with pytest.raises(tw.BadInput):
            call()
