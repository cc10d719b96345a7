"""`compile_decoder` and `generate`. transformers is the judge."""

import json
import pickle
import re

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from decoders import VOCABULARY, greedy, small_model, tokens
from helpers import command, command_json

import tilewright as tw


def long_rope(threshold):
    """Beyond so many tokens, transformers turns to other frequencies."""
    factors = {"factor": 2.0, "short_factor": [1.5] * 16, "long_factor": [4.0] * 16}
    return {
        "original_max_position_embeddings": threshold,
        "rope_parameters": {"rope_type": "longrope", **factors},
    }


FAMILIES = {
    "llama": {"vocab_size": 8300, "tie_word_embeddings": True},
    "qwen2": {"num_attention_heads": 8, "num_key_value_heads": 1},
    "qwen3": {"head_dim": 32},
    "mistral": {"sliding_window": 20},
    "gpt2": {},
    "gpt_neox": {},
    "phi": {"num_key_value_heads": 4, "hidden_size": 160},
    "phi3": long_rope(96),
    "gemma2": {"head_dim": 48, "sliding_window": 9, "attn_logit_softcapping": 1.0},
}


@pytest.fixture(scope="module")
def model():
    return small_model()


@pytest.fixture(scope="module")
def decoder(model, arch):
    return tw.compile_decoder(model, target=arch, batch=3, context=70)


@pytest.mark.parametrize("kind", FAMILIES)
def test_each_family_gives_the_probabilities_and_tokens_of_transformers(kind):
    model = small_model(kind, **FAMILIES[kind])
    model.config._attn_implementation = "eager"
    decoder = tw.compile_decoder(model, batch=2, context=96)
    ids = tokens(2, 67)
    expected = model(ids).logits.log_softmax(-1)[:, 61:]
    # Gemma caps its scores at 30 and 50 times a tanh, which is a fitted curve.
    most = 1e-3 if kind == "gemma2" else 1e-4
    assert (decoder.log_probabilities(ids, start=62, exact=True) - expected).abs().max() < most
    rounded = decoder.log_probabilities(ids, start=62)
    assert 0 < (expected.exp() * (expected - rounded)).sum(-1).mean() < 0.005
    assert torch.equal(decoder.generate(ids[:, :30], 5, exact=True), greedy(model, ids[:, :30], 5))


@pytest.mark.parametrize(
    ("batch", "heads", "groups"), [(1, 4, 2), (5, 8, 2), (33, 2, 2), (2, 40, 8)]
)
def test_any_batch_and_number_of_heads(batch, heads, groups):
    sizes = {"num_attention_heads": heads, "num_key_value_heads": groups, "head_dim": 16}
    model = small_model(num_hidden_layers=1, hidden_size=80, **sizes)
    ids = tokens(batch, 31)
    decoder = tw.compile_decoder(model, batch=batch, context=40)
    assert torch.equal(decoder.generate(ids, 4, exact=True), greedy(model, ids, 4))


def test_prompts_of_different_lengths_continue_as_they_do_alone(model, decoder):
    prompts = [tokens(length).tolist() for length in (1, 34, 61)]
    found = decoder.generate(prompts, 7, exact=True, pad_token_id=5)
    for prompt, row in zip(prompts, found, strict=True):
        alone = greedy(model, torch.tensor([prompt]), 7)[0].tolist()
        assert row.tolist() == [5] * (61 - len(prompt)) + alone
    mask = np.array([[0] * (61 - len(prompt)) + [1] * len(prompt) for prompt in prompts])
    padded = decoder.generate(found[:, :61], 7, exact=True, attention_mask=mask)
    np.testing.assert_array_equal(padded, found)


@pytest.mark.parametrize("length", [1, 2, 32, 33, 34, 70])
def test_a_prompt_of_any_length_up_to_the_context(length, model, decoder):
    ids = tokens(1, length)
    assert torch.equal(decoder.generate(ids, 1, exact=True), greedy(model, ids, 1))


def test_the_end_of_the_context_is_told(model, decoder):
    with pytest.raises(tw.Refusal, match="a prompt has 71 tokens, and the context is 70"):
        decoder.generate(tokens(1, 71))
    with pytest.warns(tw.RuleWarning, match="has room for 3 of 9 new tokens"):
        found = decoder.generate(tokens(1, 68), 9, exact=True)
    assert torch.equal(found, greedy(model, tokens(1, 68), 3))


def test_a_sequence_stops_at_an_end_token_while_others_go_on(model, decoder):
    ids = tokens(2, 9)
    free = greedy(model, ids, 8)
    options = {"eos_token_id": [int(free[0, 10]), int(free[1, 13])], "pad_token_id": 7}
    steps = []
    found = decoder.generate(ids, 8, exact=True, on_tokens=steps.append, **options)
    assert found.shape[1] < free.shape[1]
    assert torch.equal(found, greedy(model, ids, 8, **options))
    assert steps == found[:, 9:].T.tolist()


