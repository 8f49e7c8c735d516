"""Device tensors, the caller's stream, graph replay and tensor cores."""

import networks
import numpy as np
import pytest
from chat import Decoder
from conftest import find_backend
from onnx_models import Writer, check, error_of, floats, quiet_options, theirs
from test_onnx_decoders import TEXT, llama

import autokernel.onnxruntime as provider

RANDOM = np.random.default_rng(0)
X = {"x": floats(RANDOM, 300, 64)}


@pytest.fixture(autouse=True)
def gpu():
    return find_backend("cuda")


def dense_layer():
    add = Writer()
    return add.model(X, [add("Tanh", add("MatMul", "x", floats(RANDOM, 64, 64) / 8))])


def bound(session, x, y):
    binding = session.io_binding()
    binding.bind_input("x", "cuda", 0, np.float32, x.shape, x.data_ptr())
    binding.bind_output(session.get_outputs()[0].name, "cuda", 0, np.float32, y.shape, y.data_ptr())
    return binding


@pytest.mark.parametrize("own_stream", [False, True])
def test_a_run_reads_device_memory_after_the_streams_earlier_work(torch, cuda, own_stream):
    model = dense_layer()
    stream = torch.cuda.Stream() if own_stream else torch.cuda.default_stream()
    session = provider.session(
        model, backend="cuda", fallback=False, stream=stream.cuda_stream if own_stream else None
    )
    x, y = torch.zeros(2, 300, 64, device=cuda)
    binding = bound(session, x, y)
    for _ in range(4):
        feeds = {"x": floats(RANDOM, 300, 64)}
        fresh = torch.from_numpy(feeds["x"]).to(cuda)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            x.copy_(fresh)
        session.run_with_iobinding(binding)
        assert error_of(y.cpu().numpy(), theirs(model).run(None, feeds)[0]) < 1e-5


def test_a_cache_in_device_memory_is_written_in_place(torch, cuda):
    class OnDevice(Decoder):
        def bind_cache(self, binding):
            self.on_host, self.rows = True, []  # So that it is bound only once.
            for past, present in zip(self.pasts, self.presents, strict=True):
                rows = torch.from_numpy(self.cache[past]).to(cuda)
                self.rows.append(rows)
                memory = ("cuda", 0, np.float32, rows.shape, rows.data_ptr())
                binding.bind_input(past, *memory)
                binding.bind_output(present, *memory)

    model = llama(quantised=False)
    ours = OnDevice(provider.session(model, backend="cuda", fallback=False), capacity=32)
    other = Decoder(theirs(model))
    for tokens in np.split(TEXT[:1, :20], [9, 10, 11, 12, 13, 19], 1):
        assert error_of(ours.logits(tokens), other.logits(tokens)) < 1e-4


@pytest.mark.parametrize("first", ["Binarizer", "Relu"], ids=["declined", "claimed"])
def test_every_copy_waits_for_the_sessions_stream(torch, cuda, first):
    add = Writer()
    model = add.model(X, [add("MatMul", add(first, "x"), floats(RANDOM, 64, 64))])
    stream, x = torch.cuda.Stream(), torch.zeros(300, 64, device=cuda)
    session = provider.session(model, backend="cuda", stream=stream.cuda_stream)
    for value in (0.5, 1, 2):
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(200_000_000)
            x.fill_(value)
        binding = session.io_binding()  # For a node of its own, ONNX Runtime copies as it binds.
        binding.bind_input("x", "cuda", 0, np.float32, x.shape, x.data_ptr())
        binding.bind_output(session.get_outputs()[0].name)
        session.run_with_iobinding(binding)
        (expected,) = theirs(model).run(None, {"x": np.full(x.shape, value, np.float32)})
        assert error_of(binding.copy_outputs_to_cpu()[0], expected) < 1e-5


def test_later_runs_are_one_launch_and_copy_nothing_to_or_from_the_host(
    torch, cuda, monkeypatch, capfd
):
    monkeypatch.setenv("AUTOKERNEL_LOG", "1")
    session = provider.session(dense_layer(), backend="cuda", fallback=False)
    x, y = torch.zeros(2, 300, 64, device=cuda)
    binding = bound(session, x, y)
    for _ in range(3):
        capfd.readouterr()
        session.run_with_iobinding(binding)
    lines = capfd.readouterr().err.splitlines()
    assert ["graph" in line for line in lines] == [True]


def test_replays_follow_changing_shapes_and_refuse_a_bad_index():
    add = Writer()
    feeds = [{"x": RANDOM.integers(0, 9, size)} for size in (3, 3, 3, 9000, 3, 9000, 3, 3, 9000)]
    model = add.model(feeds[0], [add("Tanh", add("Gather", floats(RANDOM, 9, 4), "x"))])
    session = provider.session(model, backend="cuda", fallback=False, options=quiet_options())
    for each in feeds:
        assert error_of(session.run(None, each)[0], theirs(model).run(None, each)[0]) < 1e-5
    with pytest.raises(Exception, match="an index is 9"):
        session.run(None, {"x": np.array([1, 9, 2])})


def test_convolutions_use_tensor_cores_only_if_that_is_allowed():
    model = networks.resnet("resnet18", networks.seeded(1), width=32, classes=10)
    feeds = {"image": floats(RANDOM, 4, 3, 128, 128)}
    for allowed in ({}, {"allow_tf32": True}, {"allow_f16": True}):
        ours = check(model, "cuda", feeds, tolerance=1e-2 if allowed else 1e-4, **allowed)
        names = [name for name in ours.kernels() if name.startswith("conv") and "mma" in name]
        assert bool(names) == bool(allowed)
        assert any("f16" in name for name in names) == ("allow_f16" in allowed)


@pytest.mark.parametrize("form", ["instance", "groups", "exported", "exported with a scale"])
def test_norms_of_an_images_groups_are_one_op(form):
    add, feeds = Writer(), {"x": floats(RANDOM, 2, 8, 11, 13)}
    x = add("Conv", "x", floats(RANDOM, 24, 8, 3, 3))
    scale, bias = floats(RANDOM, 2, 24)
    if form == "instance":
        y = add("InstanceNormalization", x, scale, bias)
    elif form == "groups":
        y = add("GroupNormalization", x, scale, bias, num_groups=4)
    else:
        ones = np.full(4, 1 if form == "exported" else 2, np.float32)
        rows = add("InstanceNormalization", add("Reshape", x, np.array([0, 4, -1])), ones, ones * 0)
        y = add("Reshape", rows, add("Shape", x))
        y = add("Relu", add("Add", add("Mul", y, scale[:, None, None]), bias[:, None, None]))
    model = add.model(feeds, [add("Conv", y, floats(RANDOM, 8, 24, 1, 1))], 21)
    ops = {name.partition(".")[0] for name in check(model, "cuda", feeds, optimise=False).kernels()}
    others = ops - {"conv", "gemm", "strided_copy"}
    assert (others == {"group_norm"}) == (form != "exported with a scale")


def test_a_partition_with_no_product_stays_with_onnx_runtime():
    add = Writer()
    model = add.model(X, [add("Relu", add("Binarizer", add("MatMul", "x", floats(RANDOM, 64, 3))))])
    ours = check(model, "cuda", X, fallback=True, decline_slow=True)
    assert "would be slower" in ours.declined["v2"]
