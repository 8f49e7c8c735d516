"""Quantised and half-precision models, in the forms that ONNX Runtime's tools give them."""

import contextlib
from pathlib import Path

import networks
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_models import Ours, Writer, error_of, floats, theirs
from onnxruntime import quantization
from quantize import quantized

import autokernel.onnxruntime as provider

MICROSOFT = {"domain": "com.microsoft"}
U8, I8 = quantization.QuantType.QUInt8, quantization.QuantType.QInt8


@pytest.fixture
def random():
    return np.random.default_rng(3)


def names_of(kernels):
    return {kernel.split(".")[0] for kernel in kernels}


def distance(result, exact):
    return np.sqrt(np.mean((result.astype(np.float64) - exact) ** 2) / np.mean(exact**2.0))


def branches(random):
    """What detectors have: tables, a gate, pools, a resize and a concatenation."""
    add = Writer()

    def conv(x, filters, channels, size, **attributes):
        weights = floats(random, filters, channels, size, size) / (size * channels**0.5)
        return add("Conv", x, weights, floats(random, filters), pads=[size // 2] * 4, **attributes)

    x = conv("image", 16, 3, 3)
    x = add("Mul", x, add("Sigmoid", x))
    x = add("Mul", x, add("Sigmoid", conv(add("GlobalAveragePool", x), 16, 16, 1)))
    low = conv(add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]), 16, 8, 3, group=2)
    high = add("Resize", add("LeakyRelu", low), "", np.float32([1, 1, 2, 2]))
    x = add("Concat", x, high, axis=1)
    x = conv(add("MaxPool", x, kernel_shape=[3, 3]), 8, 32, 3, dilations=[2, 2])
    return add.model({"image": floats(random, 1, 3, 32, 32)}, [x], opset=17)


NETWORKS = {
    "resnet": lambda _: networks.resnet("resnet18", networks.seeded(1), width=8, classes=50),
    "mobilenet": lambda _: networks.mobilenet_v2(networks.seeded(1), width=2, classes=50),
    "branches": branches,
}


@pytest.mark.parametrize(
    ("network", "form", "activations", "weights", "per_channel"),
    [
        ("resnet", "QDQ", U8, I8, True),
        ("resnet", "QOperator", U8, U8, False),
        ("mobilenet", "QDQ", I8, I8, True),
        ("mobilenet", "QOperator", U8, I8, True),
        ("branches", "QDQ", U8, I8, False),
        ("branches", "QOperator", U8, I8, True),
    ],
)
def test_a_network_stays_in_bytes_and_is_as_near_to_f32_as_onnx_runtimes(
    random, network, form, activations, weights, per_channel
):
    real, feeds = NETWORKS[network](random), {"image": floats(random, 4, 3, 32, 32)}
    model = quantized(
        real,
        [feeds],
        quant_format=quantization.QuantFormat[form],
        activation_type=activations,
        weight_type=weights,
        per_channel=per_channel,
    )
    ours = Ours(model, "cpu")
    (result,), (exact,) = ours.run(feeds), theirs(real).run(None, feeds)
    # Unoptimised, it does just what the model says. Its fast kernels saturate on some processors.
    (peer,) = theirs(model, optimise=False).run(None, feeds)
    assert distance(result, exact) <= 1.15 * distance(peer, exact)
    kernels = [kernel.split(".")[0] for kernel in ours.kernels()]
    assert not {"conv", "gemm", "add", "binary", "unary", "elementwise", "reduce"} & set(kernels)
    assert kernels.count("quantize") == kernels.count("dequantize") == 1
    if network != "branches":
        assert "quantized_binary" not in kernels, "a residual was not fused"


def test_a_gpu_with_no_tensor_cores_runs_the_qdq_form_in_f32(backend, random):
    add = Writer()
    x = add("DequantizeLinear", add("QuantizeLinear", "x", 0.05, np.int8(3)), 0.05, np.int8(3))
    weights = add("DequantizeLinear", random.integers(-99, 99, (20, 9), np.int8), floats(random, 9))
    feeds = {"x": floats(random, 5, 20)}
    model = add.model(feeds, [add("MatMul", x, weights)])
    ours = Ours(model, backend)
    assert error_of(ours.run(feeds)[0], theirs(model, optimise=False).run(None, feeds)[0]) < 1e-5
    assert ("quantized_matmul" if ours.backend != "opencl" else "gemm") in names_of(ours.kernels())


