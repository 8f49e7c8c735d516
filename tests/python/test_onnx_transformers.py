"""The ops of language models' exports, and of encoders after ONNX Runtime's optimiser."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Ours, Writer, check, floats

MICROSOFT = {"domain": "com.microsoft"}


@pytest.fixture
def random():
    return np.random.default_rng(5)


def ints(values):
    return np.array(values, np.int32)


def check_node(backend, op, *inputs, outputs=1, compared=None, constants=(), **attributes):
    """Each array is an input of the model, but for those whose places are in `constants`."""
    feeds = {
        f"x{i}": each for i, each in enumerate(inputs) if each is not None and i not in constants
    }
    names = [f"x{i}" if f"x{i}" in feeds else "" if x is None else x for i, x in enumerate(inputs)]
    add = Writer()
    results = add(op, *names, outputs=outputs, **attributes)
    model = add.model(feeds, [results] if outputs == 1 else results[:compared])
    return check(model, backend, feeds)


def tables(positions, pairs):
    angles = np.outer(np.arange(positions), 100.0 ** -np.linspace(0, 1, pairs))
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


@pytest.mark.parametrize(
    ("tokens", "past", "form"),
    [
        (5, 0, {}),
        (1, 37, {"packed": True, "do_rotary": 1}),
        (7, 9, {"do_rotary": 1, "rotary_interleaved": 1}),
        (9, 0, {"do_rotary": 1, "positions": True, "pairs": 8}),
        (1, 9, {"do_rotary": 1, "positions": True}),
        (6, 11, {"softcap": 1.5, "scale": 0.7}),
        (12, 0, {"local_window_size": 4}),
        (1, 20, {"local_window_size": 4}),
        (3, 8, {"bias": True}),
    ],
)
def test_grouped_query_attention(backend, random, tokens, past, form):
    form = dict(form)
    batch, total = 1 if tokens > 1 and past else 2, past + tokens
    parts = [floats(random, batch, tokens, heads * 32) for heads in (6, 2, 2)]
    if form.pop("packed", False):
        parts = [np.concatenate(parts, -1), None, None]
    caches = [floats(random, batch, 2, past, 32) for _ in range(2)]
    lengths = ints([total - 1] * batch), ints(total)
    turns = tables(64, form.pop("pairs", 16)) if "do_rotary" in form else (None, None)
    places = np.tile(np.arange(past, total) + 3, (batch, 1)) if form.pop("positions", 0) else None
    bias = floats(random, batch, 1, tokens, total) if form.pop("bias", False) else None
    inputs = (*parts, *caches, *lengths, *turns, places, bias)
    heads = {"num_heads": 6, "kv_num_heads": 2}
    check_node(backend, "GroupQueryAttention", *inputs, outputs=3, **heads, **form, **MICROSOFT)


def test_grouped_query_attention_of_sequences_that_differ_in_length(backend, random):
    parts = [floats(random, 3, 1, heads * 16) for heads in (4, 2, 2)]
    caches = [floats(random, 3, 2, 10, 16) for _ in range(2)]
    inputs = (*parts, *caches, ints([9, 0, 4]), ints(10), *tables(16, 8))
    # Past a sequence's length, the present may hold anything.
    form = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "outputs": 3, "compared": 1}
    check_node(backend, "GroupQueryAttention", *inputs, **form, **MICROSOFT)


def key_masks(random, kind, batch, queries, keys):
    ends = random.integers(2, keys + 1, batch)
    return {
        None: None,
        "ends": ints(ends),
        "ends and starts": ints([*ends, *(ends // 2)]),
        "flags": ints(np.arange(keys) < ends[:, None]),
        "flags by query": ints(random.random((batch, queries, keys)) < 0.7),
    }[kind]


@pytest.mark.parametrize(
    ("mask", "past", "causal"),
    [(None, 0, 0), ("ends", 0, 0), ("flags", 6, 0), ("flags by query", 0, 0), (None, 6, 1)],
)
def test_multi_head_attention(backend, random, mask, past, causal):
    parts = [floats(random, 2, 5, 24) for _ in range(3)]
    caches = [floats(random, 2, 3, past, 8) if past else None for _ in range(2)]
    masks = key_masks(random, mask, 2, 5, past + 5), floats(random, 1, 3, 5, past + 5)
    inputs = (*parts, floats(random, 72), *masks, *caches)
    form = {"num_heads": 3, "unidirectional": causal}
    check_node(backend, "MultiHeadAttention", *inputs, outputs=3, **form, **MICROSOFT)


def test_multi_head_attention_over_an_encoders_heads(backend, random):
    inputs = floats(random, 2, 1, 24), floats(random, 2, 3, 40, 8), floats(random, 2, 3, 40, 8)
    check_node(backend, "MultiHeadAttention", *inputs, num_heads=3, **MICROSOFT)


@pytest.mark.parametrize(
    ("mask", "past", "form"),
    [
        (None, 0, {"qkv_hidden_sizes": [30, 30, 12]}),
        ("ends", 0, {}),
        ("ends and starts", 0, {"scale": 0.1}),
        ("flags", 4, {"unidirectional": 1}),
        ("flags by query", 0, {"mask_filter_value": -3.0}),
    ],
)
def test_attention_with_its_projection(backend, random, mask, past, form):
    inputs = floats(random, 2, 5, 20), floats(random, 20, 72) / 4, floats(random, 72)
    inputs += (
        key_masks(random, mask, 2, 5, past + 5),
        floats(random, 2, 2, 3, 4, 8) if past else None,
    )
    form = {"num_heads": 3, "outputs": 2 if past else 1, "constants": (1, 2), **form}
    check_node(backend, "Attention", *inputs, **form, **MICROSOFT)


@pytest.mark.parametrize("scales", [1, 72])
def test_attention_with_a_projection_in_bytes(random, scales):
    x = random.integers(0, 256, (2, 5, 20), np.uint8)
    weights = random.integers(-64, 64, (20, 72), np.int8)
    steps = np.float32(0.01), random.uniform(0.005, 0.01, scales).astype(np.float32)
    inputs = x, weights, floats(random, 72), np.array(steps[0]), steps[1], ints([5, 3])
    inputs += np.array(120, np.uint8), np.zeros(scales, np.int8)
    check_node("cpu", "QAttention", *inputs, constants=(1, 2, 4, 7), num_heads=3, **MICROSOFT)


def test_standard_attention_gives_zeros_for_a_row_with_no_keys(backend, random):
    feeds = {name: floats(random, 1, 2, 3, 8) for name in "qkv"}
    feeds["mask"] = np.array([[True] * 3, [False] * 3, [True, False, False]])
    add = Writer()
    model = add.model(feeds, [add("Attention", *feeds)], opset=23)
    (result,) = Ours(model, backend).run(feeds)
    assert not result[:, :, 1].any()
    np.testing.assert_allclose(result[:, :, 2], feeds["v"][:, :, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "positions", "form"),
    [
        ((2, 5, 48), [[3, 1, 4, 1, 5], [9, 2, 6, 5, 3]], {}),
        ((2, 3, 5, 16), [7], {"interleaved": 1}),
        ((2, 5, 96), [0], {"num_heads": 3, "rotary_embedding_dim": 16}),
    ],
)
def test_onnx_runtimes_rotary_embedding(backend, random, shape, positions, form):
    inputs = floats(random, *shape), np.array(positions), *tables(20, 8)
    check_node(backend, "RotaryEmbedding", *inputs, **form, **MICROSOFT)


@pytest.mark.parametrize("op", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_a_skip_norm_also_gives_its_sum(backend, random, op):
    feeds = {"x": floats(random, 2, 5, 40), "skip": floats(random, 1, 5, 40)}
    add = Writer()
    vectors = [floats(random, 40) for _ in range(2 if "Simplified" in op else 3)]
    normal, _, _, total = add(op, *feeds, *vectors, outputs=4, epsilon=0.1, **MICROSOFT)
    add.nodes[-1].output[1:3] = "", ""
    check(add.model(feeds, [normal, total]), backend, feeds)


@pytest.mark.parametrize("has_options", [False, True])
def test_embeddings_and_their_norm(backend, random, has_options):
    def optional(array):
        return array if has_options else None

    words, segments = (ints(random.integers(0, count, (2, 6))) for count in (50, 2))
    weights = floats(random, 50, 24), floats(random, 9, 24), optional(floats(random, 2, 24))
    inputs = words, optional(segments), *weights, floats(random, 24), floats(random, 24)
    inputs += optional(key_masks(random, "flags", 2, 1, 6)), optional(words % 9)
    form = {"outputs": 3, "constants": range(2, 7)}
    check_node(backend, "EmbedLayerNormalization", *inputs, **form, **MICROSOFT)


def test_embeddings_in_bytes(backend, random):
    words, segments = (ints(random.integers(0, count, (2, 6))) for count in (50, 2))
    shapes = (50, 24), (9, 24), (2, 24), 24, 24
    weights = [random.integers(0, 256, shape, np.uint8) for shape in shapes]
    scales = [np.array(each, np.float32) for each in random.uniform(0.01, 0.02, 5)]
    zeros = [np.array(each, np.uint8) for each in range(100, 150, 10)]
    inputs = words, segments, *weights, key_masks(random, "flags", 2, 1, 6), *scales, *zeros
    form = {"outputs": 2, "constants": {*range(2, 18)} - {7}}
    check_node(backend, "QEmbedLayerNormalization", *inputs, **form, **MICROSOFT)


def test_a_mask_is_summed_after_a_cast(backend):
    add = Writer()
    lengths = add("ReduceSum", add("Cast", "mask", to=TensorProto.INT32), [1], keepdims=0)
    masks = [{"mask": np.tri(3, 5, count, np.int64)} for count in (0, 1)]
    check(add.model(masks[0], [lengths]), backend, *masks)


@pytest.mark.parametrize("op", ["Gelu", "BiasGelu", "FastGelu", "QuickGelu"])
def test_the_fused_gelus(backend, random, op):
    bias = floats(random, 33) if op in ("BiasGelu", "FastGelu") else None
    inputs = [each for each in (floats(random, 2, 5, 33) * 3, bias) if each is not None]
    check_node(backend, op, *inputs, **MICROSOFT)


def test_a_matmul_fused_with_its_transposes_and_scale(backend, random):
    inputs = floats(random, 2, 7, 5), floats(random, 2, 9, 7)
    check_node(backend, "FusedMatMul", *inputs, transA=1, transB=1, alpha=0.5, **MICROSOFT)
