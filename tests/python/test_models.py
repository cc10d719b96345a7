"""Small networks of each family, from ONNX to netlist, against onnxruntime.

bench/models.py does the same at full size.
"""

import functools

import architectures as nets
import numpy as np
import pytest
import torch
import transformers
from helpers import command, onnxruntime_outputs, relative_error

import tilewright as tw


def language_model(kind, config, length, padding):
    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = kind(config)

        def forward(self, ids, mask):
            return self.model(input_ids=ids, attention_mask=mask)[0]

    torch.manual_seed(0)
    config.use_cache = False
    ids = np.random.default_rng(0).integers(config.vocab_size, size=(1, length))
    inputs = {"ids": ids, "mask": (np.arange(length)[None] < length - padding).astype(np.int64)}
    return nets.to_onnx(Logits(), inputs), inputs


def bert():
    config = transformers.BertConfig(
        vocab_size=300,
        hidden_size=72,
        num_hidden_layers=1,
        num_attention_heads=3,
        intermediate_size=100,
    )
    return language_model(transformers.BertForMaskedLM, config, 77, 9)


def gpt2():
    config = transformers.GPT2Config(vocab_size=1100, n_embd=64, n_layer=1, n_head=2)
    return language_model(transformers.GPT2LMHeadModel, config, 40, 3)


def vit():
    config = transformers.ViTConfig(
        hidden_size=48,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=80,
        image_size=48,
        patch_size=8,
    )
    return nets.seeded(lambda: transformers.ViTForImageClassification(config), (1, 3, 48, 48))


def mobile():
    return torch.nn.Sequential(
        nets.conv_unit(3, 16, 3, 2, activation=torch.nn.Hardswish),
        nets.inverted_residual(16, 72, 24, 5, 2, torch.nn.Hardswish, excite=True),
        nets.inverted_residual(24, 88, 24, 3, 1, torch.nn.ReLU6),
    )


MODELS = {
    "bert": bert,
    "gpt2": gpt2,
    "vit": vit,
    "encoder": lambda: nets.seeded(nets.encoder, (2, 77, 72)),
    "mixer": lambda: nets.seeded(nets.mixer, (1, 3, 28, 28)),
    "llama": lambda: nets.seeded(lambda: nets.LlamaBlock(96, 4, 2, 200), (1, 45, 96)),
    "resnet": lambda: nets.seeded(nets.resnet, (1, 3, 75, 61)),
    "mobile": lambda: nets.seeded(mobile, (2, 3, 38, 38)),
    "unet": lambda: nets.seeded(lambda: nets.unet(8, 2), (1, 3, 24, 28)),
    "yolo": lambda: nets.seeded(lambda: nets.YoloV5(8, 3), (1, 3, 128, 160)),
}


@functools.cache
def reference(name):
    model, inputs = MODELS[name]()
    return model, inputs, onnxruntime_outputs(model, inputs)


def cosine(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("name", MODELS)
def test_a_network_is_legal_live_and_right(name, arch, tmp_path):
    model, inputs, expected = reference(name)
    compiled = tw.compile(model, target=arch)
    compiled.save(tmp_path / "out")
    command("check", tmp_path / "out")
    command("simulate", tmp_path / "out")
    assert not compiled.plan.host_ops
    exact, rounded = compiled.run(inputs, exact=True), compiled.run(inputs)
    for output, wanted in expected.items():
        assert relative_error(exact[output], wanted) < 1e-4
        assert cosine(rounded[output], wanted) > 0.995


@pytest.mark.parametrize(
    "formats",
    [
        {"weight_format": "Bfp8_b"},
        {"format": "Bfp8_b"},
        {"format": "Float16"},
        {"format": "Float32"},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["gpt2", "resnet"])
def test_other_formats_are_legal_and_close(name, formats, arch, tmp_path):
    model, inputs, expected = reference(name)
    compiled = tw.compile(model, target=arch, **formats)
    compiled.save(tmp_path / "out")
    command("check", tmp_path / "out")
    rounded = compiled.run(inputs)
    for output, wanted in expected.items():
        assert cosine(rounded[output], wanted) > 0.99


def test_a_mixture_of_experts_compiles_from_the_plain_call():
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 50}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    torch.manual_seed(0)
    config = transformers.MixtralConfig(num_local_experts=4, use_cache=False, **sizes, **heads)
    module, ids = transformers.MixtralModel(config).eval(), torch.arange(8)[None]
    before = module.config._experts_implementation
    found = tw.compile(module, ids, microbatch=1)(ids, exact=True)["last_hidden_state"]
    assert relative_error(found, module(ids)[0].detach().numpy()) < 1e-4
    assert module.config._experts_implementation == before
