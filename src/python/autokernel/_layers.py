"""The ops of neural networks, as typed functions. They take the keywords that `add` does."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import Array
from ._op import BUILTINS

Pair = int | Sequence[int]


def _spread(name: str, value: Pair, suffixes: Sequence[str]) -> dict[str, Any]:
    values = [value] if np.ndim(value) == 0 else list(np.ravel(value))
    if not values or len(suffixes) % len(values) != 0:
        raise ValueError(f"{name} is {value}; expected one number, or one for each axis or side")
    return {f"{name}_{suffix}": values[i % len(values)] for i, suffix in enumerate(suffixes)}


def _window(stride: Pair, dilation: Pair, padding: Pair) -> dict[str, Any]:
    return (
        _spread("stride", stride, "yx")
        | _spread("dilation", dilation, "yx")
        | _spread("pad", padding, ("top", "left", "bottom", "right"))
    )


def _shape(array: Any) -> tuple[int, ...]:
    if not hasattr(array, "shape"):
        raise TypeError(f"x is a {type(array).__name__}; expected a NumPy or DLPack array")
    return tuple(array.shape)


def unary(function: str, x: Array, p: float = 0.0, q: float = math.inf, **options: Any) -> Any:
    """Such as "exp" or "gelu". "clamp" is between `p` and `q`, so by default it is ReLU."""
    return BUILTINS["unary"](x, function=function, p=p, q=q, **options)


def binary(function: str, x: Array, y: Array, **options: Any) -> Any:
    """One of subtract, multiply, divide, power, maximum and minimum, with broadcasting."""
    return BUILTINS["binary"](x, y, function=function, **options)


def compare(function: str, x: Array, y: Array, **options: Any) -> Any:
    """One of equal, less, less_equal, greater and greater_equal, with broadcasting."""
    return BUILTINS["compare"](x, y, function=function, **options)


def where(condition: Array, x: Array, y: Array, **options: Any) -> Any:
    """`x` where `condition` holds, and otherwise `y`."""
    return BUILTINS["where"](condition, x, y, **options)


def cast(x: Array, dtype: npt.DTypeLike, **options: Any) -> Any:
    """From float32 or to it. For "bfloat16", which NumPy lacks, a host result needs `out`."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return BUILTINS["cast"](x, to="bf16", **options)
    wanted = np.dtype(dtype)
    kind = "bool" if wanted.kind == "b" else wanted.kind
    return BUILTINS["cast"](x, to=f"{kind}{8 * wanted.itemsize}", **options)


def strided_copy(x: Array, **options: Any) -> Any:
    """Copies any view into a dense array, or into `out`, which may be a view too."""
    return BUILTINS["strided_copy"](x, **options)


def gather(data: Array, indices: Array, axis: int = 0, **options: Any) -> Any:
    """`numpy.take(data, indices, axis)`. An index past the axis is a ValueError."""
    return BUILTINS["gather"](data, indices, axis=axis, **options)


def reduce(
    function: Literal["sum", "mean", "max"], x: Array, axis: Pair | None = None, **options: Any
) -> Any:
    """Over one axis, several, or by default all. They stay in the result, with extent 1."""
    rank = len(_shape(x))
    axes = range(rank) if axis is None else np.ravel(axis).tolist()
    if not all(-rank <= each < rank for each in axes):
        raise ValueError(f"reduce: axis is {axis}; expected axes of shape {_shape(x)}")
    mask = sum({1 << each % rank for each in axes})
    return BUILTINS["reduce"](x, function=function, axes=mask, **options)


def softmax(x: Array, axis: int = -1, **options: Any) -> Any:
    """`exp(x)`, over its sum along `axis`."""
    return BUILTINS["softmax"](x, axis=axis, **options)


def layer_norm(
    x: Array, scale: Array, bias: Array | None = None, epsilon: float = 1e-5, **options: Any
) -> Any:
    """Normalises along the last axis."""
    return BUILTINS["layer_norm"](x, scale, bias, epsilon=epsilon, **options)


def batch_norm(
    x: Array,
    scale: Array,
    bias: Array,
    mean: Array,
    variance: Array,
    epsilon: float = 1e-5,
    **options: Any,
) -> Any:
    """Normalises each index along axis 1 with the statistics that are given."""
    return BUILTINS["batch_norm"](x, scale, bias, mean, variance, epsilon=epsilon, **options)


def attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    *,
    scale: float | None = None,
    **options: Any,
) -> Any:
    """softmax(scale query key^T + mask) value. The scale defaults to 1 / sqrt(features)."""
    if scale is None:
        scale = max((1, *_shape(query)[-1:])) ** -0.5
    return BUILTINS["attention"](query, key, value, mask, scale=scale, **options)


def conv(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    *,
    residual: Array | None = None,
    stride: Pair = 1,
    dilation: Pair = 1,
    padding: Pair = 0,
    groups: int = 1,
    activation: Literal["none", "clamp", "gelu"] = "none",
    clamp_min: float = 0.0,
    clamp_max: float = math.inf,
    allow_tf32: bool = False,
    allow_f16: bool = False,
    **options: Any,
) -> Any:
    """Convolves (batch, channel, height, width). `padding` may be (top, left, bottom, right)."""
    return BUILTINS["conv"](
        x,
        weights,
        bias,
        residual,
        groups=groups,
        activation=activation,
        clamp_min=clamp_min,
        clamp_max=clamp_max,
        allow_tf32=int(allow_tf32),
        allow_f16=int(allow_f16),
        **_window(stride, dilation, padding),
        **options,
    )


def pool(
    function: Literal["max", "average"],
    x: Array,
    size: Pair,
    *,
    stride: Pair = 1,
    dilation: Pair = 1,
    padding: Pair = 0,
    round_up: bool = False,
    count_padding: bool = False,
    **options: Any,
) -> Any:
    """Pools windows of (batch, channel, height, width). For global pooling, see `reduce`."""
    return BUILTINS["pool"](
        x,
        function=function,
        round_up=round_up,
        count_padding=count_padding,
        **_spread("size", size, "yx"),
        **_window(stride, dilation, padding),
        **options,
    )


def resize(
    x: Array,
    size: Pair,
    mode: Literal["linear", "nearest"] = "linear",
    *,
    coordinates: str = "half_pixel",
    rounding: str = "round_prefer_floor",
    antialias: bool = False,
    **options: Any,
) -> Any:
    """Resizes (batch, channel, height, width). The words are those of ONNX's Resize."""
    if len(_shape(x)) != 4:
        raise ValueError(f"resize: x has shape {_shape(x)}; expected 4 axes")
    tables: list[Array] = []
    for inputs, outputs in zip(_shape(x)[2:], _spread("size", size, "yx").values(), strict=True):
        taps, sources, weights = _native.resize_table(
            inputs, outputs, mode, coordinates, rounding, antialias
        )
        tables.append(np.array(sources, np.int32).reshape(-1, taps))
        tables.append(np.array(weights, np.float32).reshape(-1, taps))
    return BUILTINS["resample"](x, *tables, **options)
