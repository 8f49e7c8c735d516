"""Small models for the provider's tests, and their comparison with ONNX Runtime's own kernels."""

import numpy as np
import onnxruntime as ort
from onnx import helper, numpy_helper

import autokernel.onnxruntime as provider


def node(op, *arguments, **attributes):
    """Binarizer serves as the op that we leave to ONNX Runtime."""
    domain = {"domain": "ai.onnx.ml"} if op == "Binarizer" else {}
    return helper.make_node(op, *arguments, **domain, **attributes)


def model_of(nodes, inputs, outputs=("y",), constants=None, opset=21):
    """`inputs` holds an example of each. Only its type and rank go into the model."""
    described = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(example.dtype), [None] * example.ndim
        )
        for name, example in inputs.items()
    ]
    initializers = [
        numpy_helper.from_array(np.asarray(value), name)
        for name, value in (constants or {}).items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "test", described, results, initializers)
    domains = sorted({each.domain for each in nodes} - {""})
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(name, 1) for name in domains)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


class Writer:
    """Call it to add a node. An input that is not a name becomes a constant."""

    def __init__(self):
        self.nodes, self.constants = [], {}

    def constant(self, value):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.float32(value) if isinstance(value, float) else value
        return name

    def __call__(self, op, *inputs, outputs=1, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        results = [f"v{len(self.nodes)}" + "'" * i for i in range(outputs)]
        self.nodes.append(node(op, names, results, **attributes))
        return results[0] if outputs == 1 else results

    def model(self, examples, outputs, opset=21):
        return model_of(self.nodes, examples, outputs, self.constants, opset)


def quiet_options(optimise=True):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def theirs(model, optimise=True):
    return ort.InferenceSession(model, quiet_options(optimise), providers=["CPUExecutionProvider"])


class Ours:
    """A session as users make it and, with `profile`, a twin that says where each node ran.

    Neither may fall back.
    """

    def __init__(self, model, backend, fallback=False, optimise=True, profile=True, **keywords):
        self.backend = backend.partition(":")[0]
        self.repeats = 3 if self.backend == "cuda" else 1  # The third run replays a graph.
        self.events = []

        def session(**own):
            self.events.clear()
            return provider.session(
                model,
                backend=backend,
                fallback=fallback,
                on_event=self.events.append,
                options=quiet_options(optimise),
                **({"decline_slow": False} | own | keywords),
            )

        self.profiled = session(profile=True) if profile else None
        self.session = session()
        self.claimed = {each.where for each in self.events if each.kind == "claimed"}
        assert self.claimed <= {self.backend}
        self.declined = {each.node: each.detail for each in provider.Declined(self.events)}

    def run(self, feeds):
        self.events.clear()
        for _ in range(self.repeats):
            results = self.session.run(None, feeds)
        assert not self.events
        if self.profiled is not None:
            for result, twin in zip(results, self.profiled.run(None, feeds), strict=True):
                np.testing.assert_array_equal(result, twin)
        assert {each.where for each in self.events} <= {self.backend, "plan", "view"}
        return results

    def kernels(self):
        ran = (each for each in self.events if each.where == self.backend)
        details = (each.detail for each in ran if not each.detail.startswith("fused into"))
        return [kernel for detail in details for kernel in detail.split(", ")]

    def places(self):
        return {each.node: each.where for each in self.events}


def error_of(result, reference):
    """max|difference| / max|reference|."""
    assert (result.shape, result.dtype) == (reference.shape, reference.dtype)
    difference = np.abs(result.astype(np.float64) - reference).max(initial=0)
    return difference / max(np.abs(reference.astype(np.float64)).max(initial=0), 1e-30)


def check(model, backend, *feed_sets, tolerance=1e-4, **keywords):
    ours, reference = Ours(model, backend, **keywords), theirs(model)
    for feeds in feed_sets:
        for result, expected in zip(ours.run(feeds), reference.run(None, feeds), strict=True):
            assert error_of(result, expected) <= tolerance
        assert ours.claimed, "nothing ran on the provider"
    return ours


def floats(random, *shape):
    return random.standard_normal(shape, np.float32)
