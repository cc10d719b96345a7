"""Compiles a small ONNX model, and judges it by onnxruntime."""

import numpy as np
from helpers import ARCHS, make_model, noise, onnxruntime_outputs, relative_error
from onnx import helper

import tilewright as tw


def contrib(op, inputs, outputs=("y",), **attributes):
    return helper.make_node(op, inputs, outputs, domain="com.microsoft", **attributes)


def random_window(op, kernel, rng):
    """A node on four channels with any strides, padding and dilations, and its constants."""
    attributes = {"kernel_shape": kernel, "strides": [rng.randint(1, k) for k in kernel]}
    if rng.random() < 0.3:
        attributes["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    else:
        attributes["pads"] = [rng.randrange(k) for k in kernel * 2]
        attributes["dilations"] = [rng.randint(1, 2) for _ in kernel]
    constants = {}
    if "Conv" in op:
        attributes["group"] = 2
        filters = (6, 2) if op == "Conv" else (4, 3)
        constants = {"w": noise(*filters, *kernel), "b": noise(6)}
    elif "pads" in attributes:
        attributes["ceil_mode"] = rng.randint(0, 1)
    if op == "ConvTranspose" and "pads" in attributes:
        attributes["output_padding"] = [rng.randrange(s) for s in attributes["strides"]]
    if op == "AveragePool":
        attributes["count_include_pad"] = rng.randint(0, 1)
    return helper.make_node(op, ["x", *constants], ["y"], **attributes), constants


def model_of(nodes, inputs, constants=None, **extra):
    """It returns every output of its last node."""
    outputs = extra.pop("outputs", [name for name in nodes[-1].output if name])
    model = make_model(nodes, inputs, constants, outputs, **extra)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def compiled(model, **options):
    return tw.compile(model, target=ARCHS[-1], microbatch=1, **options)


def assert_right(model, inputs, exact=1e-4, rounded=0.03, expected=None, **options):
    """Integers must be equal; floats are held to a relative error."""
    result = compiled(model, **options)
    assert not result.netlist.check()
    quantised = "unrounded-activations", "dequantised-weights"
    assert not [each for each in result.plan.warnings if each.rule not in quantised]
    expected = expected or onnxruntime_outputs(model, inputs)
    for is_exact, tolerance in ((True, exact), (False, rounded)):
        outputs = result.run(inputs, exact=is_exact, verify=False)
        for name, wanted in expected.items():
            assert outputs[name].dtype == wanted.dtype, name
            if wanted.dtype.kind == "f":
                error = relative_error(outputs[name].astype(float), wanted.astype(float))
                assert error < tolerance, (name, is_exact)
            else:
                np.testing.assert_array_equal(outputs[name], wanted, name, strict=True)
    return result
