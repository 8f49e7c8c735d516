"""Seeded nodes and whole models, beside ONNX Runtime's CPU provider."""

import os
import subprocess
import sys
from pathlib import Path

import networks
import numpy as np
import onnxruntime as ort
import pytest
from conftest import lack
from onnx import TensorProto
from onnx_models import Writer, check, floats, model_of, node

ROOT = Path(__file__).parents[2]
needs_recent_peer = pytest.mark.skipif(
    tuple(map(int, ort.__version__.split(".")[:2])) < (1, 32),
    reason="older releases break ties in Resize, and count a rounded-up window's padding, otherwise",
)


def any_window(random, size):
    window = {"strides": random.integers(1, 4, 2).tolist()}
    padding = random.choice(["NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    if padding != "NOTSET":
        return window | {"auto_pad": str(padding)}
    pads = [int(random.integers(0, each)) for each in [*size, *size]]
    return window | {"pads": pads, "dilations": random.integers(1, 3, 2).tolist()}


def test_seeded_convolutions(backend):
    random = np.random.default_rng(1)
    for _ in range(120):
        groups, channels, filters = (
            int(random.choice(each)) for each in ([1, 1, 2, 24], [1, 3, 8, 20], [1, 2, 12, 35])
        )
        size = random.choice([1, 1, 2, 3, 3, 5], 2).tolist()
        weights = {"w": floats(random, groups * filters, channels, *size)}
        if random.integers(2):
            weights["b"] = floats(random, groups * filters)
        conv = node("Conv", ["x", *weights], ["y"], group=groups, **any_window(random, size))
        shapes = [(batch, groups * channels, *random.integers(9, 16, 2)) for batch in (1, 2)]
        constants = weights if random.integers(3) else {}
        feeds = [{"x": floats(random, *shape)} | ({} if constants else weights) for shape in shapes]
        check(model_of([conv], feeds[0], constants=constants), backend, *feeds, tolerance=1e-5)


@needs_recent_peer
def test_seeded_pools(backend):
    random = np.random.default_rng(2)
    for _ in range(60):
        size = random.integers(3, 5, 2).tolist()
        window = any_window(random, size) | {"kernel_shape": size}
        if "pads" in window:
            window["ceil_mode"] = int(random.integers(2))
        op = str(random.choice(["MaxPool", "AveragePool"]))
        if op == "AveragePool":
            window["count_include_pad"] = int(random.integers(2))
        feeds = {"x": floats(random, 2, random.choice([3, 20]), *random.integers(7, 14, 2))}
        check(model_of([node(op, ["x"], ["y"], **window)], feeds), backend, feeds, tolerance=1e-6)


@needs_recent_peer
def test_seeded_resizes(backend):
    random = np.random.default_rng(3)
    transforms = [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    ]
    for _ in range(100):
        feeds = {"x": floats(random, 2, 3, *random.integers(4, 30, 2))}
        scales = [1, 1, *random.choice([0.3, 0.5, 0.6, 1.5, 1.7, 2, 3], 2)]
        if random.integers(4) == 0:
            scales = [1, *scales[2:], 1]
            feeds = {"x": feeds["x"].transpose(0, 2, 3, 1).copy()}
        resize = node(
            "Resize",
            ["x", "", "scales"],
            ["y"],
            mode=str(random.choice(["nearest", "linear"])),
            coordinate_transformation_mode=str(random.choice(transforms)),
            nearest_mode=str(
                random.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
            ),
        )
        model = model_of([resize], feeds, constants={"scales": np.float32(scales)})
        check(model, backend, feeds, tolerance=1e-5)


def test_opsets_where_lists_were_attributes(backend):
    feeds = {"x": floats(np.random.default_rng(4), 4, 1, 6)}
    nodes = [
        node("Softmax", ["x"], ["a"], axis=1),
        node("Squeeze", ["a"], ["b"], axes=[1]),
        node("Slice", ["b"], ["c"], starts=[1], ends=[-1], axes=[1]),
        node("Split", ["c"], ["d", "e"], split=[1, 3]),
        node("Clip", ["e"], ["f"], min=0.1, max=0.3),
        node("ReduceSum", ["f"], ["g"], axes=[0], keepdims=0),
        node("Unsqueeze", ["g"], ["y"], axes=[0, 2]),
    ]
    check(model_of(nodes, feeds, ["y", "d"], opset=9), backend, feeds)


def images(*shapes):
    random = np.random.default_rng(5)
    return [{"image": floats(random, batch, 3, height, width)} for batch, height, width in shapes]


def narrow(kind):
    if kind == "mobilenet_v1":
        return networks.mobilenet_v1(networks.seeded(6), width=8, classes=10)
    return networks.resnet(kind, networks.seeded(6), width=8, classes=10)


@pytest.mark.parametrize("optimise", [True, False], ids=["folded", "as_written"])
@pytest.mark.parametrize("kind", ["resnet18", "resnet50", "mobilenet_v1"])
def test_narrow_networks_run_whole_at_any_size(backend, kind, optimise):
    ours = check(narrow(kind), backend, *images((1, 64, 64), (3, 45, 37)), optimise=optimise)
    assert {kernel.partition(".")[0] for kernel in ours.kernels()} <= {
        "conv",
        "gemm",
        "pool",
        "reduce",
    }


def test_a_narrow_mobilenet_runs_whole_on_the_metal_stand_in(metal_stand_in):
    check(narrow("mobilenet_v1"), "metal", *images((1, 64, 64)))


def encoder(random, words=50, width=32, heads=4):
    """One layer of BERT, in the pieces that an export at opset 11 leaves."""
    add = Writer()

    def dense(x):
        return add("Add", add("MatMul", x, floats(random, width, width) / 6), floats(random, width))

    def normalised(x):
        centred = add("Sub", x, add("ReduceMean", x, axes=[-1]))
        variance = add("ReduceMean", add("Pow", centred, 2.0), axes=[-1])
        return add("Div", centred, add("Sqrt", add("Add", variance, 1e-12)))

    outer = add("Slice", add("Shape", "ids"), [0], [2])
    length = add("Unsqueeze", add("Gather", outer, 1), axes=[0])
    places = add("Gather", floats(random, 64, width), add("Slice", np.arange(64), [0], length))
    x = normalised(add("Add", add("Gather", floats(random, words, width), "ids"), places))
    split = add("Concat", outer, [heads, -1], axis=0)
    query, key, value = (
        add("Transpose", add("Reshape", dense(x), split), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    mask = add("Cast", add("Unsqueeze", "mask", axes=[1, 2]), to=TensorProto.FLOAT)
    scores = add(
        "Add",
        add("Div", add("MatMul", query, key), 8**0.5),
        add("Mul", add("Sub", 1.0, mask), -3e38),
    )
    mixed = add(
        "Transpose", add("MatMul", add("Softmax", scores, axis=3), value), perm=[0, 2, 1, 3]
    )
    x = dense(add("Reshape", mixed, add("Concat", outer, [width], axis=0)))
    y = add("Mul", add("Mul", x, add("Add", add("Erf", add("Div", x, 2**0.5)), 1.0)), 0.5)
    examples = dict.fromkeys(["ids", "mask"], np.zeros((1, 1), np.int64))
    return add.model(examples, [y], opset=11)


def sentences(words, *shapes):
    random = np.random.default_rng(7)
    for batch, length in shapes:
        lengths = random.integers(1, length + 1, (batch, 1))
        yield random.integers(0, words, (batch, length)), np.int64(np.arange(length) < lengths)


def test_an_encoder_runs_whole_at_any_length(backend):
    feeds = [
        {"ids": ids, "mask": mask} for ids, mask in sentences(50, (1, 16), (3, 7), (2, 33), (1, 1))
    ]
    ours = check(encoder(np.random.default_rng(8)), backend, *feeds)
    ops = [kernel.partition(".")[0] for kernel in ours.kernels()]
    assert [ops.count(op) for op in ("layer_norm", "attention", "gemm", "unary")] == [1, 1, 4, 0]


@pytest.fixture(scope="session")
def hub():
    if "models" not in os.environ.get("AUTOKERNEL_TEST_REQUIRE", "").split(","):
        lack("models", "these download pretrained models; list it in AUTOKERNEL_TEST_REQUIRE")
    return pytest.importorskip("huggingface_hub")


@pytest.mark.parametrize("kind", ["resnet18", "resnet50", "mobilenet_v1"])
def test_full_networks_run_whole(hub, backend, kind):
    import classify

    is_seeded = kind == "mobilenet_v1"
    model = networks.mobilenet_v1(networks.seeded(9)) if is_seeded else classify.pretrained(kind)
    check(
        model,
        backend,
        {"image": classify.pixels_of(ROOT / "assets/coffee.png")},
        *images((2, 97, 130)),
    )


def test_minilm_runs_whole(hub, backend):
    feeds = [
        {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2}
        for ids, mask in sentences(30522, (1, 16), (1, 128), (3, 21))
    ]
    check(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), backend, *feeds)


def test_the_example_labels_the_photograph(hub):
    command = [
        sys.executable,
        "-B",
        ROOT / "examples/classify/classify.py",
        ROOT / "assets/coffee.png",
    ]
    lines = subprocess.check_output([*command, "--backend", "cpu"], text=True).splitlines()
    assert lines[0].split()[:3] == ["conv1", "Conv", "cpu"]
    assert lines[-5].endswith("espresso")
