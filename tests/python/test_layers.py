"""The layers' Python functions. tests/ops checks the kernels behind them."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import autokernel as ak

X = np.random.default_rng(0).standard_normal((2, 4, 5, 6), np.float32)


def close(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, np.float32)
    assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


def test_elementwise_functions_match_numpy(run):
    close(run(ak.unary, "clamp", X), np.maximum(X, 0))
    close(run(ak.unary, "hard_sigmoid", X, 0.2, 0.5), np.clip(0.2 * X + 0.5, 0, 1))
    close(run(ak.binary, "subtract", X, X[0, :, :1]), X - X[0, :, :1])
    less = run(ak.compare, "less", X, X[0])
    assert_array_equal(less, X < X[0], strict=True)  # noqa: SIM300
    close(run(ak.where, less, X, X[0]), np.minimum(X, X[0]))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, "float16", np.float64])
def test_cast_matches_numpy(run, dtype):
    converted = run(ak.cast, 9 * X, dtype)
    assert_array_equal(converted, (9 * X).astype(dtype), strict=True)
    close(run(ak.cast, converted, np.float32), converted.astype(np.float32))


def test_data_moves_as_numpy_moves_it(run):
    close(run(ak.strided_copy, X.T[::-2]), X.T[::-2])
    close(run(ak.gather, X, np.array([[4, -1]]), 2), X.take([[4, -1]], 2))
    with pytest.raises(ValueError, match="an index is 4294967297"):
        run(ak.gather, X, np.array([2**32 + 1]), 2)


def test_attention_matches_numpy(run):
    key, mask = X[:, :1], X[0, 0, :, :1].T
    weights = np.exp(X @ key.swapaxes(2, 3) / X.shape[3] ** 0.5 + mask)
    expected = weights / weights.sum(3, keepdims=True) @ key
    close(run(ak.attention, X, key, key, mask), expected)


def test_attention_takes_groups_lengths_and_causality(run):
    key, lengths = X[:, :2], np.array([[5], [2]], np.int32)
    wide = key.repeat(2, axis=1)
    places = np.arange(5)
    is_seen = places <= np.minimum(places[:, None], lengths[..., None, None] - 1)
    weights = np.exp(X @ wide.swapaxes(2, 3)) * is_seen
    starts = np.zeros((), np.int32)
    result = run(ak.attention, X, key, key, scale=1.0, lengths=lengths, starts=starts, causal=1)
    close(result, weights / weights.sum(3, keepdims=True) @ wide)


def test_decoder_ops_match_numpy(run):
    gains, angles = X[0, 0, 0], X[0, 0, :, :3]
    close(run(ak.rms_norm, X, gains), X / np.sqrt((X * X).mean(-1, keepdims=True) + 1e-5) * gains)
    close(run(ak.gated, X, gains), X / (1 + np.exp(-X)) * gains)
    turned = (X[..., :3] + 1j * X[..., 3:]) * np.exp(1j * angles)
    expected = np.concatenate([turned.real, turned.imag], -1)
    close(run(ak.rotary, X, np.cos(angles), np.sin(angles)), expected)
    cache = np.ones((7, 6), np.float32)
    ak.scatter_rows(X[0, 0, :1], np.array([4]), 7, out=cache)
    assert_array_equal(cache, np.where(np.arange(7)[:, None] == 4, X[0, 0, :1], 1))


def test_reductions_match_numpy(run):
    close(run(ak.reduce, "mean", X, (0, -1)), X.mean((0, -1), keepdims=True))
    close(run(ak.reduce, "max", X), X.max(keepdims=True))
    close(run(ak.softmax, X, 1), np.exp(X) / np.exp(X).sum(1, keepdims=True))
    scale, bias = X[0, 0, :2]
    normal = (X - X.mean(-1, keepdims=True)) / np.sqrt(X.var(-1, keepdims=True) + 0.5)
    close(run(ak.layer_norm, X, scale, bias, 0.5), normal * scale + bias)
    a, b, mean, variance = np.abs(X[0, :, :4, 0, None, None])
    expected = (X - mean) / np.sqrt(variance + 0.5) * a + b
    close(run(ak.batch_norm, X, *(each[:, 0, 0] for each in (a, b, mean, variance)), 0.5), expected)
    normal = (X - X.mean((1, 2, 3), keepdims=True)) / np.sqrt(X.var((1, 2, 3), keepdims=True) + 0.5)
    close(run(ak.group_norm, X, a[:, 0, 0], b[:, 0, 0], 1, 0.5), normal * a + b)


def test_windows_match_numpy(run):
    padded = np.pad(X, [(0, 0), (0, 0), (1, 0), (2, 1)])
    windows = sliding_window_view(padded, (3, 2), (2, 3))[:, :, ::2]
    window = {"stride": (2, 1), "padding": (1, 2, 0, 1)}
    weights, bias = X[:, :, :3, :2], X[0, 0, 0, :2]
    expected = np.einsum("ncyxvu,fcvu->nfyx", windows, weights) + bias[:, None, None]
    close(run(ak.conv, X, weights, bias, activation="clamp", **window), expected.clip(0))
    close(run(ak.pool, "average", X, (3, 2), count_padding=True, **window), windows.mean((4, 5)))
    close(run(ak.resize, X, (10, 18), "nearest"), X.repeat(2, 2).repeat(3, 3))
    close(run(ak.resize, X, (5, 3)), (X[..., ::2] + X[..., 1::2]) / 2)


def test_bytes_match_numpy():
    x, scale, zero = ak.dynamic_quantize(X)
    assert_array_equal(x, ak.quantize(X, scale, zero))
    assert np.abs(ak.dequantize(x, scale, zero) - X).max() <= 0.501 * scale
    weights = np.random.default_rng(1).integers(-128, 128, (3, 4, 3, 3), np.int8)
    centred = x.astype(np.int32) - zero
    windows = sliding_window_view(np.pad(centred, [(0, 0)] * 2 + [(1, 1)] * 2), (3, 3), (2, 3))
    sums = ak.quantized_conv(x, weights, None, zero, stride=2, padding=1, to="i32")
    assert_array_equal(sums, np.einsum("ncyxij,fcij->nfyx", windows[:, :, ::2, ::2], weights))
    matrix = weights.reshape(6, -1)
    close(ak.quantized_matmul(x, matrix, scale, zero), centred @ matrix * scale)


def test_block_weights_match_numpy(run):
    random = np.random.default_rng(1)
    pairs = random.integers(0, 256, (5, 3, 8), np.uint8)
    scales = random.random((5, 3), np.float32) / 8
    nibbles = np.stack([pairs & 15, pairs >> 4], -1).reshape(5, 3, 16)
    weights = ((nibbles - 8.0) * scales[..., None]).reshape(5, 48)
    x = X.reshape(5, 48)
    close(run(ak.block_matmul, x, pairs, scales), x @ weights.T)
    close(run(ak.block_gather, pairs, scales, indices=np.int64([3, -1])), weights[[3, -1]])


def test_halves_are_summed_in_f32(run):
    ones = np.ones(5000, np.float16)
    total = run(ak.reduce, "sum", ones)
    assert (total.dtype, total.item()) == (np.float16, 5000)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="axis is 4"):
        ak.reduce("sum", X, 4)
    with pytest.raises(ValueError, match=r"stride is \(1, 2, 3\)"):
        ak.pool("max", X, 2, stride=(1, 2, 3))
    with pytest.raises(ValueError, match="cannot resize 5 elements to -1"):
        ak.resize(X, -1)