@pytest.mark.parametrize("format", ["Float16_b", "Float16", "Float32", "Bfp8_b"])
def test_the_chip_chooses_the_first_of_its_own_best_logits(format):
    model = small_model(num_hidden_layers=1, vocab_size=9000)
    # Every token then has equals in other lanes, runs and pieces.
    model.lm_head.weight.copy_(model.lm_head.weight[tokens(9000, below=500)])
    decoder = tw.compile_decoder(model, batch=4, context=32, format=format)
    ids = decoder.generate(tokens(4, 3), 4)
    scores = decoder.log_probabilities(ids[:, :-1], start=3)
    chosen = scores.gather(-1, ids[:, 3:, None])
    assert torch.equal((scores == chosen).int().argmax(-1), ids[:, 3:])
    # The chip compares only the leading 11 bits of a Float32.
    assert (scores.amax(-1, True) - chosen).max() <= (0.01 if format == "Float32" else 0)


def test_sampling_follows_the_distribution_of_transformers():
    model = small_model(num_hidden_layers=1, num_attention_heads=2, hidden_size=64)
    decoder = tw.compile_decoder(model, batch=32, context=32)
    ids = tokens(1, 1).repeat(32, 1)
    options = {"temperature": 0.4, "top_k": 12, "top_p": 0.8}
    scores = model.generate(
        ids[:1],
        max_new_tokens=1,
        do_sample=True,
        output_scores=True,
        return_dict_in_generate=True,
        **options,
    ).scores
    expected = scores[0][0].softmax(-1)
    drawn = [decoder.generate(ids, 1, exact=True, seed=seed, **options)[:, 1] for seed in range(40)]
    shares = torch.cat(drawn).bincount(minlength=VOCABULARY) / (32 * 40)
    assert torch.equal(shares > 0, expected > 0) and 1 < (expected > 0).sum() < 12
    assert (shares - expected).abs().max() < 0.04
    assert torch.equal(decoder.generate(ids, 1, exact=True, seed=3, **options)[:, 1], drawn[3])
    assert torch.equal(decoder.generate(ids, 2, top_k=1, exact=True), greedy(model, ids, 2))


def test_both_programs_read_one_copy_of_each_weight_and_of_a_dense_cache(decoder):
    def elements(queue):
        sizes = [queue.entries, queue.t, *queue.grid, *queue.mblock, *queue.ublock]
        return 1024 * int(np.prod(sizes))

    netlist = decoder.netlist
    assert netlist.check() == []
    read = {program: set() for program in ("decode", "prefill")}
    for op in netlist.ops.values():
        read[op.graph.partition("_")[0]] |= set(op.inputs)
    weights = {name for name in read["prefill"] if name.endswith((".weight", ".table"))}
    assert len(weights) == 1 + 7 + 2 and weights < read["decode"]
    assert {"keys.0", "values.0"} < read["prefill"] & read["decode"]
    # Three sequences of three blocks, with two heads of 32.
    assert elements(netlist.queues["keys.1"]) == 3 * 96 * 2 * 32
    views = [
        q for q in netlist.queues.values() if q.allocations == netlist.queues["keys.1"].allocations
    ]
    assert len(views) == 4 and {elements(view) for view in views} == {3 * 96 * 2 * 32}


def test_no_op_multiplies_by_a_norms_weights_or_by_attentions_scale(decoder):
    constants = re.findall(r"^ +(decode\S*\.constant\S*):", decoder.netlist.text, re.MULTILINE)
    # What is left of a norm is the constant that sums its squares.
    of_norms = [name for name in constants if "norm" in name]
    assert of_norms and all(".matmul." in name for name in of_norms)
    assert not [name for name in constants if ".scale" in name]


def test_a_token_waits_for_every_epoch_and_transfer(decoder):
    plan, step = decoder.plan, decoder.plan.programs.decode
    epochs = [epoch for epoch in plan.epochs if epoch.name.startswith("decode_")]
    assert len(epochs) == step.epochs >= 3 and all(epoch.switch > 0 for epoch in epochs)
    cycles = max(sum(e.cycles for e in epochs), sum(e.simulated_cycles for e in epochs))
    clock = tw.Target.load(plan.target.name).clock_hz
    assert step.transfer_cycles > 0
    assert decoder.tokens_per_second == pytest.approx(3 * clock / (cycles + step.transfer_cycles))
    assert decoder.tokens_per_second < decoder.dram_limit_tokens_per_second
    first = [decoder.seconds_to_first_token(length) for length in (1, 2, 33, 34)]
    assert first == pytest.approx(
        [step.seconds + n * plan.programs.prefill.seconds for n in (0, 1, 1, 2)]
    )


def test_a_decoder_saves_loads_and_pickles(decoder, tmp_path):
    ids = tokens(2, 40)
    expected = decoder.generate(ids, 3)
    decoder.save(tmp_path / "out")
    for copy in (tw.load(tmp_path / "out"), pickle.loads(pickle.dumps(decoder))):
        assert isinstance(copy, tw.Decoder) and repr(copy) == repr(decoder)
        assert torch.equal(copy.generate(ids, 3), expected)
    assert command_json("simulate", tmp_path / "out")["deadlock"] is None


