"""The models of bench/models.py that come as PyTorch modules, and a quantised ONNX file."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx.helper import make_node
from samples import TEXT, pictures, speech

Call = tuple[Any, dict[str, Any]]
"""A module, and tensors for it by name."""


def tokens(repository: str, text: str, length: int) -> dict[str, Any]:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    options = {"padding": "max_length", "truncation": True, "return_tensors": "np"}
    return dict(tokenizer(text, max_length=length, **options))


def pretrained(repository: str, inputs: Callable[[str], dict[str, Any]]) -> Call:
    import torch

    from tilewright.torch_import.pretrained import load_module

    arrays = inputs(repository)
    return load_module(repository), {name: torch.tensor(each) for name, each in arrays.items()}


def backbone_name(timm_name: str) -> str:
    """What transformers' ResNet calls a weight of timm's."""
    rules = [
        (r"^(conv|bn)1", r"embedder.embedder.\1"),
        (r"^layer(\d)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers"),
        (r"(conv|bn)(\d)", lambda found: f"layer.{int(found[2]) - 1}.{found[1]}"),
        (r"downsample\.0", "shortcut.conv"),
        (r"downsample\.1", "shortcut.bn"),
        (r"\bconv\b", "convolution"),
        (r"\bbn\b", "normalization"),
    ]
    for pattern, replacement in rules:
        timm_name = re.sub(pattern, replacement, timm_name)
    return timm_name


def detr(repository: str = "facebook/detr-resnet-50") -> Call:
    """Its backbone's weights go into transformers' own ResNet, so that it needs no timm."""
    import torch
    import transformers
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    resnet = transformers.ResNetConfig(out_features=["stage4"])
    config = transformers.DetrConfig(backbone_config=resnet, num_labels=91)
    module, report = transformers.DetrForObjectDetection.from_pretrained(
        repository, config=config, output_loading_info=True
    )
    assert all(".backbone." in name for name in report["missing_keys"])
    prefix = "model.backbone.conv_encoder.model."
    weights = load_file(hf_hub_download(repository, "model.safetensors"))
    module.model.backbone.model.load_state_dict(
        {backbone_name(k.removeprefix(prefix)): v for k, v in weights.items() if prefix in k}
    )
    return module, {"pixel_values": torch.tensor(picture(480, repository)["pixel_values"])}


def long_text(repository: str) -> dict[str, Any]:
    return tokens(repository, 11 * TEXT, 512)


def translation(repository: str) -> dict[str, Any]:
    german = "<pad> Der schnelle braune Fuchs springt über den faulen Hund. Paris ist die Stadt."
    answer = tokens(repository, german, 32)["input_ids"]
    question = tokens(repository, f"translate English to German: {TEXT}", 128)
    return question | {"decoder_input_ids": answer}


def transcription(repository: str) -> dict[str, Any]:
    import transformers

    extractor = transformers.AutoFeatureExtractor.from_pretrained(repository)
    features = extractor(speech(5), sampling_rate=16000, return_tensors="np")["input_features"]
    return {
        "input_features": features,
        "decoder_input_ids": tokens(repository, TEXT, 32)["input_ids"],
    }


def sound(_: str) -> dict[str, Any]:
    return {"input_values": speech(5)[None]}


def picture(side: int, _: str) -> dict[str, Any]:
    return {"pixel_values": pictures(side)[3]}


def seeded(family: str, **changes: Any) -> Call:
    import families

    return families.seeded(getattr(families, family), **changes)


PRETRAINED_MODULES: dict[str, Callable[[], Call]] = {
    "roberta_512": partial(pretrained, "FacebookAI/roberta-base", long_text),
    "whisper_tiny": partial(pretrained, "openai/whisper-tiny", transcription),
    "wav2vec2": partial(pretrained, "facebook/wav2vec2-base-960h", sound),
    "t5_small": partial(pretrained, "google-t5/t5-small", translation),
    "dinov2": partial(pretrained, "facebook/dinov2-small", partial(picture, 224)),
    "detr": detr,
}
MODULES = PRETRAINED_MODULES | {
    **{name: partial(seeded, name) for name in ("clip", "swin", "convnext", "deberta", "lstm")},
    # The published one has 47 billion weights.
    "mixtral": partial(
        seeded, "mixtral", hidden_size=1024, intermediate_size=3584, num_hidden_layers=2
    ),
}


def without_rounding(model: onnx.ModelProto) -> onnx.ModelProto:
    """A dynamically quantised model with the same weights, whose activations stay floats."""
    nodes = []
    for node in model.graph.node:
        if node.op_type == "DynamicQuantizeLinear":
            nodes.append(make_node("Identity", node.input, node.output[:1]))
            one = onnx.numpy_helper.from_array(np.ones((), np.float32))
            nodes.append(make_node("Constant", [], node.output[1:2], value=one))
        elif node.op_type == "MatMulInteger":
            x, codes, _, zero = node.input
            real = [f"{node.output[0]}.{part}" for part in ("codes", "zero", "centred")]
            nodes.append(make_node("Cast", [codes], real[:1], to=onnx.TensorProto.FLOAT))
            nodes.append(make_node("Cast", [zero], real[1:2], to=onnx.TensorProto.FLOAT))
            nodes.append(make_node("Sub", real[:2], real[2:]))
            nodes.append(make_node("MatMul", [x, real[2]], node.output))
        else:
            nodes.append(node)
    old = model.graph
    graph = onnx.helper.make_graph(nodes, old.name, old.input, old.output, old.initializer)
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )
