"""`torch.export` programs, and tilewright as a back end of `torch.compile`."""

import pytest
import torch
from helpers import relative_error
from torch import nn

import tilewright as tw


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Dropout())
        self.down = nn.Linear(16, 4)

    def forward(self, x, gain=1.0, shift=0):
        return {"logits": self.down(self.up(x).relu()) * gain + shift}


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def test_an_exported_program_keeps_its_names_and_its_example():
    net, x, shift = Net().eval(), torch.randn(3, 8), torch.randn(4)
    program = torch.export.export(net, (torch.randn(3, 8), 2.0), {"shift": torch.randn(4)})
    model = tw.compile(tw.export(program), microbatch=1)
    assert list(model.inputs) == ["x", "shift"] and "_down_Gemm" in model.netlist.ops
    expected = net(x, 2.0, shift)["logits"].detach().numpy()
    assert relative_error(model(x, 2.0, shift=shift, exact=True).logits, expected) < 1e-4
    with pytest.raises(tw.BadInput, match="compiled with 2 here"):
        model(x, 3.0, shift=shift)


def test_the_back_end_compiles_again_for_new_shapes_and_new_weights():
    net, models = Net().eval(), []
    options = {"target": "e150", "microbatch": 1, "on_compile": models.append}
    function = torch.compile(net, backend="tilewright", options=options)

    def check(rows, compiles):
        x = torch.randn(rows, 8)
        ours, theirs = (f(x)["logits"].detach().numpy() for f in (function, net))
        assert 1e-4 < relative_error(ours, theirs) < 0.05
        assert len(models) == compiles

    check(3, 1)
    check(3, 1)
    check(5, 2)
    net.down.weight.data.mul_(-2)
    check(5, 3)
    assert models[0].plan.target.name == "e150" and len(models[0].inputs) == 1
    with pytest.raises(tw.Refusal, match="inference alone"):
        function(torch.randn(5, 8))["logits"].sum().backward()


@pytest.mark.parametrize(
    ("function", "message"),
    [(nn.Dropout(), "random"), (nn.BatchNorm1d(8), "in place"), (lambda x: x.add_(1), "in place")],
)
def test_the_back_end_refuses_effects_that_it_would_lose(function, message):
    with pytest.raises(tw.Refusal, match=message):
        torch.compile(lambda x: function(x), backend="tilewright")(torch.randn(3, 8))


def test_the_back_end_checks_its_options():
    with pytest.raises(Exception, match="did you mean target"):
        torch.compile(Net(), backend="tilewright", options={"traget": "n150"})(torch.randn(3, 8))
