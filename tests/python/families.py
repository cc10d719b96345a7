"""Models of transformers as a user would pass them, with seeded weights and an example call.

Each function takes changes to its configuration; with none, it gives the published size.
"""

import torch
import transformers as hf


def text(config, length, padding=0, first_id=3):
    ids = torch.randint(first_id, config.vocab_size - 1, (1, length))
    mask = (torch.arange(length)[None] < length - padding).long()
    pad = getattr(config, "pad_token_id", None) or 0
    return {"input_ids": torch.where(mask == 1, ids, pad), "attention_mask": mask}


def image(side):
    return {"pixel_values": torch.randn(1, 3, side, side)}


def roberta(length=512, **changes):
    config = hf.RobertaConfig(max_position_embeddings=514, **changes)
    return hf.RobertaForMaskedLM(config), text(config, length, 9)


def whisper(**changes):
    config = hf.WhisperConfig(use_cache=False, **changes)
    return hf.WhisperForConditionalGeneration(config), {
        "input_features": torch.randn(1, config.num_mel_bins, 2 * config.max_source_positions),
        "decoder_input_ids": text(config, 12)["input_ids"],
    }


def wav2vec2(samples=16000, **changes):
    return hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config(**changes)), {
        "input_values": torch.randn(1, samples)
    }


def t5(length=128, **changes):
    config = hf.T5Config(use_cache=False, **changes)
    answer = {"decoder_input_ids": text(config, 12)["input_ids"]}
    return hf.T5ForConditionalGeneration(config), text(config, length, 5) | answer


def dinov2(side=224, **changes):
    """Its positions are resized to the picture, since it was trained on larger ones."""
    return hf.Dinov2Model(hf.Dinov2Config(image_size=518, **changes)), image(side)


def detr(side=480, backbone=None, **changes):
    resnet = hf.ResNetConfig(out_features=["stage4"], **backbone or {})
    return hf.DetrForObjectDetection(hf.DetrConfig(backbone_config=resnet, **changes)), image(side)


def clip(side=224, vocabulary=49408, **changes):
    """The text's feature is that of its highest id, as in the published checkpoints."""
    words = changes | {"vocab_size": vocabulary, "bos_token_id": 0, "eos_token_id": 2}
    config = hf.CLIPConfig(text_config=words, vision_config=changes | {"image_size": side})
    return hf.CLIPModel(config), text(config.text_config, 77, 9) | image(side)


def swin(**changes):
    config = hf.SwinConfig(num_labels=1000, **changes)
    return hf.SwinForImageClassification(config), image(config.image_size)


def convnext(**changes):
    # At its default of 1e-6, the layer scale would hide every block.
    config = hf.ConvNextConfig(num_labels=1000, layer_scale_init_value=0.5, **changes)
    return hf.ConvNextForImageClassification(config), image(config.image_size)


def deberta(length=128, **changes):
    """DeBERTa-v3-base."""
    sizes = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12}
    config = hf.DebertaV2Config(
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        **sizes | {"intermediate_size": 3072} | changes,
    )
    return hf.DebertaV2Model(config), text(config, length, 9)


def mixtral(length=128, **changes):
    config = hf.MixtralConfig(use_cache=False, **changes)
    return hf.MixtralForCausalLM(config), text(config, length)


class Tagger(torch.nn.Module):
    def __init__(self, vocabulary, width, layers):
        super().__init__()
        self.words = torch.nn.Embedding(vocabulary, width)
        self.lstm = torch.nn.LSTM(width, width, layers, batch_first=True, bidirectional=True)
        self.tags = torch.nn.Linear(2 * width, 17)

    def forward(self, ids):
        return self.tags(self.lstm(self.words(ids))[0])


def lstm(length=32, vocabulary=10000, width=256, layers=2):
    return Tagger(vocabulary, width, layers), {"ids": torch.randint(vocabulary, (1, length))}


def seeded(family, **changes):
    torch.manual_seed(0)
    module, inputs = family(**changes)
    return module.eval(), inputs


def answers(module, inputs):
    """PyTorch's, by the names that a compiled model gives them."""
    with torch.no_grad():
        result = module(**inputs)
    if isinstance(result, torch.Tensor):
        return {"output": result.numpy()}
    return {name: each.numpy() for name, each in result.items() if isinstance(each, torch.Tensor)}
