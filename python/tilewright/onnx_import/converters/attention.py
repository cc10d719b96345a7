"""onnxruntime's fused attention ops and its rotary embedding."""

from __future__ import annotations

import math

import numpy as np

from tilewright.onnx_import.call import Argument, Call, Unsupported, converts_contrib
from tilewright.onnx_import.converters.quantisation import dequantised
from tilewright.onnx_import.value import Value

_INDEX = np.dtype(np.int64)
_COMMON = "mask_filter_value num_heads scale unidirectional"


def _split_heads(call: Call, x: Value, heads: int) -> Value:
    """[batch, tokens, features] as [batch, heads, tokens, head size]."""
    split = call.apply("Reshape", x, [*x.shape[:2], heads, -1])
    return call.apply("Transpose", split, perm=[0, 2, 1, 3])


def _attended(call: Call, query: Value, key: Value, value: Value, biases: list[Value]) -> Value:
    """The operands have their heads apart, and the result has them merged."""
    batch, _, length, size = query.shape
    scores = call.apply("MatMul", query, call.apply("Transpose", key, perm=[0, 1, 3, 2]))
    scores = call.apply("Mul", scores, call.get("scale") or 1 / math.sqrt(size))
    if cap := call.get("softcap"):
        scores = call.apply("Mul", call.apply("Tanh", call.apply("Div", scores, cap)), cap)
    shares = call.apply("Softmax", call.apply("Sum", scores, *biases))
    merged = call.apply("Transpose", call.apply("MatMul", shares, value), perm=[0, 2, 1, 3])
    return call.apply("Reshape", merged, [batch, length, -1])


def _unless(call: Call, kept: Argument, penalty: float = -np.inf) -> Value:
    return call.apply("Where", kept, 0.0, penalty)


def _unmasked_keys(call: Call, mask: Value, batch: int, keys: int) -> Value:
    mask = call.like(mask, _INDEX)
    if mask.rank in (2, 3) and mask.shape[-1] == keys:
        return call.apply("Greater", call.apply("Reshape", mask, [batch, 1, -1, keys]), 0)
    if mask.shape not in ((batch,), (2 * batch,)):
        raise Unsupported(f"a mask of the shape {list(mask.shape)} is not supported")
    bounds = call.apply("Reshape", mask, [-1, batch, 1, 1, 1])
    kept = call.apply("Less", np.arange(keys), call.apply("Gather", bounds, 0))
    if mask.size == batch:
        return kept
    started = call.apply("GreaterOrEqual", np.arange(keys), call.apply("Gather", bounds, 1))
    return call.apply("And", kept, started)


def _biases(
    call: Call, query: Value, key: Value, mask: Value | None, bias: Value | None
) -> list[Value]:
    (batch, _, length, _), keys = query.shape, key.shape[2]
    biases = [bias] if bias else []
    if mask:
        kept = _unmasked_keys(call, mask, batch, keys)
        biases.append(_unless(call, kept, call.get("mask_filter_value", -10000.0)))
    if call.get("unidirectional") and length > 1:
        biases.append(_unless(call, np.tri(length, keys, keys - length, dtype=bool)))
    return biases


def _after(call: Call, past: Value | None, new: Value) -> Value:
    return call.apply("Concat", past, new, axis=2) if past else new


