"""ONNX's own node tests, from the onnx package."""

import collections
import functools
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_models import Ours, theirs

# Every f32 case of these must be claimed, but for those that is_excused() names.
PROMISED = """
    Conv MaxPool AveragePool GlobalAveragePool GlobalMaxPool Resize Add Sub Mul Div Pow Max Min Sqrt
    Exp Erf Tanh Sigmoid HardSigmoid Relu Clip HardSwish Gelu Where Cast Equal Less LessOrEqual
    Greater GreaterOrEqual Softmax LayerNormalization BatchNormalization ReduceMean ReduceSum MatMul
    Gemm Transpose Concat Split Slice Gather Expand Reshape Shape Sin Cos IsNaN PRelu Abs Floor Ceil
    Attention RMSNormalization RotaryEmbedding TensorScatter Tile ConvTranspose Pad GridSample DepthToSpace
    SpaceToDepth LSTM GRU RNN InstanceNormalization GroupNormalization LpNormalization LRN LogSoftmax
    Einsum STFT DFT Log Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Softplus Elu Selu Mish Sign
    Round Mod ReduceMin ReduceProd ReduceL1 ReduceL2 ArgMax ArgMin TopK CumSum Trilu OneHot GatherND
    GatherElements ScatterND ScatterElements NonZero NonMaxSuppression
"""
# The same for the cases whose integers are bytes or sums. A GPU leaves ConvInteger.
QUANTIZED = """
    QuantizeLinear DequantizeLinear DynamicQuantizeLinear QLinearConv QLinearMatMul MatMulInteger
    ConvInteger
"""
WHOLE_BYTES = {
    getattr(TensorProto, name)
    for kind in (
        "FLOAT FLOAT16 BFLOAT16 DOUBLE BOOL",
        "INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64",
    )
    for name in kind.split()
}


@functools.cache
def all_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def types_of(model):
    return [each.type.tensor_type.elem_type for each in (*model.graph.input, *model.graph.output)]


def feeds_of(case):
    names = [each.name for each in case.model.graph.input]
    return dict(zip(names, map(as_array, case.data_sets[0][0]), strict=True))


def suits_onnx_runtime(model, feeds=None):
    try:
        session = theirs(model.SerializeToString())
        if feeds is not None:
            session.run(None, feeds)
    except Exception:  # noqa: BLE001  Its errors have no base of their own.
        return False
    return True


@functools.cache
def loadable(index):
    """The model with the newest opset, up to its own, that ONNX Runtime's own provider runs."""
    case = all_cases()[index]
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = min(model.ir_version, 10)
    own = model.opset_import[0].version
    for opset in range(own, min(own, 21) - 1, -1):
        model.opset_import[0].version = opset
        # Restamped, the case may use what only its own opset has.
        must_run = opset < own and TensorProto.BFLOAT16 not in types_of(model)
        if suits_onnx_runtime(model, feeds_of(case) if must_run else None):
            return model
    return None


def is_excused(node):
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}

    return (
        attributes.get("training_mode") == 1
        or attributes.get("mode") == b"circular"
        or attributes.get("reduction") == b"mean"
        or attributes.get("layout") == 1
        or (node.op_type == "Attention" and len(node.output) > 3 and len(node.input) > 3)
        or attributes.get("right_window_size", 0) > 0
        or (node.op_type == "MaxPool" and len(node.output) > 1)
    )


def must_be_claimed(model, backend):
    node, types = model.graph.node[0], types_of(model)
    if len(model.graph.node) == 1 and node.op_type in QUANTIZED.split():
        wider = {TensorProto.INT16, TensorProto.UINT16}
        return (backend.startswith("cpu") or node.op_type != "ConvInteger") and set(
            types
        ) <= WHOLE_BYTES - wider
    data = types[1:] if node.op_type == "Where" else types if node.op_type == "Cast" else types[:1]
    is_f32 = TensorProto.FLOAT in data and set(types) <= WHOLE_BYTES
    is_promised = len(model.graph.node) == 1 and node.op_type in PROMISED.split()
    return is_promised and is_f32 and not is_excused(node)


