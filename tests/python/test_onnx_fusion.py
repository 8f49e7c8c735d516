"""Nodes that run as one call, and the near misses that must not."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Writer, check, floats

RANDOM = np.random.default_rng(0)
ROWS = {"x": floats(RANDOM, 2, 5, 12)}
IMAGES = {"x": floats(RANDOM, 2, 16, 7, 9)}


def calls(backend, build, feeds=ROWS, opset=11, **keywords):
    """The ops that ran, once the results have matched ONNX Runtime's."""
    add = Writer()
    results = build(add)
    model = add.model(feeds, results if isinstance(results, list) else [results], opset)
    ours = check(model, backend, feeds, feeds, optimise=False, **keywords)
    return [kernel.partition(".")[0] for kernel in ours.kernels()]


def normalised(add, x, axes=(-1,), square="Pow", epsilon=1e-5):
    centred = add("Sub", x, add("ReduceMean", x, axes=axes))
    squares = add(square, centred, 2.0 if square == "Pow" else centred)
    return add(
        "Div", centred, add("Sqrt", add("Add", add("ReduceMean", squares, axes=axes), epsilon))
    )


def gate(add, x, root=2**0.5):
    return add("Add", add("Erf", add("Div", x, root)), 1.0)


def gelu(add, x):
    return add("Mul", add("Mul", x, gate(add, x)), 0.5)


def tanh_gelu(add, x):
    inner = add("Mul", 0.7978846, add("Add", x, add("Mul", add("Pow", x, 3.0), 0.044715)))
    return add("Mul", add("Mul", x, 0.5), add("Add", add("Tanh", inner), 1.0))


def factored_tanh_gelu(add, x):
    factor = add("Add", 1.0, add("Mul", add("Mul", 0.044715, x), x))
    inner = add("Mul", add("Mul", 0.7978846, x), factor)
    return add("Mul", add("Mul", x, 0.5), add("Add", 1.0, add("Tanh", inner)))


def attention(add, query="x", mask=None, axis=-1, divisor=3.0):
    scores = add("Div", add("MatMul", query, add("Transpose", "x", perm=[0, 2, 1])), divisor)
    return add(
        "MatMul",
        add("Softmax", scores if mask is None else add("Add", mask, scores), axis=axis),
        "x",
    )


WHOLE = {
    "layer_norm": [
        lambda add: normalised(add, "x"),
        lambda add: normalised(add, "x", (1, 2), "Mul"),
        lambda add: add(
            "Add", floats(RANDOM, 12), add("Mul", normalised(add, "x"), floats(RANDOM, 12))
        ),
    ],
    "unary": [
        lambda add: gelu(add, "x"),
        lambda add: add("Mul", gate(add, "x"), add("Mul", 0.5, "x")),
        lambda add: add("Mul", "x", add("Div", gate(add, "x"), 2.0)),
        lambda add: tanh_gelu(add, "x"),
        lambda add: factored_tanh_gelu(add, "x"),
        lambda add: add("Mul", "x", add("Sigmoid", "x")),
        lambda add: add("Mul", add("HardSigmoid", "x", alpha=1 / 6), "x"),
    ],
    "elementwise": [
        lambda add: add("Mul", add("Mul", "x", gate(add, "x", 1.4)), 0.5),
        lambda add: add("Mul", add("HardSigmoid", "x"), "x"),
        lambda add: add(
            "Where",
            add("And", add("Less", "x", 0.5), add("Not", add("IsNaN", "x"))),
            add("Sin", "x"),
            add("Cos", "x"),
        ),
    ],
    "attention": [
        attention,
        lambda add: attention(add, mask=floats(RANDOM, 2, 1, 5)),
        lambda add: attention(add, add("Mul", "x", 0.3)),
    ],
    "gemm": [
        lambda add: add("PRelu", add("MatMul", "x", floats(RANDOM, 12, 8)), floats(RANDOM, 8)),
        lambda add: gelu(
            add, add("Add", floats(RANDOM, 8), add("MatMul", "x", floats(RANDOM, 12, 8)))
        ),
        lambda add: add(
            "Relu",
            add(
                "Add",
                add("Add", add("MatMul", "x", floats(RANDOM, 12, 12)), "x"),
                floats(RANDOM, 1, 12),
            ),
        ),
    ],
}


@pytest.mark.parametrize(("op", "build"), [(op, each) for op in WHOLE for each in WHOLE[op]])
def test_pieces_run_as_one_op(backend, op, build):
    assert calls(backend, build) == [op]


def gelu_whose_gate_is_wanted_too(add):
    wanted = gate(add, "x")
    return [add("Mul", add("Mul", "x", wanted), 0.5), wanted]


@pytest.mark.parametrize(
    "build",
    [
        lambda add: normalised(add, "x", (1,)),
        lambda add: normalised(add, "x", epsilon=np.full((1, 1, 1, 1), 1e-5, np.float32)),
        lambda add: add("Mul", normalised(add, "x"), floats(RANDOM, 3, 1, 1, 12)),
        gelu_whose_gate_is_wanted_too,
        lambda add: attention(add, axis=1),
        lambda add: attention(add, mask=floats(RANDOM, 3, 1, 1, 5)),
        lambda add: attention(add, divisor=floats(RANDOM, 5) + 4),
        lambda add: add("Add", add("MatMul", "x", floats(RANDOM, 12, 1)), "x"),
        lambda add: add("Add", add("MatMul", "x", floats(RANDOM, 12)), floats(RANDOM, 5)),
        lambda add: add("Clip", add("MatMul", "x", floats(RANDOM, 12, 3)), 1.0, -1.0),
    ],
)
def test_near_misses_run_in_pieces(backend, build):
    assert len(calls(backend, build)) > 1