def test_run_takes_one_program_and_carries_the_caches(model, tmp_path):
    tw.compile_decoder(model, context=64).save(tmp_path / "out")
    ids = tokens(1, 32)
    mask = np.where(np.arange(64) <= np.arange(32)[:, None], 0, -1e9)[None]
    inputs = {"tokens": ids, "positions": np.arange(32)[None], "block": 0, "mask.64": mask}
    np.savez(tmp_path / "in.npz", **{f"prefill.{name}": value for name, value in inputs.items()})
    run = [
        "run",
        tmp_path / "out",
        "--inputs",
        tmp_path / "in.npz",
        "--exact",
        "--save-state",
        tmp_path / "state.npz",
    ]
    assert "--program decode" in command(*run, expect=2).stderr
    command(*run, "--program", "prefill")
    keys = np.load(tmp_path / "state.npz")["keys.1"]
    heads = []
    with model.model.layers[1].self_attn.v_proj.register_forward_hook(
        lambda *call: heads.append(call[-1])
    ):
        model(ids)
    values = np.load(tmp_path / "state.npz")["values.1"]
    np.testing.assert_allclose(values[:, :32], heads[0].reshape(1, 32, 2, 32), atol=1e-4)
    assert keys[:, :32].all() and not keys[:, 32:].any()


def test_the_model_is_left_as_it_was():
    model = small_model(attention_dropout=0.5).train().bfloat16()
    decoder = tw.compile_decoder(model)
    assert decoder.context == 128
    assert model.training and model.config._attn_implementation == "sdpa"
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in model.modules())


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("bloom", {}, "attention interface"),
        ("mixtral", {"num_local_experts": 2}, r"aten\.\w+ is not among the ops"),
        ("gpt_oss", {"num_local_experts": 4}, "also takes s_aux"),
        ("llama4_text", {"num_local_experts": 2, "attention_chunk_size": 8}, "nor a window"),
        ("phi3", long_rope(32), "otherwise once there are 64"),
    ],
)
def test_a_model_that_is_no_plain_transformer_is_refused(kind, changes, words):
    with pytest.raises(tw.Refusal, match=words):
        tw.compile_decoder(small_model(kind, **changes), context=64)


def test_tokens_that_meet_outside_attention_are_noticed():
    model = small_model()
    model.model.norm.register_forward_hook(lambda _, __, x: x + x.roll(1, 1))
    with pytest.raises(tw.Refusal, match="its tokens meet otherwise"):
        tw.compile_decoder(model)


def test_wrong_arguments_are_named(model, decoder):
    for call, words in [
        (lambda: tw.compile_decoder(model.model), "a causal"),
        (lambda: tw.compile_decoder("gpt2"), "owner/name"),
        (lambda: tw.compile_decoder(model, batch=0), "from 1 to"),
        (lambda: tw.compile_decoder(model, context=129), "from 1 to 128"),
        (lambda: tw.compile_decoder(model, microbatch=4), "does not take this option"),
        (lambda: decoder.generate(tokens(4, 2)), "compile with batch=4"),
        (lambda: decoder.generate([[1], []]), "at least one token"),
        (lambda: decoder.generate([VOCABULARY]), "the tokens are 0 to 299"),
        (lambda: decoder.generate([0.5]), "expected an integer"),
        (lambda: decoder.generate("text"), "rows of integers"),
        (lambda: decoder.generate([1], -1), "cannot be negative"),
        (lambda: decoder.generate([1], attention_mask=[1, 1]), "the shape of input_ids"),
        (lambda: decoder.generate([1], temperature=-1), "positive"),
        (lambda: decoder.generate([1], top_p=0), "above 0"),
        (lambda: decoder.log_probabilities([[1], [1, 2]]), "one length"),
        (lambda: decoder.run({}), "several programs"),
    ]:
        with pytest.raises(tw.BadInput, match=words):
            call()


def test_the_command_streams_text_and_ends_with_the_modelled_times(model, tmp_path):
    words = tokenizers.models.WordLevel({f"w{id}": id for id in range(VOCABULARY)}, "w0")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    expected = greedy(model, torch.tensor([[5, 9, 200]]), 4)[0, 3:].tolist()
    flags = ["generate", tmp_path, "--target", "n150", "--prompt", "w5 w9 w200", "--exact"]
    saving = ["--approximate", "-o", tmp_path / "out"]
    text, times = command(*flags, "--max-new-tokens", 4, *saving).stdout.split("\n\n")
    source = json.loads((tmp_path / "out/source.json").read_text())
    assert source["location"] == str(tmp_path) and source["options"]["approximate"]
    assert text.split() == [f"w{id}" for id in expected]
    assert re.fullmatch(
        r"modelled on n150.*\nfirst token: .*\ndecoding: .*\nDRAM limit: .*\n", times
    )
    (problem,) = command_json(*flags, "--context", 2, expect=1)["problems"]
    assert problem["rule"] == "prompt-too-long"
    assert "--target" in command(*flags[:2], "--prompt", "w5", expect=2).stderr
