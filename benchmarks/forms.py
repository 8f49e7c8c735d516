"""Makes a model's quantised and f16 forms, with ONNX Runtime's tools."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from quantize import quantized

logging.getLogger().setLevel(logging.WARNING)  # Those tools lower it.

# MatMulNBits's accuracy_level, by form.
ACCURACY = {"q4": 0, "q4_int8": 4}


def converted(path: Path, form: str, feeds: dict[str, Any]) -> bytes:
    if form == "qdq":
        return quantized(path.read_bytes(), [feeds])
    if form == "int8":
        with tempfile.TemporaryDirectory() as folder:
            quantize_dynamic(path, result := Path(folder, "int8.onnx"))
            return result.read_bytes()
    if form == "f16":
        return bytes(
            convert_float_to_float16(onnx.load(path), keep_io_types=True).SerializeToString()
        )
    quantizer = MatMulNBitsQuantizer(
        onnx.load(path), block_size=32, is_symmetric=True, accuracy_level=ACCURACY[form]
    )
    quantizer.process()
    return bytes(quantizer.model.model.SerializeToString())


def one_matmul(columns: int, depth: int) -> bytes:
    weights = np.random.default_rng(1).standard_normal((depth, columns), np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["rows", "weights"], ["result"], "matmul")],
        "matmul",
        [helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, ["count", depth])],
        [helper.make_tensor_value_info("result", onnx.TensorProto.FLOAT, ["count", columns])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
