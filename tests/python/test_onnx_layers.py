"""Seeded windows, recurrent layers, transforms and indexing, beside ONNX Runtime's own kernels."""

import numpy as np
import pytest
from onnx_models import Ours, Writer, check, error_of, floats

SEEDS = range(12)


def check_node(backend, op, inputs, *constants, outputs=1, opset=21, tolerance=1e-4, **attributes):
    """`inputs` has a list of arrays for each run."""
    write = Writer()
    feed_sets = [{f"x{i}": array for i, array in enumerate(each)} for each in inputs]
    results = write(op, *feed_sets[0], *constants, outputs=outputs, **attributes)
    model = write.model(feed_sets[0], results if outputs > 1 else [results], opset)
    return check(model, backend, *feed_sets, tolerance=tolerance)


def between(random, least, most, count):
    return [int(each) for each in random.integers(least, most + 1, count)]


def images(random, channels, axes, least):
    """Two runs, of different sizes."""
    return [
        [floats(random, batch, channels, *between(random, least, least + 5, axes))]
        for batch in (2, 1)
    ]


@pytest.mark.parametrize("axes", [1, 3])
def test_convolutions_and_pools_of_signals_and_volumes(backend, axes):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        groups, channels, filters = between(random, 1, 2, 1) + between(random, 1, 9, 2)
        size = between(random, 1, 3, axes)
        window = {"strides": between(random, 1, 2, axes), "kernel_shape": size}
        window["pads"] = [int(random.integers(each)) for each in size * 2]
        xs = images(random, groups * channels, axes, 5)
        weights, bias = (
            floats(random, groups * filters, channels, *size),
            floats(random, groups * filters),
        )
        dilations = between(random, 1, 2, axes)
        check_node(backend, "Conv", xs, weights, bias, group=groups, dilations=dilations, **window)
        same = {"auto_pad": ("SAME_UPPER", "SAME_LOWER")[seed % 2], "strides": window["strides"]}
        check_node(backend, "Conv", xs, weights, group=groups, **same)
        check_node(backend, ("MaxPool", "AveragePool", "LpPool")[seed % 3], xs, **window)