@pytest.mark.parametrize("weights_type", [np.int8, np.uint8])
def test_dynamic_int8_is_one_kernel_after_quantising(backend, random, weights_type):
    add = Writer()
    whole, scale, zero = add("DynamicQuantizeLinear", "x", outputs=3)
    # Larger weights would saturate ONNX Runtime's sums on a processor without VNNI.
    weights = random.integers(0, 64, (40, 24)).astype(weights_type)
    sums = add("MatMulInteger", whole, weights, zero, np.full(24, 30, weights_type))
    scales = add("Mul", scale, np.abs(floats(random, 24)) / 200)
    x = add("Add", add("Mul", add("Cast", sums, to=TensorProto.FLOAT), scales), floats(random, 24))
    x = add("Gelu", add("Add", x, "r"))
    feeds = {"x": floats(random, 2, 7, 40), "r": floats(random, 2, 7, 24)}
    model = add.model(feeds, [x])
    ours, reference = Ours(model, backend), theirs(model, optimise=False)
    assert error_of(ours.run(feeds)[0], reference.run(None, feeds)[0]) < 1e-5
    assert [each.split(".")[0] for each in ours.kernels()] == [
        "dynamic_quantize",
        "quantized_matmul",
    ]
    feeds["r"] = floats(random, 2, 7, 1)  # The kernel does not take this one.
    assert error_of(ours.run(feeds)[0], reference.run(None, feeds)[0]) < 1e-5


def test_dynamic_convolutions_and_onnx_runtimes_fused_matmul_are_taken(random):
    add = Writer()
    whole, scale, zero = add("DynamicQuantizeLinear", "x", outputs=3)
    weights = random.integers(0, 128, (6, 4, 3, 3), np.uint8)
    sums = add("ConvInteger", whole, weights, zero, np.uint8(60), pads=[1] * 4)
    x = add("Mul", add("Cast", sums, to=TensorProto.FLOAT), add("Mul", scale, 0.01))
    x = add("Add", x, floats(random, 1, 6, 1, 1))
    matrix = random.integers(-60, 60, (9, 5), np.int8)
    y = add("DynamicQuantizeMatMul", "x", matrix, 0.02, "", floats(random, 5), **MICROSOFT)
    feeds = {"x": floats(random, 2, 4, 8, 9)}
    model = add.model(feeds, [x, y])
    ours = Ours(model, "cpu")
    for result, expected in zip(ours.run(feeds), theirs(model).run(None, feeds), strict=True):
        assert error_of(result, expected) < 1e-5
    assert names_of(ours.kernels()) - {"strided_copy"} == {
        "dynamic_quantize",
        "quantized_conv",
        "quantized_matmul",
    }


