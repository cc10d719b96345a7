"""PyTorch modules: their names, their nested arguments and results, and their state."""

import collections
import copy
import dataclasses
import inspect
import pickle
import threading

import pytest
import torch
import transformers
from helpers import relative_error
from torch import nn

import tilewright as tw


def compiled(module, example):
    return tw.compile(module, example, microbatch=1)


def assert_gives(outputs, expected):
    assert list(outputs) == list(expected)
    for name, tensor in expected.items():
        assert relative_error(outputs[name], tensor.detach().numpy()) < 1e-4, name


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_pytorch_module_keeps_its_names_and_its_mode():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = nn.Sequential(
                nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Dropout(), nn.ReLU()
            )
            self.head = nn.Linear(8, 10)

        def forward(self, image, shift, gain=1.0):
            features = self.stem(image).mean((2, 3))
            return {"logits": self.head(features) * gain + shift, "features": features}

    net, image, shift = Net(), torch.randn(2, 3, 9, 9), torch.randn(10)
    model = tw.compile(net, (image, shift, 2.0), microbatch=1)
    assert net.training
    assert list(model.inputs) == ["image", "shift"]
    outputs = model(image, shift, exact=True)
    for name, expected in net.eval()(image, shift, 2.0).items():
        assert relative_error(outputs[name], expected.detach().numpy()) < 1e-4
    assert "stem" in repr(model.explain("/stem.0/Conv"))

    with pytest.raises(tw.BadInput, match="needs example inputs"):
        tw.compile(net)
    with pytest.raises(tw.BadInput, match="does not run on the example inputs"):
        tw.compile(net, (shift, shift))


def test_arguments_and_keys_may_be_named_like_ops():
    class Net(nn.Module):
        def forward(self, x, mean, add, tensors_0):
            centred = x - x.mean(-1, keepdim=True)
            total = torch.relu(centred + mean) * add + tensors_0
            return {"sub": total, "relu": centred, "mul": total, "x": x, "x_out": -x}

    net, (example, other) = Net(), torch.randn(2, 4, 3, 5)
    model = compiled(net, tuple(example))
    assert list(model.inputs) == ["x", "mean", "add", "tensors_0"]
    names = ["sub", "relu", "mul", "x_out_out", "x_out"]
    assert_gives(model(*other, exact=True), dict(zip(names, net(*other).values(), strict=True)))


def test_two_results_of_one_name_or_none_at_all_are_refused():
    class Net(nn.Module):
        def forward(self, x, clash):
            return {"a": {"b": x + 1}, "a_b": x + 2} if clash else None

    with pytest.raises(tw.BadInput, match="a_b\n  two outputs"):
        compiled(Net(), (torch.ones(3), True))
    with pytest.raises(tw.BadInput, match="holds no tensor"):
        compiled(Net(), (torch.ones(3), False))


Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True, slots=True)
class Extra:
    bias: torch.Tensor
    gain: float


@dataclasses.dataclass
class Result:
    total: torch.Tensor
    parts: list
    note: str = "no tensor"


class Nested(nn.Module):
    def forward(self, batch, mask, pairs, extra):
        assert mask is None
        total = batch["a"] - 2 * batch["b"] + pairs[0].first * pairs[0].second + extra.bias
        pairs.append(total)
        return Result(total * extra.gain, [-total])


def nested_arguments(gain=2.0):
    a, b, c, d, e = torch.randn(5, 3, 4)
    return {"a": a, "b": b}, None, [Pair(c, d)], Extra(e, gain)


def test_nested_tensors_are_inputs_and_a_dataclass_is_a_result(tmp_path):
    example = nested_arguments()
    # One tensor in two places is still two inputs.
    example[0]["b"] = example[0]["a"]
    model = compiled(Nested(), example)
    assert len(example[2]) == 1
    assert list(model.inputs) == ["batch.a", "batch.b", "pairs.0.0", "pairs.0.1", "extra.bias"]

    batch, _, pairs, extra = nested_arguments()
    result = Nested()(batch, None, list(pairs), extra)
    expected = {"total": result.total, "parts_0": result.parts[0]}
    model.save(tmp_path / "out")
    copies = tw.load(tmp_path / "out"), pickle.loads(pickle.dumps(model)), model.netlist.rebalance()
    for same in (model, *copies):
        assert_gives(same(dict(reversed(batch.items())), None, pairs, extra, exact=True), expected)
    assert_gives(model(batch, pairs=pairs, extra=extra, exact=True), expected)
    assert_gives(model.run({"batch": batch, "pairs": pairs, "extra": extra}, exact=True), expected)
    flat = [*batch.values(), *pairs[0], extra.bias]
    assert_gives(model(*flat, exact=True), expected)
    assert_gives(model(dict(zip(model.inputs, flat, strict=True)), exact=True), expected)

    for call, message in (
        (lambda: model(*nested_arguments(3.0)), "extra.gain\n.*compiled with 2 here, not 3"),
        (lambda: model(batch, flat[0], pairs, extra), "mask\n.*with None here, not a tensor"),
        (lambda: model(batch, None, pairs * 2, extra), "pairs.1"),
        (lambda: model({"a": flat[0]}, None, pairs, extra), "batch.b"),
    ):
        with pytest.raises(tw.BadInput, match=message):
            call()


