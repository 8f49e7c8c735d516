"""CPU and GPU kernels generated from Halide, for NumPy and any DLPack array."""

import importlib
from types import ModuleType

from . import _native
from ._arrays import Array, DeviceArray
from ._builtins import add, gamma_table, gemm, lut, sharpen, sharpen_lut
from ._devices import Device, devices
from ._layers import (
    attention,
    batch_norm,
    binary,
    cast,
    compare,
    conv,
    gather,
    layer_norm,
    pool,
    reduce,
    resize,
    softmax,
    strided_copy,
    unary,
    where,
)
from ._op import Op, Report, last_report, load_ops

__version__: str = _native.version()

__all__ = [
    "Array",
    "Device",
    "DeviceArray",
    "Op",
    "Report",
    "add",
    "attention",
    "batch_norm",
    "binary",
    "cast",
    "compare",
    "conv",
    "devices",
    "gamma_table",
    "gather",
    "gemm",
    "last_report",
    "layer_norm",
    "load_ops",
    "lut",
    "pool",
    "reduce",
    "resize",
    "sharpen",
    "sharpen_lut",
    "softmax",
    "strided_copy",
    "unary",
    "where",
]


def __getattr__(name: str) -> ModuleType:
    # It needs ONNX Runtime, so it is imported on first use.
    if name == "onnxruntime":
        return importlib.import_module(".onnxruntime", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
