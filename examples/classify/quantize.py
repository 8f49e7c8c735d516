"""Quantises an ONNX model with ONNX Runtime's tools, as its users do."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnxruntime as ort
from onnxruntime import quantization


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterable[dict[str, Any]]):
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def quantized(model: bytes, examples: Iterable[dict[str, Any]], **options: Any) -> bytes:
    """In QDQ form with u8 activations and i8 weights, unless `options` say otherwise."""
    usual = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}
    with tempfile.TemporaryDirectory() as folder:
        folded, result = Path(folder, "folded.onnx"), Path(folder, "quantized.onnx")
        # This folds each batch norm into its convolution.
        folding = ort.SessionOptions()
        folding.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        folding.optimized_model_filepath = str(folded)
        ort.InferenceSession(model, folding, providers=["CPUExecutionProvider"])
        logging.disable(logging.WARNING)  # It would advise that very step.
        try:
            quantization.quantize_static(folded, result, _Examples(examples), **usual | options)
        finally:
            logging.disable(logging.NOTSET)
        return result.read_bytes()
