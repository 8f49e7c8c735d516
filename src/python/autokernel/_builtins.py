"""The built-in ops, as typed functions.

Each takes `backend`, which is "cpu" for host arrays unless it is named; `fallback`, which lets the
CPU take over from a device that cannot run the call; and `out`, which is then written and returned.
Otherwise the result is a NumPy array, or a `DeviceArray` if an input is on a GPU.
"""

import math
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import Array, borrow
from ._op import BUILTINS

Axes = Literal["hwc", "chw"]


def add(
    x: Array,
    y: Array,
    *,
    backend: str | None = None,
    fallback: bool = True,
    out: Array | None = None,
) -> Any:
    """`x + y`, with NumPy's broadcasting. `out` may be `x` or `y`."""
    return BUILTINS["add"](x, y, backend=backend, fallback=fallback, out=out)


def lut(
    x: Array,
    table: Array,
    *,
    channel_axis: int = -1,
    backend: str | None = None,
    fallback: bool = True,
    out: Array | None = None,
) -> Any:
    """`table[x]`. A table of two axes has a row for each index along `channel_axis`."""
    return BUILTINS["lut"](
        x, table, channel_axis=channel_axis, backend=backend, fallback=fallback, out=out
    )


def sharpen(
    x: Array,
    *,
    axes: Axes = "hwc",
    backend: str | None = None,
    fallback: bool = True,
    out: Array | None = None,
) -> Any:
    """Sharpens an image, or a batch of them. It is height, width, channels unless `axes` differs."""
    return BUILTINS["sharpen"](x, axes=axes, backend=backend, fallback=fallback, out=out)


def sharpen_lut(
    x: Array,
    table: Array,
    *,
    axes: Axes = "hwc",
    backend: str | None = None,
    fallback: bool = True,
    out: Array | None = None,
) -> Any:
    """`lut(sharpen(x), table)`, in one pass."""
    return BUILTINS["sharpen_lut"](x, table, axes=axes, backend=backend, fallback=fallback, out=out)


def gemm(
    a: Array,
    b: Array,
    *,
    bias: Array | None = None,
    residual: Array | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: Literal["none", "clamp", "gelu"] = "none",
    clamp_min: float = 0.0,
    clamp_max: float = math.inf,
    allow_tf32: bool = False,
    backend: str | None = None,
    fallback: bool = True,
    out: Array | None = None,
) -> Any:
    """`activation(alpha * a @ b + beta * out + bias + residual)`. By default a clamp is ReLU."""
    return BUILTINS["gemm"](
        a,
        b,
        bias,
        residual,
        alpha=alpha,
        beta=beta,
        transpose_a=transpose_a,
        transpose_b=transpose_b,
        activation=activation,
        clamp_min=clamp_min,
        clamp_max=clamp_max,
        allow_tf32=allow_tf32,
        backend=backend,
        fallback=fallback,
        out=out,
    )


def gamma_table(gamma: float, dtype: npt.DTypeLike = np.uint8) -> npt.NDArray[Any]:
    """A gamma curve for `lut`, in uint8 or uint16."""
    table = np.empty(65536 if np.dtype(dtype).itemsize == 2 else 256, dtype)
    _native.fill_gamma_table(gamma, borrow("the table", table, writable=True)[0])
    return table
