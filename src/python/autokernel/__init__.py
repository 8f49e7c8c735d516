"""CPU and GPU kernels generated from Halide, for NumPy and any DLPack array."""

from . import _native
from ._arrays import Array, DeviceArray
from ._builtins import add, gamma_table, gemm, lut, sharpen, sharpen_lut
from ._devices import Device, devices
from ._op import Op, Report, last_report, load_ops

__version__: str = _native.version()

__all__ = [
    "Array",
    "Device",
    "DeviceArray",
    "Op",
    "Report",
    "add",
    "devices",
    "gamma_table",
    "gemm",
    "last_report",
    "load_ops",
    "lut",
    "sharpen",
    "sharpen_lut",
]
