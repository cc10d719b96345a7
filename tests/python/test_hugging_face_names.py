"""Models by their Hugging Face names and folders. Nothing here reaches the network."""

import shutil

import huggingface_hub
import pytest
import torch
import transformers
from helpers import command_json, relative_error

import tilewright as tw
from tilewright import hugging_face

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "tiles", "flow", "from", "core", "to"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("bert")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(path)
    transformers.BertTokenizer({word: at for at, word in enumerate(WORDS)}).save_pretrained(path)
    return path


def test_a_model_keeps_its_head_and_takes_its_tokenizers_batch(folder):
    stages = []
    model = tw.compile(folder, shapes={"input_ids": (1, 12)}, microbatch=1, progress=stages.append)
    assert [stage.split()[0] for stage in stages[:3]] == ["loading", "exporting", "importing"]
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        ["tiles flow", "from core to core", "core"],
        padding="max_length",
        max_length=12,
        return_tensors="pt",
    )
    expected = transformers.AutoModelForSequenceClassification.from_pretrained(folder)(**tokens)
    actual = model(**tokens, exact=True).logits
    assert relative_error(actual, expected.logits.detach().numpy()) < 1e-4
    with pytest.raises(tw.BadInput, match="its main one is input_ids"):
        tw.compile(folder, shapes={"ids": (1, 12)})


def test_a_repository_of_onnx_alone_compiles_from_the_command(folder, encoder_path, tmp_path):
    (tmp_path / "model" / "onnx").mkdir(parents=True)
    shutil.copy(folder / "config.json", tmp_path / "model")
    shutil.copy(encoder_path, tmp_path / "model" / "onnx" / "model.onnx")
    options = "--shape input_ids=1x21 --target n150 --microbatch 1 -o out".split()
    plan = command_json("compile", "model", *options, cwd=tmp_path)
    assert (
        plan == tw.compile(encoder_path, shapes={"input_ids": (1, 21)}, microbatch=1).plan.to_dict()
    )


def test_a_name_that_is_not_there(monkeypatch):
    def absent(name, *_, **__):
        raise OSError(f"{name} was not found")

    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", absent)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", absent)
    with pytest.raises(tw.BadInput, match="owner/model was not found"):
        tw.compile("owner/model")


def test_a_mistyped_file_is_no_name():
    for path in ("model", "models/bert.onnx", "models/graph.JSON", "./a/b", "/a/b", "a/b/c"):
        assert not hugging_face.names_a_model(path)
