"""Sessions, partitions, fallback and custom ops."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from conftest import lack
from onnx import TensorProto, helper
from onnx_models import Ours, Writer, check, error_of, floats, model_of, node, quiet_options, theirs

import autokernel as ak
import autokernel.onnxruntime as provider

RANDOM = np.random.default_rng(0)
X = {"x": floats(RANDOM, 3, 5)}
RELU = model_of([node("Relu", ["x"], ["y"])], X)
NO_KERNEL = "there is no kernel for ai.onnx.ml::Binarizer"
DETOUR = model_of(
    [
        node("Relu", ["x"], ["a"]),
        node("Binarizer", ["a"], ["b"], "step"),
        node("Add", ["a", "b"], ["y"]),
    ],
    X,
)


def test_a_session_takes_a_path_or_bytes(tmp_path):
    path = tmp_path / "mödel 1.onnx"
    weights = floats(RANDOM, 5, 400)
    model = model_of([node("MatMul", ["x", "w"], ["y"])], X, constants={"w": weights})
    onnx.save(onnx.load_from_string(model), path, save_as_external_data=True)
    for source in (model, path, str(path)):
        session = ak.onnxruntime.session(source, fallback=False, threads=2)
        assert type(session) is ort.InferenceSession
        assert session.get_providers()[0] == provider.PROVIDER
        np.testing.assert_allclose(session.run(None, X)[0], X["x"] @ weights, atol=1e-5)


def test_a_host_can_register_the_library_itself():
    script = """
