"""Seeded ONNX graphs with masks, integers, unused inputs and sizes that fill no tile."""

import math

import numpy as np
from helpers import make_model
from onnx import TensorProto, helper

SIZES = [1, 2, 3, 5, 7, 12, 16, 20, 32, 33, 40, 50, 64, 77]
MASKS = [-np.inf, np.finfo(np.float32).min, -1e9]
MOST_ELEMENTS = 12_000


class RandomGraph:
    """A chain of steps. Each takes `self.x`, a float tensor of `self.shape`, to the next."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.inputs, self.constants, self.outputs = [], {}, {}, []
        self.steps = []
        self.shape = self.random_shape()
        self.x = self.feed(self.noise(self.shape))
        self.earlier = []
        if self.rng.random() < 0.2:
            self.feed(self.pick([self.noise((3, 5)), np.arange(7)]))
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        for _ in range(self.rng.integers(1, 7)):
            self.earlier.append((self.x, self.shape))
            step = self.pick(steps)
            step()
            self.steps.append(step.__name__.removeprefix("step_"))
        self.output(self.x)

    def model(self):
        return make_model(self.nodes, self.inputs, self.constants, self.outputs, opset=23)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def random_shape(self):
        while True:
            shape = tuple(self.pick(SIZES) for _ in range(self.rng.integers(1, 5)))
            if 8 <= math.prod(shape) <= MOST_ELEMENTS:
                return shape

    def noise(self, shape, scale=1.0):
        return np.asarray(scale * self.rng.normal(size=shape), np.float32)

    def axis(self):
        return int(self.rng.integers(len(self.shape)))

    def narrower(self):
        """A shape that broadcasts to `self.shape`."""
        return tuple(size if self.rng.random() < 0.6 else 1 for size in self.shape)

    def resize(self, axis, size):
        self.shape = (*self.shape[:axis], size, *self.shape[axis + 1 :])

    def feed(self, array):
        name = f"in{len(self.inputs)}"
        self.inputs[name] = np.asarray(array)
        return name

    def output(self, value):
        self.outputs.append(self.op("Identity", value))

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"c{len(self.constants)}"
        self.constants[name] = np.float32(operand) if isinstance(operand, float) else operand
        return name

    def op(self, kind, *operands, **attributes):
        name = f"{kind}{len(self.nodes)}"
        inputs = [self.name_of(operand) for operand in operands]
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def as_float(self, value):
        return self.op("Cast", value, to=TensorProto.FLOAT)

    def visible(self, shape, axis=None):
        """Truth values. Along `axis`, every line has one that is true."""
        keep = self.rng.random(shape) < 0.7
        if axis is not None:
            np.moveaxis(keep, axis, 0)[0] = True
        return keep

    def condition(self, keep):
        """`keep` as a constant, a boolean input, a tokenizer's mask or a test for a pad token."""
        form = self.rng.integers(4)
        if form < 2:
            return self.feed(keep) if form else self.name_of(keep)
        if form == 2:
            return self.op("Cast", self.feed(keep.astype(np.int64)), to=TensorProto.BOOL)
        pad = self.pick([1, 50256, 2**24 + 1])
        ids = self.feed(pad + keep * self.rng.integers(1, 40, keep.shape))
        return self.op("Not", self.op("Equal", ids, pad))

    def masked(self, x, keep, value):
        form = self.rng.integers(3)
        if form == 0:
            return self.op("Where", self.condition(keep), x, float(value))
        if form == 1 or np.isinf(value):
            return self.op("Add", x, self.feed(np.where(keep, 0, value).astype(np.float32)))
        hidden = self.op("Sub", 1.0, self.as_float(self.feed(keep.astype(np.int64))))
        return self.op("Add", x, self.op("Mul", hidden, float(value)))

    def step_activation(self):
        kinds = "Relu Tanh Sigmoid Gelu Erf Abs Neg Softplus Elu LeakyRelu HardSwish Mish Softsign"
        self.x = self.op(self.pick(kinds.split()), self.x)

    def step_power(self):
        exponent = self.pick([0.1, 0.5, 1.5, 2.0, 3.0])
        self.x = self.op("Pow", self.op("Relu", self.op("Tanh", self.x)), exponent)

    def step_arithmetic(self):
        alike = [name for name, shape in self.earlier if shape == self.shape and name != self.x]
        values = self.noise(self.narrower())
        other = self.pick(alike) if alike else self.pick([self.feed, self.name_of])(values)
        self.x = self.op(self.pick(["Add", "Sub", "Mul", "Max", "Min"]), self.x, other)

    def step_linear(self):
        inner, width = self.shape[-1], min(self.pick(SIZES), 4 * self.shape[-1])
        product = self.op("MatMul", self.x, self.noise((inner, width), inner**-0.5))
        self.x = self.op("Add", product, self.noise(width))
        self.resize(len(self.shape) - 1, width)

    def step_softmax(self):
        axis = self.axis()
        value = self.pick(MASKS)
        if self.rng.random() < 0.7:
            # Under a finite mask, a row may be wholly hidden.
            keep = self.visible(self.narrower(), axis if np.isinf(value) else None)
            self.x = self.masked(self.x, keep, value)
        self.x = self.op("Mul", self.op("Softmax", self.x, axis=axis), float(self.shape[axis]))

    def step_attention(self):
        if len(self.shape) < 2 or math.prod(self.shape[:-1]) * self.shape[-2] > MOST_ELEMENTS:
            return
        *batch, length, width = self.shape
        q, k = (self.op("MatMul", self.x, self.noise((width, 24), width**-0.5)) for _ in "qk")
        order = [*range(len(batch)), len(batch) + 1, len(batch)]
        scores = self.op("Mul", self.op("MatMul", q, self.op("Transpose", k, perm=order)), 0.1)
        keep = self.pick([np.tri(length, dtype=bool), self.visible((1, length), 1), None])
        if keep is not None:
            scores = self.masked(scores, keep, self.pick([*MASKS, -1e4]))
        self.x = self.op("MatMul", self.op("Softmax", scores), self.x)

    def step_norm(self):
        axis = self.axis()
        kind = self.pick(["LayerNormalization", "RMSNormalization", "LpNormalization"])
        if kind == "LpNormalization":
            self.x = self.op(kind, self.x, axis=axis)
        elif math.prod(self.shape[axis:]) > 4:
            self.x = self.op(kind, self.x, 1 + self.noise(self.shape[axis:], 0.2), axis=axis)

    def step_reduce(self):
        axes = sorted({self.axis(), self.axis()})
        kind = self.pick(["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2"])
        reduced = self.op(kind, self.x, axes)
        if self.rng.random() < 0.5 or len(axes) == len(self.shape):
            self.x = self.op("Add", self.x, reduced)
            return
        self.x = reduced
        for axis in axes:
            self.resize(axis, 1)

    def step_masked_pool(self):
        axis = self.axis()
        keep = self.visible(self.shape, axis)
        if self.rng.random() < 0.5:
            self.x = self.op("ReduceMax", self.masked(self.x, keep, self.pick(MASKS)), [axis])
        else:
            weights = self.as_float(self.condition(keep))
            total = self.op("ReduceSum", self.op("Mul", self.x, weights), [axis])
            self.x = self.op("Div", total, self.op("ReduceSum", weights, [axis]))
        self.resize(axis, 1)

    def step_branch(self):
        """A function that fails where it is not wanted."""
        x = self.op("Relu", self.x) if self.rng.random() < 0.3 else self.x
        positive = self.op("Greater", x, 0.0)
        form = self.rng.integers(5)
        if form == 0:
            self.x = self.op("Where", positive, self.op("Sqrt", x), 0.0)
        elif form == 1:
            entropy = self.op("Mul", x, self.op("Log", x))
            self.x = self.op("Where", positive, entropy, x)
        elif form == 2:
            ratio = self.op("Div", self.op("Tanh", x), x)
            self.x = self.op("Where", self.op("Equal", x, 0.0), 1.0, ratio)
        elif form == 3:
            # Bounded below, since the chip has no subnormal numbers to compare with zero.
            growth = self.op("Exp", self.op("Max", self.op("Mul", x, 100.0), -85.0))
            self.x = self.op("Where", positive, self.op("Add", x, 1.0), growth)
        else:
            flat = self.op("Reshape", self.op("Pow", x, 0.75), [-1])
            chosen = self.op("Where", self.op("Reshape", positive, [-1]), flat, 0.0)
            self.x = self.op("Reshape", chosen, self.shape)

    def step_transpose(self):
        order = self.rng.permutation(len(self.shape)).tolist()
        self.x = self.op("Transpose", self.x, perm=order)
        self.shape = tuple(self.shape[axis] for axis in order)

    def step_reshape(self):
        size = math.prod(self.shape)
        last = self.pick([n for n in range(1, 130) if size % n == 0])
        self.shape = (size // last, last)
        self.x = self.op("Reshape", self.x, self.shape)

    def step_slice(self):
        axis = self.axis()
        start, step = int(self.rng.integers(self.shape[axis])) // 2, self.pick([1, 1, 2])
        self.x = self.op("Slice", self.x, [start], [self.shape[axis]], [axis], [step])
        self.resize(axis, len(range(start, self.shape[axis], step)))

    def step_concat(self):
        if 2 * math.prod(self.shape) <= MOST_ELEMENTS:
            axis = self.axis()
            self.x = self.op("Concat", self.x, self.op("Sigmoid", self.x), axis=axis)
            self.resize(axis, 2 * self.shape[axis])

    def step_window(self):
        if len(self.shape) != 4 or self.shape[0] > 3:
            return self.step_linear()
        window = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
        kind, channels = self.pick(["Conv", "Conv", "MaxPool", "AveragePool"]), self.shape[1]
        weights = [self.noise((channels, channels, 3, 3), channels**-0.5 / 3)] * (kind == "Conv")
        self.x = self.op(kind, self.x, *weights, **window)

    def step_running_sum(self):
        flags = {"exclusive": self.pick([0, 1]), "reverse": self.pick([0, 1])}
        flat = self.op("Reshape", self.op("Abs", self.x), [-1])
        sums = self.op("Div", self.op("CumSum", flat, 0, **flags), float(math.prod(self.shape)))
        self.x = self.op("Add", self.x, self.op("Reshape", sums, self.shape))

    def step_rotate(self):
        """Angles from positions, as in a rotary embedding."""
        first = self.pick([0, 300, 4000, 100_000])
        positions = self.feed(first + self.rng.integers(0, 200, (*self.narrower()[:-1], 1)))
        rates = np.float32(1e4 ** -np.linspace(0, 1, self.shape[-1]))
        angles = self.op(self.pick(["Mul", "MatMul"]), self.as_float(positions), rates[None, :])
        if len(self.shape) == 1:
            angles = self.op("Reshape", angles, [-1])
        self.x = self.op("Mul", self.x, self.op(self.pick(["Sin", "Cos"]), angles))

    def step_look_up(self):
        """Rows at positions that are counted over a mask."""
        count = math.prod(self.shape[:-1])
        if count > 1000:
            return
        mask = self.feed(self.visible(count).astype(np.int64))
        positions = self.op("Add", self.op("Mul", self.op("CumSum", mask, 0), mask), 300)
        rows = self.op("Gather", self.noise((count + 301, self.shape[-1])), positions)
        self.x = self.op("Add", self.x, self.op("Reshape", rows, self.shape))

    def step_integers(self):
        """Integer arithmetic, returned as it is and also added to the activations."""
        base = self.pick([0, 1000, 50_000, 2**24, 2**40])
        ids = self.feed(base + self.rng.integers(-5, 300, self.narrower()))
        kind = self.pick(["Add", "Sub", "Mul", "Div", "Mod", "Max", "Less", "Equal"])
        near = kind in ("Max", "Less", "Equal")
        self.output(self.op(kind, ids, base + 7 if near else self.pick([3, 7, -11])))
        offset = self.op("Mul", self.as_float(self.op("Sub", ids, base + 1)), 0.01)
        self.x = self.op("Add", self.x, offset)

    def step_count(self):
        """Truth values that depend on activations, and their count."""
        above = self.op("Greater", self.x, self.pick([0.0, 0.3]))
        counts = self.op("ReduceSum", self.op("Cast", above, to=TensorProto.INT64), [self.axis()])
        self.output(self.pick([above, counts]))
