"""Whole language models, token by token."""

import decoders
import networks
import numpy as np
import pytest
from chat import Decoder
from onnx_models import Ours, Writer, check, error_of, floats, theirs

LLAMA = decoders.Llama(layers=2, width=96, hidden=160, heads=6, groups=2, words=200, positions=400)
TEXT = np.random.default_rng(7).integers(0, LLAMA.words, (3, 300))


def llama(quantised):
    return decoders.decoder(LLAMA, networks.seeded(1), quantised)


def logits_in_pieces(session, text, cuts, capacity=0):
    decoder = Decoder(session, capacity, len(text))
    for rows in decoder.cache.values():
        rows.fill(np.nan)
    return np.concatenate([decoder.logits(each) for each in np.split(text, cuts, 1)], 1)


@pytest.mark.parametrize("capacity", [0, 32], ids=["growing", "shared"])
def test_the_builders_form_gives_onnx_runtimes_logits(backend, capacity):
    model, text, cuts = llama(quantised=False), TEXT[:1, :20], [9, 10, 11, 12, 13, 19]
    ours = Ours(model, backend, profile=False)
    expected = logits_in_pieces(theirs(model), text, cuts)
    assert error_of(logits_in_pieces(ours.session, text, cuts, capacity), expected) < 1e-4
    assert ours.claimed and not ours.declined


def test_4_bits_are_as_near_to_f32_as_in_onnx_runtime(backend):
    model, text = llama(quantised=True), TEXT[:1, :20]
    exact = logits_in_pieces(theirs(llama(quantised=False)), text, [19])
    ours, other = (
        np.linalg.norm(logits_in_pieces(session, text, [19], 20) - exact)
        for session in (Ours(model, backend, profile=False).session, theirs(model))
    )
    assert ours < 1.05 * other


def test_4_bit_logits_do_not_depend_on_the_batch_the_cuts_the_cache_or_the_threads():
    one, three = (Ours(llama(True), "cpu", profile=False, threads=n).session for n in (1, 3))
    expected = logits_in_pieces(one, TEXT[:1], [])
    cuts = [1, 2, 5, 77, 78, 256, 257, 299]
    np.testing.assert_array_equal(logits_in_pieces(one, TEXT[:1], cuts), expected)
    np.testing.assert_array_equal(logits_in_pieces(three, TEXT[:1], cuts, 333), expected)
    np.testing.assert_array_equal(logits_in_pieces(three, TEXT, cuts, 300)[:1], expected)


def test_a_length_past_the_capacity_is_an_error_that_leaves_the_cache_whole(backend):
    session = Ours(llama(quantised=False), backend, profile=False).session
    decoder = Decoder(session, capacity=8)
    decoder.logits(TEXT[:1, :6])
    before = {name: rows.copy() for name, rows in decoder.cache.items()}
    with pytest.raises(Exception, match=r"\b9\b"):
        decoder.logits(TEXT[:1, 6:9])
    for name, rows in before.items():
        np.testing.assert_array_equal(decoder.cache[name], rows)
    expected = logits_in_pieces(session, TEXT[:1, :8], [])[:, 6:]
    assert error_of(decoder.logits(TEXT[:1, 6:8]), expected) < 1e-5


def repeated(add, heads):
    """As Transformers gives each of 2 heads to 3 queries."""
    batch, tokens = (add("Shape", heads, start=axis, end=axis + 1) for axis in (0, 2))
    spread = add("Expand", add("Unsqueeze", heads, [2]), [1, 1, 3, 1, 1])
    return add("Reshape", spread, add("Concat", batch, [6], tokens, [16], axis=0))


def attention_in_pieces(add, query, key, value, mask):
    key = add("Transpose", key, perm=[0, 1, 3, 2])
    scores = add("MatMul", add("Mul", query, 0.5), add("Mul", key, 0.5))
    weights = add("Softmax", add("Add", scores, mask))
    return add("MatMul", add("Where", add("IsNaN", weights), 0.0, weights), value)


@pytest.mark.parametrize("exporter", ["optimum", "dynamo"])
def test_repeated_heads_are_not_copied(backend, exporter):
    random, add = np.random.default_rng(1), Writer()
    feeds = {"q": floats(random, 2, 6, 3, 16), "mask": floats(random, 2, 1, 3, 9)}
    feeds |= {name: floats(random, 2, 2, 9, 16) for name in "kv"}
    inputs = "q", repeated(add, "k"), repeated(add, "v"), "mask"
    y = attention_in_pieces(add, *inputs) if exporter == "optimum" else add("Attention", *inputs)
    ours = check(add.model(feeds, [y], opset=23), backend, feeds)
    assert {kernel.split(".")[0].split("_")[0] for kernel in ours.kernels()} == {"attention"}


def test_an_rms_norm_in_pieces_and_a_gate_are_one_kernel_each(backend):
    random, add = np.random.default_rng(1), Writer()
    feeds = {"x": floats(random, 2, 5, 48)}
    root = add("Sqrt", add("Add", add("ReduceMean", add("Pow", "x", 2.0), [-1]), 1e-5))
    x = add("Mul", floats(random, 48), add("Mul", "x", add("Div", 1.0, root)))
    gate, up = (add("MatMul", x, floats(random, 48, 80) / 7) for _ in range(2))
    y = add("Mul", add("Mul", gate, add("Sigmoid", gate)), up)
    ours = check(add.model(feeds, [y]), backend, feeds)
    others = [kernel.split(".")[0] for kernel in ours.kernels() if not kernel.startswith("gemm")]
    assert others == ["rms_norm", "gated"]