def with_constants(model, feeds):
    """Every input but the first becomes a constant."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    first, *others = feeds
    result.graph.initializer.extend(numpy_helper.from_array(feeds[name], name) for name in others)
    del result.graph.input[1:]
    return result, {first: feeds[first]}


def compare(case, results, references, slack=0):
    for result, wanted, declared in zip(results, references, case.data_sets[0][1], strict=True):
        expected, dtype = as_array(wanted), as_array(declared).dtype
        if dtype.name == "bfloat16":
            result, expected = (
                each.astype(dtype).astype(np.float32) for each in (result, expected)
            )
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        atol = case.atol + (slack * np.abs(expected).max(initial=0) if slack else 0)
        np.testing.assert_allclose(result, expected, case.rtol, atol)


@functools.cache
def passes_on_onnx_runtime(index):
    case = all_cases()[index]
    model, feeds = through_f32(loadable(index), feeds_of(case))
    try:
        compare(case, theirs(model.SerializeToString()).run(None, feeds), case.data_sets[0][1])
    except Exception:  # noqa: BLE001  Its errors have no base of their own.
        return False
    return True


def check_case(case, model, feeds, backend, passes_on_theirs):
    """Whether the provider took all of it."""
    ours = Ours(model.SerializeToString(), backend, fallback=True, optimise=False, profile=False)
    if not ours.claimed:
        return False
    if TensorProto.BFLOAT16 in types_of(model):
        model, feeds = through_f32(model, feeds)
        ours = Ours(
            model.SerializeToString(), backend, fallback=True, optimise=False, profile=False
        )
    results, references = ours.run(feeds), case.data_sets[0][1]
    try:
        compare(case, results, references)
    except AssertionError:
        # ONNX Runtime misses some cases by itself, and then it is the reference.
        if passes_on_theirs and not ours.declined:
            raise
        reference = theirs(model.SerializeToString())
        for _ in range(ours.repeats):  # A random op moves on with each run.
            references = reference.run(None, feeds)
        compare(case, results, references, 0 if ours.declined else 1e-6)
    return not ours.declined


def through_f32(model, feeds):
    """Puts exact casts around bfloat16 inputs and outputs, which NumPy cannot pass."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph, feeds = result.graph, dict(feeds)
    for each in (*graph.input, *graph.output):
        if each.type.tensor_type.elem_type != TensorProto.BFLOAT16:
            continue
        inner, each.name = each.name, f"{each.name}.f32"
        each.type.tensor_type.elem_type = TensorProto.FLOAT
        if inner in feeds:
            feeds[each.name] = feeds.pop(inner).astype(np.float32)
            cast = onnx.helper.make_node("Cast", [each.name], [inner], to=TensorProto.BFLOAT16)
            graph.node.insert(0, cast)
        else:
            cast = onnx.helper.make_node("Cast", [inner], [each.name], to=TensorProto.FLOAT)
            graph.node.append(cast)
    return result, feeds


@pytest.mark.parametrize("constants", [False, True], ids=["inputs", "constants"])
def test_claimed_cases_pass_and_promised_ones_are_claimed(backend, constants, capsys):
    counts, problems = collections.Counter(), []
    for index, case in enumerate(all_cases()):
        model = loadable(index) if TensorProto.UNDEFINED not in types_of(case.model) else None
        if model is None:
            counts["not loadable, or not of tensors"] += 1
            continue
        feeds = feeds_of(case)
        required = must_be_claimed(model, backend)
        if constants and feeds:
            model, feeds = with_constants(model, feeds)
            if not suits_onnx_runtime(model):
                counts["not loadable, or not of tensors"] += 1
                continue
        try:
            claimed = check_case(case, model, feeds, backend, passes_on_onnx_runtime(index))
        except Exception as error:  # noqa: BLE001
            counts["claimed"] += 1
            problems.append(f"{case.name}: {str(error)[:400]}")
            continue
        counts.update(["claimed", "passed"] if claimed else ["declined"])
        if TensorProto.STRING not in types_of(model) and passes_on_onnx_runtime(index):
            counts.update(["theirs passes"] + ["of those, whole"] * claimed)
        if required and not claimed:
            problems.append(f"{case.name} was declined")
    with capsys.disabled():
        print(f"\nONNX's node tests on {backend}: {dict(sorted(counts.items()))}")
    assert not problems, "\n".join(problems)
    assert counts["of those, whole"] >= 0.9 * counts["theirs passes"]