def test_a_fixed_argument_may_be_repeated_or_left_out():
    class Net(nn.Module):
        def forward(self, x, gain, y):
            return x * gain - y

    x, y = torch.randn(2, 3, 4)
    model = compiled(Net(), (x, 2, y))
    for outputs in (model(x, 2, y, exact=True), model(x, y, exact=True), model(x, y=y, exact=True)):
        assert_gives(outputs, {"output": x * 2 - y})


def test_a_dictionary_may_be_the_only_argument():
    class Net(nn.Module):
        def forward(self, batch):
            return batch["a"] - batch["b"]

    a, b = torch.randn(2, 3, 4)
    assert_gives(
        compiled(Net(), ({"a": b, "b": a},))({"a": a, "b": b}, exact=True), {"output": a - b}
    )
    with pytest.raises(tw.BadInput, match=r"goes in a tuple"):
        compiled(Net(), {"a": a, "b": b})


@pytest.fixture(scope="module")
def decoder():
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=50,
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.3,
    )
    return transformers.LlamaForCausalLM(config).eval()


def cache_name(decoder):
    """transformers 5 renamed the argument, and the key of the result."""
    is_renamed = "cache" in inspect.signature(decoder.forward).parameters
    return "cache" if is_renamed else "past_key_values"


def test_a_cache_is_an_input_and_an_output_and_is_left_alone(decoder):
    name = cache_name(decoder)

    def step():
        with torch.no_grad():
            cache = decoder(torch.randint(50, (1, 5)))[name]
        return {"input_ids": torch.randint(50, (1, 1)), name: cache, "use_cache": True}

    example = step()
    layer = example[name].layers[0]
    keys, values = layer.keys, layer.keys.clone()
    model = compiled(decoder, example)
    assert layer.keys is keys and torch.equal(keys, values)

    other = step()
    outputs = model(**other, exact=True)
    result = decoder(**other)
    layer = result[name].layers[0]
    expected = {"logits": result.logits}
    expected |= {f"{name}_layers_0_{k}": getattr(layer, k) for k in ("keys", "values")}
    assert_gives(outputs, expected)


def test_an_empty_cache_stays_empty(decoder):
    cache = transformers.DynamicCache(config=decoder.config)
    example = {"input_ids": torch.randint(50, (1, 5)), cache_name(decoder): cache}
    model = compiled(decoder, example)
    assert cache.get_seq_length() == 0
    outputs = model(**example, exact=True)
    assert outputs[f"{cache_name(decoder)}_layers_0_keys"].shape == (1, 2, 5, 16)
    assert relative_error(outputs["logits"], decoder(**example).logits.detach().numpy()) < 1e-4


def test_a_module_with_state_is_left_as_it_was_with_a_warning():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear, self.drop = nn.Linear(4, 4), nn.Dropout().eval()
            self.register_buffer("steps", torch.ones(1))
            self.register_buffer("last", torch.ones(3, 4))
            self.calls, self.seen, self.lock = 0, [], threading.Lock()

        def forward(self, x):
            self.calls += 1
            self.seen.append(x.shape)
            self.steps.add_(1)
            y = self.linear(x.mul_(2)) * self.steps * self.calls + self.last
            self.last = y
            return y

    net, x = Net(), torch.randn(3, 4)
    state, given, last = copy.deepcopy(net.state_dict()), x.clone(), net.last
    with pytest.warns(tw.RuleWarning, match="changes steps, last") as caught:
        model = compiled(net, x)
    assert [warning.filename for warning in caught] == [__file__]
    assert (net.calls, net.seen, net.training, net.drop.training) == (0, [], True, False)
    assert net.last is last and torch.equal(x, given)
    assert all(torch.equal(tensor, state[name]) for name, tensor in net.state_dict().items())
    assert_gives(model(x, exact=True), {"output": net(x)})


def test_a_module_that_fails_is_left_as_it_was_too():
    class Net(nn.Module):
        def forward(self, x):
            self.scratch = x
            raise KeyError("mine")

    net = Net()
    with pytest.raises(tw.BadInput, match="KeyError: 'mine'"):
        compiled(net, torch.ones(3))
    assert net.training and not hasattr(net, "scratch")


@pytest.mark.filterwarnings("error::tilewright.RuleWarning")
def test_lazy_layers_get_their_weights():
    net, x = nn.Sequential(nn.LazyLinear(5), nn.LazyBatchNorm1d()), torch.randn(3, 4)
    model = compiled(net, x)
    assert net.training
    assert_gives(model(x, exact=True), {"output": net.eval()(x)})