def blocks_of(random, rows, depth, bits, size, has_zeros):
    count = -(-depth // size)
    return (
        random.integers(0, 256, (rows, count, size * bits // 8), np.uint8),
        floats(random, rows, count) / 2**bits,
        random.integers(0, 256, (rows, -(-count * bits // 8)), np.uint8) if has_zeros else "",
    )


@pytest.mark.parametrize(
    ("bits", "size", "has_zeros", "level"),
    [(4, 32, False, 0), (4, 16, True, 4), (8, 64, True, 0), (8, 128, False, 4)],
)
def test_matmul_n_bits_keeps_f32_unless_the_model_asks(
    backend, random, bits, size, has_zeros, level
):
    operands, bias = blocks_of(random, 24, 150, bits, size, has_zeros), floats(random, 24)
    feeds = {"x": floats(random, 2, 5, 150)}

    def model(accuracy):
        add = Writer()
        form = {"K": 150, "N": 24, "bits": bits, "block_size": size, "accuracy_level": accuracy}
        x = add("MatMulNBits", "x", *operands, **form, **MICROSOFT)
        return add.model(feeds, [add("Relu", add("Add", x, bias))])

    ours = Ours(model(level), backend)
    (result,), (exact,) = ours.run(feeds), theirs(model(0)).run(None, feeds)
    (kernel,) = ours.kernels()
    assert kernel.startswith("block_matmul")
    assert level == 4 or "int8" not in kernel
    assert error_of(result, exact) < (2e-2 if "int8" in kernel else 1e-5)


def with_nibbles(model, names, kind):
    """Makes those constants 4-bit ones."""
    proto = onnx.load_from_string(model)
    for each in proto.graph.initializer:
        if each.name in names:
            values = numpy_helper.to_array(each)
            each.CopyFrom(
                helper.make_tensor(each.name, kind, values.shape, values.ravel().tolist())
            )
    return proto.SerializeToString()


@pytest.mark.parametrize("kind", ["INT4", "UINT4", "UINT8"])
def test_gather_block_quantized_reads_the_table_as_it_is(backend, random, kind):
    add, low = Writer(), -8 if kind == "INT4" else 0
    count = 4 if ort.__version__.startswith("1.24") else 3  # That one misreads an odd count.
    data, scales, zeros = blocks_of(random, 11, 32 * count, 4, 32, True)
    if kind != "UINT8":
        data, zeros = (
            random.integers(low, low + 16, (11, n), np.int8) for n in (32 * count, count)
        )
    table, middles = add.constant(data.reshape(11, -1)), add.constant(zeros)
    y = add("GatherBlockQuantized", table, "i", scales, middles, block_size=32, **MICROSOFT)
    feeds = {"i": np.array([[3, -1, 0], [10, 3, 7]])}
    model = add.model(feeds, [y])
    if kind != "UINT8":
        model = with_nibbles(model, {table, middles}, getattr(TensorProto, kind))
    ours = Ours(model, backend)
    assert error_of(ours.run(feeds)[0], theirs(model).run(None, feeds)[0]) < 1e-6
    assert names_of(ours.kernels()) == {"block_gather"}


@pytest.mark.parametrize("blocked", [True, False])
def test_weights_alone_in_qdq_form_stay_narrow(random, blocked):
    add = Writer()
    data = add.constant(random.integers(*((-8, 8) if blocked else (-128, 128)), (80, 21), np.int8))
    form = {"axis": 0, "block_size": 32} if blocked else {}
    scales = floats(random, 3, 21) if blocked else floats(random, 21)
    feeds = {"x": floats(random, 4, 80)}
    model = add.model(feeds, [add("MatMul", "x", add("DequantizeLinear", data, scales, **form))])
    model = with_nibbles(model, {data} if blocked else {}, TensorProto.INT4)
    ours = Ours(model, "cpu")
    assert error_of(ours.run(feeds)[0], theirs(model, optimise=False).run(None, feeds)[0]) < 1e-5
    (kernel,) = ours.kernels()
    assert kernel.startswith(f"block_matmul.f32.rows{4 if blocked else 8}")


@pytest.mark.parametrize(
    ("scale", "zero", "form", "words"),
    [
        (np.ones(3, np.float32), "", {}, r"the scale has shape \(3\)"),
        (np.ones(4, np.float32), np.zeros(2, np.uint8), {}, r"the zero point has shape \(2\)"),
        (np.ones((2, 3), np.float32), "", {"block_size": 2}, "block size of 2"),
        (np.float32("nan"), "", {}, 'the scale "c0" holds nan'),
        (np.float32(0), "", {}, 'the scale "c0" holds 0'),
    ],
)
def test_a_malformed_scale_is_named(random, scale, zero, form, words):
    add, feeds = Writer(), {"x": floats(random, 2, 4)}
    model = add.model(feeds, [add("QuantizeLinear", "x", scale, zero, **form)])
    with pytest.raises(Exception, match=words):
        provider.session(model, backend="cpu", fallback=False).run(None, feeds)


def test_a_malformed_block_form_is_named(random):
    weights, scales, _ = blocks_of(random, 4, 64, 4, 32, False)
    for size, given, words in [(24, scales, "block_size is 24"), (32, scales[1:], "the scales")]:
        add = Writer()
        y = add("MatMulNBits", "x", weights, given, K=64, N=4, block_size=size, **MICROSOFT)
        events = []
        with contextlib.suppress(Exception):  # ONNX Runtime's own kernel may refuse it too.
            provider.session(add.model({"x": floats(random, 1, 64)}, [y]), on_event=events.append)
        assert words in events[0].detail


def narrow_network(random, cast):
    """Its weights are exact in both narrow types."""
    add = Writer()

    def weights(*shape):
        return cast(add, np.round(floats(random, *shape) * 16) / 128)

    x = add("Relu", add("Conv", cast(add, "x"), weights(20, 4, 5, 5), weights(20), strides=[2, 2]))
    x = add("Add", x, add("Conv", x, weights(20, 1, 3, 3), group=20, pads=[1] * 4))
    x = add("Flatten", add("GlobalAveragePool", add("Conv", x, weights(40, 20, 1, 1))))
    x = add("LayerNormalization", x, weights(40), weights(40))
    x = add("Softmax", add("Gemm", x, weights(9, 40), weights(9), transB=1))
    return add, add("Cast", x, to=TensorProto.FLOAT)


@pytest.mark.parametrize(("kind", "name"), [("FLOAT16", "f16"), ("BFLOAT16", "bf16")])
def test_a_narrow_model_runs_whole_with_narrow_weights(backend, kind, name):
    feeds = {"x": np.round(floats(np.random.default_rng(1), 2, 4, 15, 15) * 16) / 16}
    add, y = narrow_network(np.random.default_rng(2), lambda _, value: value)
    (exact,) = theirs(add.model(feeds, [y], opset=22)).run(None, feeds)
    to = getattr(TensorProto, kind)
    add, y = narrow_network(np.random.default_rng(2), lambda add, value: add("Cast", value, to=to))
    ours = Ours(add.model(feeds, [y], opset=22), backend, optimise=False)
    error = error_of(ours.run(feeds)[0], exact)
    if ours.backend == "cuda" or (ours.backend != "cpu" and name == "f16"):  # So are its results.
        assert error < {"f16": 2**-10, "bf16": 2**-7}[name]
        assert {"conv", "gemm"} <= {
            each.split(".")[0] for each in ours.kernels() if f".{name}." in each
        }
        return
    assert error < 1e-5
    narrow = {each.split(".")[0] for each in ours.kernels() if f".f32_{name}" in each}
    assert narrow == ({"conv", "gemm"} if ours.backend == "cpu" else {"gemm"})


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("ReduceL2", {}),
        ("ReduceLogSum", {}),
        ("LpNormalization", {}),
        ("MeanVarianceNormalization", {}),
        ("GlobalLpPool", {}),
        ("LpPool", {"kernel_shape": [3, 3]}),
        ("LRN", {"size": 3}),
        ("Asinh", {}),
    ],
)
def test_what_would_overflow_f16_within_a_node_does_not(backend, random, op, attributes):
    shape = (
        (2, 4, 128, 128) if op in ("Asinh", "LRN") else (2, 4, 6, 8)
    )  # Large chains may run apart.
    feeds = {"x": random.integers(300, 2000, shape).astype(np.float32)}
    add = Writer()
    (exact,) = theirs(add.model(feeds, [add(op, "x", **attributes)], opset=17)).run(None, feeds)
    add = Writer()
    y = add(op, add("Cast", "x", to=TensorProto.FLOAT16), **attributes)
    model = add.model(feeds, [add("Cast", y, to=TensorProto.FLOAT)], opset=17)
    assert error_of(Ours(model, backend, optimise=False).run(feeds)[0], exact) < 2**-9


def test_bf16_dot_products_are_used_only_if_allowed(random):
    model = networks.resnet("resnet18", networks.seeded(1), width=8, classes=50)
    feeds = {"image": floats(random, 2, 3, 32, 32)}
    (exact,) = theirs(model).run(None, feeds)
    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    for allowed in (False, True):
        ours = Ours(model, "cpu", allow_bf16=allowed)
        error = error_of(ours.run(feeds)[0], exact)
        rounds = any(".bf16" in kernel for kernel in ours.kernels())
        assert rounds == (allowed and has_bf16)
        assert error < (3e-2 if rounds else 1e-4)


def test_gelu_is_fused_though_its_constants_are_rounded_to_f16(random):
    def kernels(divisor):
        add = Writer()
        x = add("Cast", "x", to=TensorProto.FLOAT16)
        x = add("MatMul", x, floats(random, 8, 8).astype(np.float16))
        gate = add("Add", add("Erf", add("Div", x, np.float16(divisor))), np.float16(1))
        y = add("Cast", add("Mul", add("Mul", x, gate), np.float16(0.5)), to=TensorProto.FLOAT)
        feeds = {"x": floats(random, 5, 8)}
        model = add.model(feeds, [y])
        ours = Ours(model, "cpu")
        assert error_of(ours.run(feeds)[0], theirs(model).run(None, feeds)[0]) < 2e-3
        return names_of(ours.kernels())

    assert "elementwise" not in kernels(2**0.5)
    assert "elementwise" in kernels(1.416)