@pytest.mark.parametrize(
    ("channels", "taps", "stride", "dilation"), [(1, 255, 1, 1), (1, 31, 3, 2), (32, 7, 2, 1)]
)
def test_one_long_filter(backend, channels, taps, stride, dilation):
    random = np.random.default_rng(0)
    window = {"strides": [stride], "dilations": [dilation], "pads": [taps // 2, 2]}
    weights = floats(random, 1, channels, taps)
    check_node(
        backend, "Conv", images(random, channels, 1, 600), weights, floats(random, 1), **window
    )


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_transposed_convolutions(backend, axes):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        groups, channels, filters = between(random, 1, 3, 3)
        size, strides = between(random, 1, 5, axes), between(random, 1, 3, axes)
        window = {"strides": strides, "dilations": between(random, 1, 2, axes), "group": groups}
        if seed % 4 == 0:
            window["auto_pad"] = ("SAME_UPPER", "SAME_LOWER")[seed % 8 // 4]
        else:
            window["pads"] = between(random, 0, 1, 2 * axes)
            window["output_padding"] = [int(random.integers(each)) for each in strides]
        weights, bias = (
            floats(random, groups * channels, filters, *size),
            floats(random, groups * filters),
        )
        check_node(
            backend,
            "ConvTranspose",
            images(random, groups * channels, axes, 3),
            weights,
            bias,
            **window,
        )


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_a_pad_is_written_around_what_comes_before_it(backend, mode):
    random = np.random.default_rng(0)
    feeds = {"x": floats(random, 2, 9, 5, 6)}
    write = Writer()
    x = write("Conv", "x", floats(random, 8, 9, 3, 3), pads=[1] * 4)
    padded = write("Pad", x, np.array([0, 0, 2, 1, 0, 0, 3, 4]), 1.5, mode=mode)
    results = [write("Conv", padded, floats(random, 4, 8, 3, 3))]
    check(write.model(feeds, results), backend, feeds, {"x": floats(random, 1, 9, 7, 5)})
    integers = random.integers(-9, 9, (4, 5, 6))
    cropping = np.array([1, -1, 0, 2, 2, -2 if mode == "constant" else 0])
    check_node(
        backend, "Pad", [[integers]], cropping if mode != "wrap" else abs(cropping), mode=mode
    )


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers_on_sequences_of_different_lengths(backend, op, gates):
    for seed in range(6):
        random = np.random.default_rng(seed)
        direction = ("forward", "reverse", "bidirectional")[seed % 3]
        ways, size = 1 + seed % 3 // 2, int(random.integers(1, 20))
        attributes = {"hidden_size": size, "direction": direction}
        if op == "GRU":
            attributes["linear_before_reset"] = seed % 2
        weights = [floats(random, ways, gates * size, depth) / 3 for depth in (5, size)]
        feed_sets = []
        for steps, batch in ((4, 3), (7, 1)):
            states = {name: floats(random, ways, batch, size) for name in "hc"[: 1 + gates // 4]}
            lengths = random.integers(1, steps + 1, batch, np.int32)
            feed_sets.append({"x": floats(random, steps, batch, 5), "lengths": lengths} | states)
        write = Writer()
        rest = [*list(feed_sets[0])[1:], *[floats(random, ways, 3 * size)] * (op == "LSTM")]
        rest = [floats(random, ways, 2 * gates * size), *rest] if seed > 0 else []
        results = write(op, "x", *weights, *rest, outputs=2 + gates // 4, **attributes)
        check(write.model(feed_sets[0], results), backend, *feed_sets)


@pytest.mark.parametrize("length", [1, 10, 67, 400, 2 * 263, 4099])
def test_fourier_transforms_of_any_length_match_numpy(backend, length):
    x = floats(np.random.default_rng(0), 2, length, 3, 2)
    write = Writer()
    results = [write("DFT", "x", "", np.array(1), inverse=inverse) for inverse in (0, 1)]
    ours = Ours(write.model({"x": x}, results), backend).run({"x": x})
    for result, transform in zip(ours, (np.fft.fft, np.fft.ifft), strict=True):
        expected = transform(x[..., 0].astype(np.float64) + 1j * x[..., 1], axis=1)
        assert (
            error_of(result, np.stack([expected.real, expected.imag], -1).astype(np.float32)) < 1e-5
        )


def test_short_time_fourier_transform(backend):
    random = np.random.default_rng(0)
    signals = [[floats(random, batch, length, 1)] for batch, length in ((1, 900), (2, 333))]
    check_node(backend, "STFT", signals, np.array(40), floats(random, 128))


@pytest.mark.parametrize(
    "equation",
    [
        "bhqd,bhkd->bhqk",
        "ij,jk,kl->li",
        "...ii->...i",
        "i,j",
        "bij,bj",
        "...ab,b...->a...",
        "iij,jk->",
        "aB,aB->a",
    ],
)
def test_einsum_matches_numpy(backend, equation):
    random = np.random.default_rng(0)
    terms = equation.partition("->")[0].replace("...", "yz").split(",")
    feeds = {
        f"x{i}": floats(random, *(2 + ord(label) % 5 for label in term))
        for i, term in enumerate(terms)
    }
    write = Writer()
    model = write.model(feeds, [write("Einsum", *feeds, equation=equation)])
    (result,) = Ours(model, backend).run(feeds)
    assert error_of(result, np.asarray(np.einsum(equation, *feeds.values()))) < 1e-5


@pytest.mark.parametrize("op", ["InstanceNormalization", "GroupNormalization"])
def test_norms_of_images_whose_channels_are_last(backend, op):
    random = np.random.default_rng(0)
    feeds = {"x": floats(random, 2, 3, 20, 21)}
    write = Writer()
    x = write("Conv", "x", floats(random, 12, 3, 3, 3), floats(random, 12) * 30)
    groups = {"num_groups": 3} if op == "GroupNormalization" else {}
    result = write(op, x, floats(random, 12), floats(random, 12), **groups)
    check(write.model(feeds, [result]), backend, feeds, {"x": floats(random, 1, 3, 4, 5)})


def test_a_masked_update_follows_the_data_from_run_to_run(backend):
    random = np.random.default_rng(0)
    feed_sets = [{"x": floats(random, 3, 7) + shift} for shift in (0, 0, -9, 9)]
    write = Writer()
    points = write("Transpose", write("NonZero", write("Greater", "x", 0.0)))
    logarithms = write("Log", write("GatherND", "x", points))
    check(
        write.model(feed_sets[0], [write("ScatterND", "x", points, logarithms)]),
        backend,
        *feed_sets,
    )


@pytest.mark.parametrize("op", ["GatherND", "ScatterND"])
def test_a_coordinate_past_its_own_axis_is_an_error(backend, op):
    x, write = np.zeros((3, 4), np.float32), Writer()
    feeds = {"x": x, "points": np.array([[0, 4]])}
    result = write(op, *feeds, *[np.ones(1, np.float32)] * (op == "ScatterND"))
    with pytest.raises(Exception, match="an index is"):
        Ours(write.model(feeds, [result]), backend).run(feeds)


@pytest.mark.parametrize(
    "dtype", [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]
)
def test_integers_wrap_as_their_type_does(backend, dtype):
    random, limits = np.random.default_rng(0), np.iinfo(dtype)
    x, y = (random.integers(limits.min, limits.max, shape, dtype) for shape in ((5, 19), 19))
    feeds, write = {"x": x, "y": y | 2}, Writer()
    functions = {
        "Add": np.add,
        "Mul": np.multiply,
        "Mod": np.mod,
        "BitwiseXor": np.bitwise_xor,
        "Less": np.less,
    }
    model = write.model(feeds, [write(op, "x", "y") for op in functions])
    for result, function in zip(Ours(model, backend).run(feeds), functions.values(), strict=True):
        np.testing.assert_array_equal(result, function(*feeds.values()))


def test_a_triangle_of_bools(backend):
    flags = np.random.default_rng(0).random((2, 5, 7)) < 0.7
    check_node(backend, "Trilu", [[flags]], np.array(1), tolerance=0)


@pytest.mark.parametrize(("batch", "side", "stride"), [(1, 131, 1), (2, 150, 2), (25, 24, 1)])
def test_an_inverted_residual_block_runs_in_bands_when_it_is_large(batch, side, stride):
    random = np.random.default_rng(0)
    feeds, write = {"x": floats(random, batch, 8, side, side - 3)}, Writer()
    x = write("Relu", write("Conv", "x", floats(random, 48, 8, 1, 1), floats(random, 48)))
    window = {"group": 48, "pads": [2, 2, 1 + stride % 2, 2], "strides": [stride] * 2}
    x = write(
        "HardSwish", write("Conv", x, floats(random, 48, 1, 5, 5), floats(random, 48), **window)
    )
    x = write("Conv", x, floats(random, 8, 48, 1, 1))
    model = write.model(feeds, [write("Add", x, "x") if stride == 1 else x])
    small = {"x": floats(random, 1, 8, 9, 9)}
    for each, is_banded in ((feeds, True), (small, False)):
        kernels = check(model, "cpu", each, threads=1).kernels()
        assert (sum("depthwise" in kernel for kernel in kernels) > 1) == is_banded


@pytest.mark.parametrize("reader", [None, "Relu", "Concat"])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_an_image_is_enlarged_into_any_layout(backend, mode, reader):
    random = np.random.default_rng(0)
    feeds, write = {"x": floats(random, 2, 3, 5, 9)}, Writer()
    x = write("Conv", "x", floats(random, 21, 3, 1, 1))
    scales = np.float32([1, 1, 3.3, 2])
    y = write("Resize", x, "", scales, mode=mode)
    if reader == "Concat":
        y = write("Concat", y, write("Resize", x, "", scales), axis=1)
    y = write("MaxPool", write("Relu", y), kernel_shape=[2, 1]) if reader else y
    check(write.model(feeds, [y]), backend, feeds, {"x": floats(random, 1, 3, 11, 2)})


@pytest.mark.parametrize("op", ["ReduceMean", "ReduceMax"])
def test_a_large_image_is_reduced_a_row_at_a_time(backend, op):
    random = np.random.default_rng(0)
    feeds, write = {"x": floats(random, 2, 3, 61, 47)}, Writer()
    y = write(op, write("Conv", "x", floats(random, 24, 3, 1, 1)), [2, 3])
    kernels = check(write.model(feeds, [y]), backend, feeds).kernels()
    assert sum(kernel.startswith("reduce") for kernel in kernels) == 1 + backend.startswith("cpu")
