"""Unusual models and sessions, which work with stock ONNX Runtime and so must with us."""

import numpy as np
import onnxruntime as ort
import pytest
from onnx import TensorProto, helper
from onnx_models import Ours, Writer, check, error_of, floats, model_of, node, quiet_options, theirs

import autokernel.onnxruntime as provider

RANDOM = np.random.default_rng(0)
X = {"x": floats(RANDOM, 4, 4)}


def image(*shape):
    return {"x": floats(RANDOM, *shape)}


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(("stride", "ceil_mode"), [(7, 0), (7, 1), (2, 1), (1, 0)])
def test_a_pooling_window_may_be_larger_than_the_input(backend, op, stride, ceil_mode):
    window = {"kernel_shape": [7, 7], "strides": [stride] * 2, "ceil_mode": ceil_mode}
    feeds = image(2, 3, 6, 9)
    check(model_of([node(op, ["x"], ["y"], **window)], feeds), backend, feeds)


def test_a_pool_with_no_rows_has_the_columns_that_it_would_have_had(backend):
    window = {"kernel_shape": [5, 1], "strides": [2, 4], "ceil_mode": 1}
    feeds = image(1, 3, 2, 3)
    check(model_of([node("MaxPool", ["x"], ["y"], **window)], feeds), backend, feeds)


def test_resize_takes_empty_attributes(backend):
    feeds = image(1, 2, 3, 3)
    resize = node("Resize", ["x", "", "scales"], ["y"], mode="linear", nearest_mode="")
    resize.attribute.append(helper.make_attribute("axes", [], attr_type=7))
    model = model_of([resize], feeds, constants={"scales": np.float32([1, 1, 2, 2])})
    check(model, backend, feeds)


def test_a_convolution_takes_an_empty_batch(backend):
    add, feeds = Writer(), image(0, 3, 5, 5)
    check(add.model(feeds, [add("Conv", "x", floats(RANDOM, 4, 3, 3, 3))]), backend, feeds)


def test_onnx_runtime_takes_over_a_run_whose_rank_turns_out_too_high(backend):
    add, events = Writer(), []
    feeds = {"x": floats(RANDOM, 512), "shape": np.array([2] * 9)}
    model = add.model(feeds, [add("Mul", add("Reshape", "x", "shape"), 2.0)])
    session = provider.session(model, backend=backend, decline_slow=False, on_event=events.append)
    for shape in ([2] * 9, [8, 64], [2] * 9):
        (result,) = session.run(None, feeds | {"shape": np.array(shape)})
        np.testing.assert_array_equal(result, 2 * feeds["x"].reshape(shape))
    assert [each.where for each in events if each.kind == "fell back"] == ["onnxruntime"]
    with pytest.raises(Exception, match="9"):
        Ours(model, backend).run(feeds)


def test_the_body_of_an_op_that_onnx_runtime_expands_is_right(backend):
    a, b = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "ab")
    x, y = (helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    body = helper.make_graph([node("Relu", ["a"], ["b"])], "body", [a], [b])
    graph = helper.make_graph([node("SequenceMap", ["x"], ["y"], body=body)], "test", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    session = provider.session(model.SerializeToString(), backend=backend, decline_slow=False)
    np.testing.assert_array_equal(session.run(None, {"x": [np.float32([1, -1])]})[0], [[1, 0]])


def test_a_state_may_be_bound_as_both_input_and_output(backend):
    add, weights, state = Writer(), floats(RANDOM, 64, 64) / 8, floats(RANDOM, 40, 64)
    y = add("Relu", add("MatMul", "x", weights))
    session = provider.session(add.model(X, [y]), backend=backend, fallback=False)
    expected = (state @ weights).clip(0)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, state.shape, state.ctypes.data)
    binding.bind_output(y, "cpu", 0, np.float32, state.shape, state.ctypes.data)
    session.run_with_iobinding(binding)
    assert error_of(state, expected) < 1e-5


@pytest.mark.parametrize("fallback", [True, False])
@pytest.mark.parametrize("width", [3, 1 << 18])
def test_weights_that_the_options_supply_are_used(backend, fallback, width):
    in_file, supplied = floats(RANDOM, 2, 4, width)
    model = model_of([node("MatMul", ["x", "w"], ["y"])], X, constants={"w": in_file})
    value, options = ort.OrtValue.ortvalue_from_numpy(supplied), quiet_options()
    options.add_initializer("w", value)
    if backend.startswith("cuda") and not fallback:
        with pytest.raises(RuntimeError, match="the options supply its weight"):
            provider.session(model, backend=backend, fallback=False, options=options)
        return
    session = provider.session(model, backend=backend, fallback=fallback, options=options)
    assert error_of(session.run(None, X)[0], X["x"] @ supplied) < 1e-5


@pytest.mark.parametrize("way", ["optimized_model_filepath", "ep.context_enable"])
def test_a_session_may_save_its_model(tmp_path, way):
    model, options = model_of([node("Relu", ["x"], ["y"])], X), quiet_options()
    if way == "optimized_model_filepath":
        options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    else:
        options.add_session_config_entry(way, "1")
        options.add_session_config_entry("ep.context_file_path", str(tmp_path / "saved.onnx"))
    sessions = [provider.session(model, options=options), *map(theirs, tmp_path.iterdir())]
    for session in sessions:
        np.testing.assert_array_equal(session.run(None, X)[0], X["x"].clip(0))


@pytest.mark.parametrize("bad", [7.0, np.nan])
def test_an_index_that_the_graph_computes_is_checked(backend, bad):
    add, feeds = Writer(), {"x": np.float32([1, bad])}
    y = add("Gather", floats(RANDOM, 5, 2), add("Cast", "x", to=TensorProto.INT64))
    session = provider.session(
        add.model(feeds, [y]), backend=backend, decline_slow=False, options=quiet_options()
    )
    with pytest.raises(Exception, match=r"an index is .*; expected -5 to 4"):
        session.run(None, feeds)


def test_an_input_that_decides_a_shape_does_not_put_the_network_in_the_plan(backend):
    add, feeds = Writer(), {"x": RANDOM.integers(1, 4, (2, 6))}
    hidden = add("MatMul", add("Gather", floats(RANDOM, 4, 8), "x"), floats(RANDOM, 8, 8))
    longest = add("ReduceMax", add("Cast", "x", to=TensorProto.FLOAT), [0, 1], keepdims=0)
    end = add("Unsqueeze", add("Cast", longest, to=TensorProto.INT64), [0])
    ours = check(add.model(feeds, [add("Slice", hidden, [0], end, [1])]), backend, feeds)
    assert ours.places()[hidden] == ours.backend


def test_a_partial_convolution_finds_its_hole(backend):
    mask = np.ones((1, 16, 32, 32), np.float32)
    mask[:, :, 9:22, 10:23] = 0
    for weights in (np.ones((16, 16, 3, 3), np.float32), floats(RANDOM, 16, 16, 3, 3)):
        add, feeds = Writer(), {"x": mask}
        model = add.model(feeds, [add("Conv", "x", weights, pads=[1] * 4)])
        (result,) = Ours(model, backend).run(feeds)
        assert (result == 0).all(1).sum() == 11 * 11
