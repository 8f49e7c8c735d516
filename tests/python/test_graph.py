"""Graphs built in Python, with no framework."""

import gc

import numpy as np
import pytest

import autokernel as ak

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def test_a_network_runs_on_any_batch_as_one_kernel(backend):
    weights, bias = floats(8, 5), floats(5)
    graph = ak.Graph()
    sums = graph.node("matmul", graph.input("x", [None, 8]), weights, name="dense")
    graph.output(graph.node("swish", graph.node("add", sums, bias), 1.0))
    network = graph.compile(backend, fallback=False)
    for batch in (3, 0, 40):
        x = floats(8, batch).T
        expected = x @ weights + bias
        np.testing.assert_allclose(network(x), expected / (1 + np.exp(-expected)), atol=1e-5)
    nodes = network.profile(x)
    assert {node.where for node in nodes} == {backend.partition(":")[0]}
    assert [node.fused_into for node in nodes] == [None, "dense", "dense"]


def test_a_state_is_written_in_place_and_a_borrowed_constant_is_kept_alive(backend):
    graph = ak.Graph()
    total = graph.state("total", [2, 50])
    ones = graph.constant(np.ones((2, 50), np.float32), copy=False)
    written = graph.node("write", total, graph.node("add", total, ones))
    graph.output(*graph.node("split", written, outputs=2))
    network = graph.compile(backend, fallback=False)
    del graph
    gc.collect()
    state, out = np.zeros((2, 50), np.float32), tuple(np.empty((2, 1, 50), np.float32))
    network(state)
    assert network(state, out=out)[1] is out[1]
    assert (state == 2).all() and (out[0] == 2).all()
    state.flags.writeable = False
    with pytest.raises(ValueError, match="input 0 is read-only"):
        network(state)


def test_a_node_may_be_a_users_op(user_ops):
    graph = ak.Graph()
    x = graph.input("x", [None, None])
    graph.output(graph.node(user_ops["product"], x, graph.node("transpose", x, [1, 0])))
    a = floats(3, 4)
    np.testing.assert_allclose(graph.compile()(a), a @ a.T, atol=1e-5)


def test_device_arrays_stay_there(torch, cuda):
    graph = ak.Graph()
    graph.output(graph.node("exp", graph.input("x", None)))
    x = torch.randn(4, 5, device="cuda")
    result = graph.compile("cuda", fallback=False)(x.T)
    torch.testing.assert_close(torch.from_dlpack(result), x.T.exp())


def test_mistakes_name_their_cause():
    graph = ak.Graph()
    x = graph.input("x", [2], np.int32)
    with pytest.raises(TypeError, match="not a list of integers"):
        graph.node("add", x, [0.5])
    graph.output(graph.node("exp", x, name="grow"))
    with pytest.raises(ValueError, match='exp node "grow": "x" has type i32'):
        graph.compile()
