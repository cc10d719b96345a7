"""Small seeded language models. Large weights keep their best tokens well apart."""

import torch
import transformers

VOCABULARY = 300


def small_model(kind="llama", **changes):
    sizes = {
        "vocab_size": VOCABULARY,
        "hidden_size": 128,
        "intermediate_size": 192,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 128,
        "initializer_range": 0.1,
    }
    no_special_tokens = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"])
    config = transformers.AutoConfig.for_model(kind, **sizes | no_special_tokens | changes)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    # Biases start at 0 and scales at 1, which would hide the loss of either.
    with torch.no_grad():
        for vector in (weight for weight in model.parameters() if weight.ndim == 1):
            vector += 0.1 * torch.randn_like(vector)
    return model.requires_grad_(False)


def tokens(*shape, below=VOCABULARY):
    return torch.randint(below, shape, generator=torch.Generator().manual_seed(sum(shape)))


def greedy(model, ids, count, **options):
    options.setdefault("attention_mask", torch.ones_like(ids))
    return model.generate(ids, max_new_tokens=count, do_sample=False, **options)