def batch_norm(add, x, count=16):
    return add("BatchNormalization", x, *floats(RANDOM, 3, count), np.abs(floats(RANDOM, count)))


@pytest.mark.parametrize(("size", "groups"), [(1, 1), (3, 1), (5, 2), (3, 16)])
def test_a_convolution_takes_its_norm_residual_and_activation(backend, size, groups):
    def build(add):
        x = add("Transpose", "x", perm=[0, 3, 1, 2])
        y = add(
            "Conv",
            x,
            floats(RANDOM, 16, 16 // groups, size, size),
            group=groups,
            pads=[size // 2] * 4,
        )
        y = add("Clip", add("Add", x, batch_norm(add, y)), -1.0, 6.0)
        return add("Transpose", y, perm=[0, 2, 3, 1])

    assert calls(backend, build, {"x": floats(RANDOM, 2, 7, 9, 16)}) == [
        "gemm" if size == 1 else "conv"
    ]


@pytest.mark.parametrize("transposed", [0, 1])
def test_a_dense_layer_takes_its_norm(backend, transposed):
    def build(add):
        return batch_norm(
            add,
            add(
                "Gemm",
                "x",
                floats(RANDOM, 16, 16),
                floats(RANDOM, 16),
                transB=transposed,
                alpha=0.5,
            ),
        )

    assert calls(backend, build, {"x": floats(RANDOM, 3, 16)}) == ["gemm"]


def test_weights_that_two_nodes_share_stay_as_they_are(backend):
    def build(add):
        shared = add.constant(floats(RANDOM, 16, 16, 3, 3))
        return [batch_norm(add, add("Conv", "x", shared)), add("Conv", "x", shared, strides=[2, 2])]

    assert "batch_norm" not in calls(backend, build, IMAGES)


def test_constant_keys_serve_attention_after_they_have_served_a_product():
    add = Writer()
    scores = add("Add", add("MatMul", "x", floats(RANDOM, 12, 4000)), "mask")
    y = add("MatMul", add("Softmax", scores), floats(RANDOM, 4000, 12))
    feeds = [{"x": floats(RANDOM, rows, 12), "mask": floats(RANDOM, 2, 4000)} for rows in (1, 2)]
    assert check(add.model(feeds[0], [y]), "cpu", *feeds).kernels()[0].startswith("attention")


def test_a_result_overwrites_an_input_only_after_its_last_use(backend):
    def build(add):
        x = add("Relu", add("Conv", "x", floats(RANDOM, 16, 16, 1, 1)))
        y = add("Add", add("Conv", x, floats(RANDOM, 16, 16, 3, 3), pads=[1] * 4), x)
        return add(
            "Sub", add("Tanh", add("Add", add("Conv", y, floats(RANDOM, 16, 16, 1, 1) / 99), x)), x
        )

    assert calls(backend, build, IMAGES).count("add") == 0


@pytest.mark.parametrize("allowed", [True, False])
def test_winograd_runs_unless_it_is_forbidden_and_keeps_its_weights_for_any_size(allowed):
    add = Writer()
    model = add.model(
        IMAGES, [add("Conv", "x", floats(RANDOM, 40, 16, 3, 3), auto_pad="SAME_UPPER")]
    )
    others = [{"x": floats(RANDOM, 1, 16, side, side)} for side in (1, 30)]
    ours = check(model, "cpu", IMAGES, *others, tolerance=1e-5, allow_winograd=allowed)
    assert any("winograd" in kernel for kernel in ours.kernels()) == allowed


def test_nodes_between_declined_matmuls_are_declined():
    add = Writer()
    x = "x"
    for _ in range(2):
        wide = add("Cast", x, to=TensorProto.DOUBLE)
        product = add("MatMul", wide, RANDOM.standard_normal((12, 12)))
        x = add("Tanh", add("Mul", add("Cast", product, to=TensorProto.FLOAT), 0.1))
    model = add.model(ROWS, [add("MatMul", add("Binarizer", x), floats(RANDOM, 12, 3))])
    ours = check(model, "cpu", ROWS, fallback=True, decline_slow=True)
    assert [each.op for each in ours.events] == ["MatMul"]
    assert sum("would be slower" in reason for reason in ours.declined.values()) == 8


def test_a_linear_layer_keeps_its_epilogue_when_its_rows_are_flattened(backend):
    feeds, add = {"x": floats(RANDOM, 2, 5, 12)}, Writer()
    rows = add("Reshape", "x", np.array([10, 12]))
    sums = add("Gemm", rows, floats(RANDOM, 12, 12), floats(RANDOM, 12))
    result = add("Relu", add("Add", add("Reshape", sums, np.array([2, 5, 12])), "x"))
    (kernel,) = check(add.model(feeds, [result]), backend, feeds, optimise=False).kernels()
    assert kernel.startswith("gemm")


@pytest.mark.parametrize(
    ("amounts", "value", "is_folded"),
    [
        ([0, 0, 1, 0, 0, 0, 2, 3], 0.0, True),
        ([0, 0, 1, 0, 0, 0, 2, 3], 0.5, False),
        ([0, 0, -1, 0, 0, 0, 2, 3], 0.0, False),
        ([1, 0, 1, 0, 0, 0, 2, 3], 0.0, False),
    ],
)
def test_a_convolution_adds_the_zeros_of_a_pad_before_it(backend, amounts, value, is_folded):
    def build(add):
        padded = add("Pad", "x", amounts, value)
        return add("Conv", padded, floats(RANDOM, 5, 16, 3, 3), pads=[1, 0, 0, 1], strides=[2, 1])

    # Two copies may change the layouts of the input and the output.
    assert (calls(backend, build, IMAGES).count("strided_copy") <= 2) == is_folded