import sys, numpy, onnxruntime as ort
ort.register_execution_provider_library("any name", sys.argv[1])
options = ort.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
options.add_provider_for_devices([d for d in ort.get_ep_devices() if "AutoKernel" in d.ep_name], {})
session = ort.InferenceSession(sys.stdin.buffer.read(), options, enable_fallback=False)
print(session.run(None, {"x": numpy.float32([[-1, 2]])})[0])
del session, options
ort.unregister_execution_provider_library("any name")
"""
    command = [sys.executable, "-c", script, provider.library_path()]
    assert subprocess.check_output(command, input=RELU) == b"[[0. 2.]]\n"


def test_a_cpp_host_registers_the_library_too(tmp_path):
    root, program, model = Path(__file__).parents[2], tmp_path / "host", tmp_path / "model.onnx"
    if "AUTOKERNEL_TEST_ORT_HEADERS" not in os.environ:
        lack("provider", "AUTOKERNEL_TEST_ORT_HEADERS does not name ONNX Runtime's headers")
    (library,) = Path(ort.__file__).parent.glob("capi/libonnxruntime.so.*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(library)
    headers = [f"-I{root}/include", f"-I{os.environ['AUTOKERNEL_TEST_ORT_HEADERS']}"]
    source = root / "examples/onnxruntime_host.cpp"
    link = [library, f"-Wl,-rpath,{tmp_path}", "-o", program]
    subprocess.run(["c++", "-std=c++17", *headers, source, *link], check=True)
    model.write_bytes(DETOUR)
    printed = subprocess.check_output([program, provider.library_path(), model, "cpu", "2", "3"])
    lines = [line.partition(b".f32")[0] for line in printed.splitlines()]
    assert lines[0] == f"ai.onnx.ml::Binarizer declined: {NO_KERNEL}".encode()
    assert lines[-3:] == [b"Relu cpu: unary", b"Add cpu: add", b"The first result is 2"]


def test_a_declined_node_between_claimed_ones_stays_with_onnx_runtime(backend):
    ours = check(DETOUR, backend, X, fallback=True)
    assert ours.declined == {"step": NO_KERNEL}
    assert ours.places() == {"a": ours.backend, "y": ours.backend}


def test_without_fallback_a_declined_node_is_an_error_that_says_why():
    with pytest.raises(RuntimeError, match=f'Binarizer node "step": {NO_KERNEL}'):
        provider.session(DETOUR, fallback=False, options=quiet_options())


@pytest.mark.parametrize(
    ("declined", "example", "reason"),
    [
        (node("Relu", ["x"], ["y"]), np.zeros(2), "x has type f64; expected f32"),
        (node("Relu", ["x"], ["y"]), np.zeros([1] * 9, np.float32), "x has 9 axes"),
        (node("Identity", ["x"], ["y"]), np.array(["a"], object), "not a tensor of a type"),
        (node("Conv", ["x", "x"], ["y"]), floats(RANDOM, *[1] * 6), "1 to 3 axes"),
        (
            node("MaxPool", ["x"], ["y", "i"], kernel_shape=[1, 1]),
            floats(RANDOM, 1, 1, 1, 1),
            "indices",
        ),
    ],
)
def test_each_refusal_has_a_reason(declined, example, reason):
    model = model_of([declined], {"x": example}, declined.output)
    (event,) = provider.declined(model, options=quiet_options())
    assert reason in event.detail


def test_sequences_optionals_and_their_attributes_are_left_alone():
    kind = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    nodes = [
        node("Optional", [], ["nothing"], type=kind),
        node("OptionalHasElement", ["nothing"], ["has"]),
        node("SequenceConstruct", ["x", "x"], ["both"]),
        node("Identity", ["both"], ["same"]),
        node("ConcatFromSequence", ["same"], ["long"], axis=0),
        node("Relu", ["long"], ["y"]),
    ]
    ours = check(model_of(nodes, X, ["y", "has"]), "cpu", X, fallback=True, optimise=False)
    assert list(ours.places()) == ["y"]


def test_random_graphs_of_claimed_and_declined_nodes_lose_no_claim():
    random = np.random.default_rng(1)
    for _ in range(30):
        names, nodes = ["x"], []
        for i in range(16):
            op = random.choice(["Add", "Mul", "Tanh", "Binarizer", "Asinh"])
            sources = random.choice(names[-5:], 2 if op in ("Add", "Mul") else 1)
            nodes.append(node(str(op), sources, [f"v{i}"]))
            names.append(f"v{i}")
        model = model_of(nodes, X, names[1:])
        ours = check(model, "cpu", X, fallback=True, optimise=False)
        assert set(ours.places()) | set(ours.declined) == set(names[1:])


def test_branches_and_what_they_capture_are_right(backend):
    def branch(op):
        result = helper.make_tensor_value_info(op, TensorProto.FLOAT, None)
        return helper.make_graph([node(op, ["a", "c"], [op])], op, [], [result])

    nodes = [
        node("Relu", ["x"], ["a"]),
        node("If", ["flag"], ["b"], then_branch=branch("Mul"), else_branch=branch("Sub")),
        node("Add", ["a", "b"], ["y"]),
    ]
    feeds = [X | {"flag": np.array(flag)} for flag in (True, False)]
    model = model_of(nodes, feeds[0], constants={"c": np.float32(3)})
    assert set(check(model, backend, *feeds, fallback=True).places()) == {"a", "Sub", "y"}


def test_shapes_and_lists_may_change_from_run_to_run(backend):
    nodes = [
        node("Shape", ["x"], ["rows"], end=1),
        node("Add", ["rows", "one"], ["more"]),
        node("Div", ["more", "two"], ["half"]),
        node("Slice", ["x", "zero", "half"], ["top"]),
        node("Squeeze", ["half"], ["count"]),
        node("Range", ["start", "count", "step"], ["places"]),
        node("Cast", ["places"], ["ramp"], to=TensorProto.FLOAT),
        node("Transpose", ["top"], ["turned"]),
        node("Add", ["turned", "ramp"], ["sum"]),
        node("ReduceSum", ["sum", "axes"], ["y"]),
    ]
    lists = {"zero": [0], "one": [1], "two": [2], "start": 0, "step": 1}
    sizes = [*range(70), 3]
    feeds = [{"x": floats(RANDOM, size, 4), "axes": np.array([size % 2])} for size in sizes[1:]]
    places = check(model_of(nodes, feeds[0], ["y", "half"], lists), backend, *feeds).places()
    assert [places[name] for name in ("half", "ramp", "top")] == [
        "plan",
        backend.partition(":")[0],
        "view",
    ]


def test_an_initializer_that_is_also_an_input_can_be_overridden():
    feeds = X | {"w": floats(RANDOM, 5, 2)}
    model = model_of([node("MatMul", ["x", "w"], ["y"])], feeds, constants={"w": -feeds["w"]})
    check(model, "cpu", X, feeds, X)


def test_runs_may_be_concurrent(backend):
    weights = floats(RANDOM, 64, 64)
    nodes = [node("MatMul", ["x", "w"], ["a"]), node("Softmax", ["a"], ["y"])]
    model = model_of(nodes, X, constants={"w": weights})
    ours, reference = provider.session(model, backend=backend, fallback=False), theirs(model)
    feeds = [{"x": floats(RANDOM, 1 + 50 * (i % 7), 64)} for i in range(100)]
    with ThreadPoolExecutor(8) as pool:
        for each, result in zip(feeds, pool.map(lambda f: ours.run(None, f), feeds), strict=True):
            np.testing.assert_allclose(result[0], reference.run(None, each)[0], atol=1e-4)


@pytest.mark.parametrize("pool", [2, 5, 8])
def test_threads_that_are_kept_for_a_run_serve_concurrent_and_failing_ones(pool):
    random, add = np.random.default_rng(1), Writer()
    x = "x"
    for _ in range(6):
        x = add("Tanh", add("MatMul", x, floats(random, 256, 256) / 16))
    feeds = {"x": floats(random, 96, 256), "row": np.int64([3])}
    model = add.model(feeds, [add("Gather", x, "row")])
    (expected,) = theirs(model).run(None, feeds)
    # A host may tell the provider of more threads than its pool has, or of fewer.
    options = ort.SessionOptions()
    provider.session(model, threads=5, options=options)
    options.intra_op_num_threads = pool
    session = ort.InferenceSession(model, options)
    assert "AutoKernel" in session.get_providers()[0]

    def run(turn):
        if turn % 5 == 4:
            with pytest.raises(Exception, match="96"):
                session.run(None, feeds | {"row": np.int64([96])})
        assert error_of(session.run(None, feeds)[0], expected) < 1e-4

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(run, range(30)))


def test_the_cpu_uses_the_sessions_threads_and_starts_none():
    def ticks():
        tasks = os.listdir("/proc/self/task")
        return {
            task: int(Path(f"/proc/self/task/{task}/schedstat").read_text().split()[0])
            for task in tasks
        }

    feeds = {"x": floats(RANDOM, 768, 768)}
    options = quiet_options()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    outside = set(ticks())
    model = model_of([node("MatMul", ["x", "x"], ["y"])], feeds)
    session = provider.session(model, threads=2, fallback=False, options=options)
    before = ticks()
    for _ in range(20):
        session.run(None, feeds)
    after = ticks()
    assert set(after) <= set(before)
    assert max(after[task] - before[task] for task in set(after) - outside) > 10_000_000


def test_a_missing_device_falls_back_only_if_allowed():
    events = []
    keywords = {"backend": "opencl:no such device", "on_event": events.append}
    session = provider.session(RELU, options=quiet_options(), **keywords)
    np.testing.assert_array_equal(session.run(None, X)[0], X["x"].clip(0))
    assert [(each.kind, each.where) for each in events] == [
        ("fell back", "cpu"),
        ("claimed", "cpu"),
    ]
    assert "no such device" in events[0].detail
    with pytest.raises(Exception, match="no such device"):
        provider.session(RELU, fallback=False, options=quiet_options(), **keywords)


def test_on_a_fake_cuda_driver_bound_memory_stays_there_and_later_runs_are_graphs(user_ops):
    script = """
