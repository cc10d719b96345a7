"""Small models of the families that users bring, from the plain call, against PyTorch.

bench/models.py does the same at full size.
"""

import families
import pytest
from helpers import ARCHS, relative_error
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import tilewright as tw

LAYER = {
    "hidden_size": 48,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 80,
}
WORDS = LAYER | {"vocab_size": 400}
BOTH_STACKS = {"d_model": 48} | {
    f"{stack}_{key}": size
    for stack in ("encoder", "decoder")
    for key, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 80}.items()
}
SPECIAL_IDS = {f"{name}_token_id": 1 for name in ("pad", "bos", "eos", "decoder_start")}
WAVE = {"conv_dim": (32, 32, 32), "conv_stride": (5, 2, 2), "conv_kernel": (10, 3, 2)}
POSITIONS = {"num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2, "hidden_size": 96}
RESNET = {"embedding_size": 16, "hidden_sizes": [16, 32, 32, 64], "depths": [1, 1, 1, 1]}
T5 = {"d_model": 48, "d_kv": 24, "d_ff": 80, "num_layers": 1, "num_heads": 2}

SMALL = {
    "roberta": WORDS | {"length": 300},
    "whisper": BOTH_STACKS | SPECIAL_IDS | {"vocab_size": 400, "max_source_positions": 50},
    "wav2vec2": LAYER | WAVE | POSITIONS | {"samples": 2000},
    "t5": T5 | {"length": 40, "vocab_size": 400},
    "dinov2": LAYER | {"side": 56},
    "detr": BOTH_STACKS | {"side": 96, "backbone": RESNET, "num_queries": 10},
    "clip": LAYER | {"side": 64, "vocabulary": 400},
    "swin": {"image_size": 56, "embed_dim": 24, "depths": [2, 1], "num_heads": [2, 4]},
    "convnext": {"image_size": 56, "num_stages": 2, "hidden_sizes": [48, 96], "depths": [1, 1]},
    "deberta": WORDS | {"length": 40},
    "mixtral": WORDS | {"length": 20, "num_key_value_heads": 1, "num_local_experts": 4},
    "lstm": {"length": 6, "vocabulary": 400, "width": 40, "layers": 1},
}


def counted_by_pytorch(module, inputs):
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        module(**inputs)
    return counter.get_total_flops() // 2


@pytest.mark.parametrize("name", SMALL)
def test_a_family_is_legal_and_right(name):
    module, inputs = families.seeded(getattr(families, name), **SMALL[name])
    exported, expected = tw.export(module, inputs), families.answers(module, inputs)
    arrays = {key: tensor.numpy() for key, tensor in inputs.items()}
    for target in (*ARCHS, "p150"):
        compiled = tw.compile(exported, target=target)
        assert not compiled.netlist.check()
        assert not compiled.plan.warnings
        exact, rounded = compiled.run(arrays, exact=True), compiled.run(arrays)
        for output, wanted in expected.items():
            assert relative_error(exact[output], wanted) < 1e-4, (target, output)
            assert relative_error(rounded[output], wanted) < 0.05, (target, output)


@pytest.mark.parametrize("name", ["whisper", "convnext", "mixtral"])
def test_the_plan_counts_the_arithmetic_that_pytorch_does(name):
    module, inputs = families.seeded(getattr(families, name), **SMALL[name])
    if name == "mixtral":
        # PyTorch does not count its grouped matmuls.
        module.set_experts_implementation("eager")
    plan = tw.compile(module, inputs, target="n150").plan
    assert plan.multiply_adds == pytest.approx(counted_by_pytorch(module, inputs), rel=0.01)
    # 72 cores at 1 GHz, each with a product of two tiles in 16 cycles.
    peak = 72 * 1e9 * 32**3 / 16
    assert plan.share_of_peak == pytest.approx(plan.multiply_adds * plan.samples_per_second / peak)
