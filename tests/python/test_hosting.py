"""What the process around us relies on: forks, exits, signals, cancelling and memory."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from conftest import find_backend
from onnx_models import Writer, floats, quiet_options

import autokernel.onnxruntime as provider

RANDOM = np.random.default_rng(0)
X = {"x": floats(RANDOM, 1, 4)}


def chain(*ops):
    add, y = Writer(), "x"
    for op in ops:
        y = add(op, y)
    return add.model(X, [y])


def python(script, *arguments):
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_another_thread_plans_can_run():
    session, stop = provider.session(chain(*["Softmax"] * 200), threads=1), threading.Event()

    def serve():
        while not stop.is_set():
            session.run(None, {"x": floats(RANDOM, RANDOM.integers(1, 999), 4)})

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(target=session.run, args=(None, X))
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        stop.set()
        thread.join()


def test_python_exits_cleanly_while_a_daemon_thread_is_in_an_op():
    script = """
import threading, numpy, autokernel
a, busy = numpy.ones((300, 300), numpy.float32), threading.Event()
def work():
    while True:
        autokernel.gemm(a, a)
        busy.set()
threading.Thread(target=work, daemon=True).start()
print(busy.wait())
"""
    assert [python(script) for _ in range(3)] == ["True\n"] * 3


@pytest.mark.parametrize("kind", ["claimed", "ran"])
def test_ctrl_c_inside_a_listener_is_not_lost(kind):
    def listen(event):
        if event.kind == kind:
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with pytest.raises(KeyboardInterrupt):
        provider.session(chain("Relu"), on_event=listen, profile=True).run(None, X)
        threading.Event().wait(0.01)


def test_terminate_stops_a_partition_between_its_nodes():
    add, y, options = Writer(), "x", ort.RunOptions()
    for _ in range(1000):  # Some teraflops.
        y = add("MatMul", y, "x")
    session = provider.session(add.model(X, [y]), fallback=False)
    options.log_severity_level = 4
    threading.Timer(0.5, setattr, (options, "terminate", True)).start()
    with pytest.raises(Exception, match="cancelled"):
        session.run(None, {"x": np.eye(1500, dtype=np.float32)}, options)


def test_options_serve_later_sessions_when_the_first_is_gone():
    options, first, second = quiet_options(), [], []
    provider.session(chain("Relu"), options=options, on_event=first.append, fallback=False)
    gc.collect()
    stock = ort.InferenceSession(chain("Relu"), options)
    ours = provider.session(chain("Binarizer", "Relu"), options=options, on_event=second.append)
    np.testing.assert_array_equal(stock.run(None, X)[0], X["x"].clip(0))
    np.testing.assert_allclose(ours.run(None, X)[0], X["x"] > 0)
    assert len(first) == 1
    assert {each.kind for each in second} == {"claimed", "declined"}


def test_opencl_without_memory_leaves_the_call_to_the_cpu():
    script = """
import resource, sys, numpy, autokernel
a = numpy.ones((6000, 6000), numpy.float32)
out = numpy.empty_like(a)
autokernel.add(a[:9], a[:9], backend=sys.argv[1], fallback=False)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 10**8, -1))
autokernel.add(a, a, out=out, backend=sys.argv[1])
print(autokernel.last_report().backend, out.min())
"""
    assert python(script, find_backend("opencl_cpu")) == "cpu 2.0\n"


def test_memory_does_not_grow_with_each_new_length():
    add = Writer()
    places = add("Range", 0, add("Gather", add("Shape", "x"), 0), 1)
    mask = add("Where", add("LessOrEqual", places, add("Unsqueeze", places, [1])), 1.0, 0.0)
    session = provider.session(add.model(X, [add("MatMul", mask, "x")]), fallback=False)
    before = resident_megabytes()
    for length in range(1500, 1540):  # Each mask has 9 MB.
        assert session.run(None, {"x": np.ones((length, 4), np.float32)})[0].max() == length
    assert resident_megabytes() - before < 150


def test_a_model_has_a_bounded_number_of_partitions():
    refusals = provider.declined(chain(*["Binarizer", "Tanh"] * 300))
    assert sum(each.op == "Tanh" for each in refusals) == 300 - 128
