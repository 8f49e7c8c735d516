"""Usage: in_model.py LIBRARY. Runs the op between two matmuls of an ONNX model."""

import sys

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import autokernel.onnxruntime as provider

random = np.random.default_rng(0)
shapes = {"up": (64, 256), "weight": (128,), "down": (128, 64)}
weights = {name: random.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
graph = helper.make_graph(
    [
        helper.make_node("MatMul", ["x", "up"], ["both"]),
        helper.make_node("Split", ["both"], ["input", "gate"], axis=-1, num_outputs=2),
        helper.make_node(
            "gated_norm", ["input", "gate", "weight"], ["normed"], domain=provider.USER_DOMAIN
        ),
        helper.make_node("MatMul", ["normed", "down"], ["y"]),
    ],
    "block",
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", "tokens", 64])],
    [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", "tokens", 64])],
    [numpy_helper.from_array(value, name) for name, value in weights.items()],
)
opsets = [helper.make_opsetid("", 18), helper.make_opsetid(provider.USER_DOMAIN, 1)]
model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
session = provider.session(model.SerializeToString(), op_libraries=[sys.argv[1]], fallback=False)

for tokens in (1, 100):
    x = random.standard_normal((2, tokens, 64), np.float32)
    values, gate = np.split(x @ weights["up"], 2, axis=-1)
    gated = values * gate / (1 + np.exp(-gate))
    normed = gated / np.sqrt(np.mean(gated**2, -1, keepdims=True) + 1e-5) * weights["weight"]
    np.testing.assert_allclose(session.run(None, {"x": x})[0], normed @ weights["down"], atol=1e-4)
    print(f"The model agrees with NumPy on {x.shape}")
