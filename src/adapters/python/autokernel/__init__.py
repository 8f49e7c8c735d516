"""CPU and GPU kernels generated from Halide, for NumPy and any DLPack array.

Each op's function takes `backend`, which is "cpu" for host arrays unless it is named; `fallback`,
which lets the CPU take over from a device that cannot run the call; and `out`, which is then written
and returned. Otherwise the result is a NumPy array, or a `DeviceArray` if an input is on a GPU.
"""

import importlib
from types import ModuleType

from . import _builtins, _native
from ._arrays import Array, DeviceArray
from ._builtins import *
from ._devices import Device, devices
from ._graph import Graph, Network, NodeReport
from ._layers import (
    attention,
    cast,
    conv,
    gamma_table,
    pool,
    preprocess,
    quantized_conv,
    reduce,
    resize,
)
from ._op import Op, Report, last_report, load_ops

__version__: str = _native.version()

__all__ = [
    "Array",
    "Device",
    "DeviceArray",
    "Graph",
    "Network",
    "NodeReport",
    "Op",
    "Report",
    "attention",
    "cast",
    "conv",
    "devices",
    "gamma_table",
    "last_report",
    "load_ops",
    "pool",
    "preprocess",
    "quantized_conv",
    "reduce",
    "resize",
]
__all__ += _builtins.__all__


def __getattr__(name: str) -> ModuleType:
    # It needs ONNX Runtime, so it is imported on first use.
    if name == "onnxruntime":
        return importlib.import_module(".onnxruntime", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