import sys, numpy, autokernel.onnxruntime
session = autokernel.onnxruntime.session(sys.stdin.buffer.read(), backend="cuda", decline_slow=False)
x, y = numpy.zeros((2, 3, 5), numpy.float32)
binding = session.io_binding()
binding.bind_input("x", "cuda", 0, x.dtype, x.shape, x.ctypes.data)
binding.bind_output("y", "cuda", 0, y.dtype, y.shape, y.ctypes.data)
for _ in range(3):  # The first may move the workspace, and a graph needs it twice in one place.
    print("Run", file=sys.stderr, flush=True)
    session.run_with_iobinding(binding)
"""
    driver = Path(os.environ["AUTOKERNEL_TEST_OPS"]).with_name("libfake_cuda.so")
    environment = os.environ | {"AUTOKERNEL_CUDA_LIBRARY": str(driver), "AUTOKERNEL_LOG": "1"}

    def last_run(model):
        command = [sys.executable, "-B", "-c", script]
        done = subprocess.run(
            command, input=model, env=environment, capture_output=True, check=True
        )
        log = done.stderr.rpartition(b"Run\n")[2]
        return [log.count(word) for word in (b"upload", b"download", b"launch graph", b"unary")]

    assert last_run(RELU) == [0, 0, 1, 0]
    assert last_run(DETOUR) == [1, 1, 2, 0]


def test_mistakes_are_errors_that_name_their_cause():
    with pytest.raises(Exception, match='backend is "vulkan"'):
        provider.session(RELU, backend="vulkan")
    with pytest.raises(Exception, match=r"absent\.so"):
        provider.session(RELU, op_libraries=["absent.so"])
    feeds = X | {"shape": np.array([4, -1])}
    ours = Ours(model_of([node("Reshape", ["x", "shape"], ["y"], "fold")], feeds), "cpu")
    with pytest.raises(Exception, match=r'Reshape node "fold": cannot reshape \(3, 5\)'):
        ours.run(feeds)
    assert ours.run(X | {"shape": np.array([5, -1])})[0].shape == (5, 3)


def test_lut_and_sharpen_are_custom_ops(backend):
    feeds = {"x": RANDOM.integers(0, 256, (1, 3, 9, 11), np.uint8)}
    table = floats(RANDOM, 256)
    nodes = [
        node("sharpen", ["x"], ["a"], domain=provider.DOMAIN, axes="chw"),
        node("lut", ["a", "table"], ["b"], domain=provider.DOMAIN),
        node("Relu", ["b"], ["y"]),
    ]
    (result,) = Ours(model_of(nodes, feeds, constants={"table": table}), backend).run(feeds)
    np.testing.assert_array_equal(result, table[ak.sharpen(feeds["x"], axes="chw")].clip(0))


def test_a_users_op_library_gives_custom_ops(backend, user_ops):
    feeds = X | {"values": RANDOM.integers(0, 256, 99, np.uint8)}
    nodes = [
        node("Neg", ["x"], ["a"]),
        node("mix", ["x", "a"], ["y"], domain=provider.USER_DOMAIN, weight=0.75),
        node("census", ["values"], ["counts", "total"], domain=provider.USER_DOMAIN),
    ]
    model = model_of(nodes, feeds, ["y", "counts", "total"])
    ours = Ours(model, backend, op_libraries=[os.environ["AUTOKERNEL_TEST_OPS"]])
    mixed, counts, total = ours.run(feeds)
    np.testing.assert_allclose(mixed, -X["x"] / 2, atol=1e-6)
    np.testing.assert_array_equal(counts, np.bincount(feeds["values"] // 16, minlength=16))
    assert total == feeds["values"].sum()