def _self_attention(
    call: Call, x: Value, weights: Value, mask: Value | None, past: Value | None, bias: Value | None
) -> list[Value]:
    sizes = call.get("qkv_hidden_sizes") or [weights.shape[1] // 3] * 3
    parts = [
        call.apply("MatMul", x, part) for part in call.apply_for(3, "Split", weights, sizes, axis=1)
    ]
    if call.optional(2):
        shifts = call.apply_for(3, "Split", call[2], sizes)
        parts = [call.apply("Add", *pair) for pair in zip(parts, shifts, strict=True)]
    query, key, value = (_split_heads(call, part, call.get("num_heads")) for part in parts)
    if past:
        key = _after(call, call.apply("Gather", past, 0), key)
        value = _after(call, call.apply("Gather", past, 1), value)
    result = _attended(call, query, key, value, _biases(call, query, key, mask, bias))
    if key.shape != value.shape:
        return [result]
    halves = [call.apply("Unsqueeze", half, [0]) for half in (key, value)]
    return [result, call.apply("Concat", *halves, axis=0)]


@converts_contrib(
    "Attention",
    inputs=6,
    attributes=f"{_COMMON} qkv_hidden_sizes rotary_embedding_dim",
    do_rotary=0,
    past_present_share_buffer=0,
)
def _attention(call: Call) -> list[Value]:
    return _self_attention(call, call[0], call[1], *map(call.optional, (3, 4, 5)))


@converts_contrib(
    "QAttention", inputs=9, attributes=_COMMON, do_rotary=0, past_present_share_buffer=0
)
def _quantised_attention(call: Call) -> list[Value]:
    x = dequantised(call, call[0], call[3], call.optional(6))
    weights = dequantised(call, call[1], call[4], call.optional(7))
    return _self_attention(call, x, weights, call.optional(5), call.optional(8), None)


@converts_contrib("MultiHeadAttention", inputs=8, attributes=_COMMON)
def _multi_head_attention(call: Call) -> list[Value]:
    if call[0].rank != 3 or not call.optional(2):
        raise Unsupported("packed queries, keys and values are not supported")
    parts = [call[0], call[1], call[2]]
    if bias := call.optional(3):
        width = call[0].shape[2]
        shifts = call.apply_for(3, "Split", bias, [width, width, bias.size - 2 * width])
        # Keys and values whose heads are already apart come from a cache, and have their bias.
        parts = [
            call.apply("Add", x, shift) if x.rank == 3 else x
            for x, shift in zip(parts, shifts, strict=True)
        ]
    heads = call.get("num_heads")
    query, key, value = (_split_heads(call, x, heads) if x.rank == 3 else x for x in parts)
    if call.get("unidirectional") and query.shape[2] not in (1, key.shape[2]):
        raise Unsupported("unidirectional attention needs as many new keys as queries")
    key, value = _after(call, call.optional(6), key), _after(call, call.optional(7), value)
    biases = _biases(call, query, key, call.optional(4), call.optional(5))
    return [_attended(call, query, key, value, biases), key, value]


def _rotated(
    call: Call, x: Value, positions: Value, cos: Value, sin: Value, interleaved: int
) -> Value:
    """`x` has its heads apart, and `positions` is [batch, tokens]."""
    length, size = x.shape[2:]
    half = cos.shape[1]
    # Whole-head tables make this two products and one shuffle, and pass on the features beyond.
    features = np.arange(2 * half)
    pair, is_second = divmod(features, 2) if interleaved else divmod(features, half)[::-1]
    partner = features + (1 - 2 * is_second) * (1 if interleaved else half)
    rest = size - 2 * half
    rotated = []
    for table, sign, beyond, order in (
        (cos, 1.0, 1.0, np.arange(size)),
        (sin, 2.0 * is_second - 1, 0.0, np.r_[partner, 2 * half : size]),
    ):
        wide = call.apply("Mul", call.apply("Gather", table, pair, axis=1), sign)
        rows = call.apply("Gather", call.apply("Pad", wide, [0, 0, 0, rest], beyond), positions)
        factors = call.apply("Reshape", rows, [-1, 1, length, size])
        rotated.append(call.apply("Mul", call.apply("Gather", x, order, axis=3), factors))
    return call.apply("Add", *rotated)


@converts_contrib(
    "RotaryEmbedding",
    inputs=4,
    attributes="interleaved num_heads rotary_embedding_dim",
    is_packed_batching=0,
    scale=1.0,
)
def _rotary_embedding(call: Call) -> Value:
    x, positions = call[0], call[1]
    if x.rank == 3:
        x = _split_heads(call, x, call.get("num_heads") or x.shape[2] // (2 * call[2].shape[1]))
    if positions.rank < 2:
        positions = call.apply("Add", positions, np.arange(x.shape[2])[None])
    half = (call.get("rotary_embedding_dim") or x.shape[3]) // 2
    cos, sin = (call.apply("Slice", call[index], [0], [half], [1]) for index in (2, 3))
    result = _rotated(call, x, positions, cos, sin, call.get("interleaved", 0))
    if call[0].rank == 4:
        return result
    return call.apply("Reshape", call.apply("Transpose", result, perm=[0, 2, 1, 3]), call[0].shape)


def _cache_with(call: Call, past: Value | None, new: Value, positions: Value, size: int) -> Value:
    """A cache of `size` rows: the past's up to the first of `positions`, and `new` at those."""
    if positions.array is not None and not positions.array[:, 0].any():
        return call.apply("Pad", new, [0] * 6 + [size - new.shape[2], 0])
    rows = np.arange(size)[:, None]
    positions = call.apply("Unsqueeze", positions, [1, 2])
    places = call.like(call.apply("Equal", rows, positions), np.dtype(np.float32))
    cache = call.apply("MatMul", places, new)
    if past is None or not past.size:
        return cache
    is_past = call.apply("Less", rows, call.apply("Slice", positions, [0], [1], [3]))
    longer = call.apply("Pad", past, [0] * 6 + [size - past.shape[2], 0])
    return call.apply("Add", cache, call.apply("Where", is_past, longer, 0.0))


def _for_each_head(call: Call, x: Value, heads: int) -> Value:
    batch, groups, *matrix = x.shape
    shape = [batch, groups, heads // groups, *matrix]
    repeated = call.apply("Expand", call.apply("Unsqueeze", x, [2]), shape)
    return call.apply("Reshape", repeated, [batch, heads, *matrix])


@converts_contrib(
    "GroupQueryAttention",
    inputs=9,
    attributes="do_rotary kv_num_heads local_window_size num_heads qk_norm_epsilon "
    "rotary_interleaved scale softcap",
    causal=1,
    k_quant_type="NONE",
    qk_output=0,
    sliding_window_cache=0,
    smooth_softmax=(0, -1),
    v_quant_type="NONE",
)
def _group_query_attention(call: Call) -> list[Value]:
    heads, groups = call.get("num_heads"), call.get("kv_num_heads")
    batch, length, width = call[0].shape
    counts = [heads, groups, groups]
    if call.optional(1):
        parts = [call[0], call[1], call[2]]
    else:
        sizes = [count * width // sum(counts) for count in counts]
        parts = call.apply_for(3, "Split", call[0], sizes, axis=2)
    query, key, value = (_split_heads(call, *pair) for pair in zip(parts, counts, strict=True))

    total = int(call.constant(6, "total sequence length").item())
    last = call.apply("Reshape", call.like(call[5], _INDEX), [batch, 1])
    # A first prompt may be padded after its last token. Any later step ends at that token.
    positions = Value.constant(np.arange(length)[None])
    if total != length:
        positions = call.apply("Add", last, np.arange(1 - length, 1))
    if call.get("do_rotary"):
        interleaved = call.get("rotary_interleaved", 0)
        query, key = (
            _rotated(call, x, positions, call[7], call[8], interleaved) for x in (query, key)
        )
    size = max(total, call[3].shape[2] if call.optional(3) else 0)
    key = _cache_with(call, call.optional(3), key, positions, size)
    value = _cache_with(call, call.optional(4), value, positions, size)

    newest = call.apply("Unsqueeze", positions, [1, 3])
    limit = call.apply("Min", newest, call.apply("Unsqueeze", last, [1, 3]))
    kept = call.apply("LessOrEqual", np.arange(size), limit)
    if (window := call.get("local_window_size", -1)) >= 0:
        kept = call.apply("And", kept, call.apply("Greater", np.arange(size) + window, limit))
    keys, values = (_for_each_head(call, x, heads) for x in (key, value))
    return [_attended(call, query, keys, values, [_unless(call, kept)]), key, value]
