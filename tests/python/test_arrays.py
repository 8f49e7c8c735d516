import importlib.metadata
import importlib.resources
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import autokernel as ak


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("AUTOKERNEL_TEST_SEED", "0")))


def scattered(rng, shape, dtype):
    """Random values in a view whose axes are permuted, stepped and reversed."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 2, -1, -3], len(shape))
    whole = rng.uniform(0, 256, [shape[i] * abs(steps[i]) for i in order]).astype(dtype)
    return whole.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


def sharpened(image):
    padded = np.pad(image.astype(np.int64), [(1, 1), (1, 1), (0, 0)], mode="edge")
    around = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return np.clip(2 * padded[1:-1, 1:-1] - around // 4, 0, np.iinfo(image.dtype).max).astype(
        image.dtype
    )


class Foreign:
    """An array that offers DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "uint8"])
def test_add_equals_numpy_for_any_view(run, rng, dtype):
    for _ in range(20):
        shape = rng.integers(0 if rng.random() < 0.1 else 1, 12, rng.integers(0, 5))
        x = scattered(rng, shape, dtype)
        y = scattered(rng, [rng.choice([1, extent]) for extent in shape[1:]], dtype)
        x.flags.writeable = False
        assert_array_equal(run(ak.add, x, y), np.add(x, y), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_images_are_height_width_channels_unless_told(run, rng, dtype):
    image = scattered(rng, (13, 37, 3), dtype)
    table = ak.gamma_table(0.7, dtype)
    assert_array_equal(run(ak.sharpen, image), sharpened(image), strict=True)
    assert_array_equal(run(ak.sharpen_lut, image, table), table[sharpened(image)], strict=True)
    planes = image.transpose(2, 0, 1)
    assert_array_equal(run(ak.sharpen, planes, axes="chw"), sharpened(image).transpose(2, 0, 1))
    tables = scattered(rng, (3, len(table)), dtype)
    assert_array_equal(run(ak.lut, image, tables), tables[np.arange(3), image], strict=True)
    assert_array_equal(run(ak.lut, planes, tables, channel_axis=0)[1], tables[1, planes[1]])


def test_gemm_takes_every_option(run, rng):
    a, b, bias, c = (
        scattered(rng, shape, "float32") / 128 - 1
        for shape in [(2, 9, 33), (17, 33), (17,), (2, 9, 17)]
    )
    assert_allclose(run(ak.gemm, a, b.T), a @ b.T, atol=1e-5)
    expected = np.clip(0.5 * a @ b.T + 2 * c + bias + c, -1, 3)
    options = {
        "alpha": np.float32(0.5),
        "beta": 2,
        "activation": "clamp",
        "clamp_min": -1,
        "clamp_max": 3,
    }
    assert run(ak.gemm, a, b, bias=bias, residual=c.copy(), transpose_b=True, out=c, **options) is c
    assert_allclose(c, expected, atol=1e-5)


def test_out_may_be_a_slice_or_an_input(run):
    whole = np.zeros((4, 6), np.int32)
    ones = np.ones((4, 3), np.int32)
    run(ak.add, ones, ones, out=whole[:, ::-2])
    assert_array_equal(whole, np.tile([0, 2], (4, 3)))
    assert run(ak.add, whole, whole, out=whole) is whole
    assert_array_equal(whole, np.tile([0, 4], (4, 3)))


@pytest.mark.parametrize("kind", [Foreign, OldForeign])
def test_any_dlpack_array_is_read_and_written_where_it_lies(kind):
    values = np.arange(12, dtype=np.float32).reshape(3, 4)
    references = sys.getrefcount(values)
    ak.add(kind(values.T), kind(values.T), out=kind(values.T))
    assert_array_equal(values.ravel(), 2 * np.arange(12))
    assert sys.getrefcount(values) == references


def test_nothing_is_copied():
    x = np.ones((2000, 2000), np.float32)
    x.flags.writeable = False
    out = np.empty((1000, 2000), np.float32)
    tracemalloc.start()
    ak.add(x.T[::2], Foreign(x[::-2]), out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    assert (out == 2).all()


def test_host_arrays_run_on_the_cpu_and_fall_back_unless_forbidden():
    one = np.float32(1)
    assert ak.add(one, one) == 2
    assert ak.last_report()[::2] == ("cpu", "")
    assert ak.add(one, one, backend="cuda:no such card") == 2
    assert ak.last_report().backend == "cpu"
    assert ak.last_report().fallback_reason
    with pytest.raises(RuntimeError, match=r"(?i)cuda"):
        ak.add(one, one, backend="cuda:no such card", fallback=False)


FLOATS = np.ones(4, np.float32)
READ_ONLY = np.frombuffer(bytes(16), np.float32)


@pytest.mark.parametrize(
    ("y", "options", "error", "text"),
    [
        ([1.0], {}, TypeError, "y is a list"),
        (None, {}, TypeError, "y is a NoneType"),
        (np.ones(4), {}, ValueError, "y has type f64; expected f32"),
        (FLOATS[:3], {}, ValueError, r"y has shape \(3\)"),
        (FLOATS.astype(">f4"), {}, ValueError, "native byte order"),
        (np.array(["text"]), {}, ValueError, "dtype <U4"),
        (np.zeros(4, "f4,u1")["f0"], {}, ValueError, "whole number of elements"),
        (np.frombuffer(bytes(17), np.float32, offset=1), {}, ValueError, "not aligned"),
        (np.ones((1,) * 9, np.float32), {}, ValueError, "rank 9"),
        (np.broadcast_to(FLOATS, (2**30, 4)), {}, ValueError, "past the limit"),
        (FLOATS, {"out": READ_ONLY}, ValueError, "out is read-only"),
        (FLOATS, {"out": Foreign(READ_ONLY)}, ValueError, "out is read-only"),
        (FLOATS, {"backend": "vulkan"}, ValueError, 'backend is "vulkan"'),
        (FLOATS, {"backend": 3}, TypeError, "backend is a int"),
    ],
)
def test_bad_input_raises_and_leaves_out_untouched(y, options, error, text):
    out = np.full(4, 7, np.float32)
    with pytest.raises(error, match=text):
        ak.add(FLOATS, y, **{"out": out, **options})
    assert (out == 7).all()


def test_beta_needs_an_out_to_read():
    with pytest.raises(ValueError, match="give them as out"):
        ak.gemm(FLOATS[None], FLOATS[:, None], beta=1)


def test_other_threads_run_during_a_call():
    a = np.ones((2000, 2000), np.float32)
    out = np.zeros_like(a)
    worker = threading.Thread(target=ak.gemm, args=(a, a), kwargs={"out": out})
    sightings = 0
    worker.start()
    while worker.is_alive():
        # One pair of reads could straddle the whole call even if it held the lock.
        sightings += bool(out[0, 0] != out[-1, -1])
    assert (out == 2000).all()
    assert sightings > 1


def square(size):
    ones = np.ones((size, size), np.float32)
    return ak.gemm(ones, ones).min()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_workers_share_the_module():
    sizes = range(250, 258)
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(square, sizes)) == list(sizes)
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map_async(square, sizes).get(60) == list(sizes)


def test_an_op_library_loads_by_path(run, user_ops):
    x = np.arange(40, dtype=np.uint8)
    counts, total = run(user_ops["census"], x)
    assert (list(counts[:4]), total) == ([16, 16, 8, 0], 780)
    assert_array_equal(run(user_ops["mix"], x, x[::-1], weight=1), x[::-1])


def test_loaded_ops_check_themselves_and_their_arguments(user_ops, tmp_path):
    user_ops["smooth"].verify()
    with pytest.raises(RuntimeError, match=r"miscompiled\.f32"):
        user_ops["miscompiled"].verify()
    with pytest.raises(ValueError, match='no attribute "wait"'):
        user_ops["mix"](FLOATS, FLOATS, wait=1)
    with pytest.raises(RuntimeError, match=r"absent\.so"):
        ak.load_ops(tmp_path / "absent.so")


def test_the_package_is_typed_and_carries_the_tool():
    assert (importlib.resources.files("autokernel") / "py.typed").is_file()
    assert ak.__version__ == importlib.metadata.version("autokernel")
    files = importlib.metadata.files("autokernel")
    tool = next(file.locate() for file in files if file.parts[-2:] == ("bin", "autokernel"))
    listed = json.loads(subprocess.check_output([tool, "devices", "--json"]))["devices"]
    assert {device["backend"] for device in listed} == {device.backend for device in ak.devices()}
