"""The functions whose arguments are not just their op's. The others are generated."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import Array, borrow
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


def cast(x: Array, dtype: npt.DTypeLike, **options: Any) -> Any:
    """From float32 or to it. For "bfloat16", which NumPy lacks, a host result needs `out`."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return BUILTINS["cast"](x, to="bf16", **options)
    wanted = np.dtype(dtype)
    kind = "bool" if wanted.kind == "b" else wanted.kind
    return BUILTINS["cast"](x, to=f"{kind}{8 * wanted.itemsize}", **options)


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


def attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    *,
    scale: float | None = None,
    lengths: Array | None = None,
    starts: Array | None = None,
    **options: Any,
) -> Any:
    """softmax(scale query key^T + mask) value. The scale defaults to 1 / sqrt(features).

    The options include causal, window and soft_cap.
    """
    if scale is None:
        scale = max((1, *_shape(query)[-1:])) ** -0.5
    return BUILTINS["attention"](query, key, value, mask, lengths, starts, scale=scale, **options)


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
    activation: Literal[
        "none", "clamp", "gelu", "gelu_tanh", "quick_gelu", "silu", "hard_swish", "leaky_relu"
    ] = "none",
    clamp_min: float = 0.0,
    clamp_max: float = math.inf,
    allow_tf32: bool = False,
    allow_f16: bool = False,
    scales: Array | None = None,
    slopes: Array | None = None,
    **options: Any,
) -> Any:
    """Convolves (batch, channel, height, width). `padding` may be (top, left, bottom, right)."""
    return BUILTINS["conv"](
        x,
        weights,
        bias,
        residual,
        scales,
        slopes,
        groups=groups,
        activation=activation,
        clamp_min=clamp_min,
        clamp_max=clamp_max,
        allow_tf32=int(allow_tf32),
        allow_f16=int(allow_f16),
        **_window(stride, dilation, padding),
        **options,
    )


def quantized_conv(
    x: Array,
    weights: Array,
    input_scale: Array | None = None,
    input_zero_point: Array | None = None,
    weight_scales: Array | None = None,
    weight_zero_points: Array | None = None,
    bias: Array | None = None,
    *,
    residual: Array | None = None,
    stride: Pair = 1,
    dilation: Pair = 1,
    padding: Pair = 0,
    **options: Any,
) -> Any:
    """`conv` for uint8 and int8. It takes `groups` and the attributes of `quantized_matmul`."""
    terms = (input_scale, input_zero_point, weight_scales, weight_zero_points, bias, residual)
    window = _window(stride, dilation, padding)
    return BUILTINS["quantized_conv"](x, weights, *terms, **window, **options)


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
    mode: Literal["linear", "cubic", "nearest"] = "linear",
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


def preprocess(
    image: Array,
    chroma: Array | None = None,
    chroma_v: Array | None = None,
    *,
    size: Pair = 0,
    crop: Sequence[int] = (0, 0, 0, 0),
    mean: float | Sequence[float] = 0.0,
    scale: float | Sequence[float] = 1.0,
    **options: Any,
) -> Any:
    """A camera's frame as a model's input: `(value - mean) * scale`, for values from 0 to 255.

    `size` is the output's height and width, and `crop` is top, left, height and width. The other
    options are `format`, `matrix`, `range`, `turns`, `flip`, `resize`, `letterbox`, `fill`,
    `channels`, `axes` and `to`, as in docs/preprocess.md.
    """
    height, width = _spread("size", size, "yx").values()
    if len(crop) != 4:
        raise ValueError(f"preprocess: crop is {crop}; expected top, left, height and width")
    options |= _spread("crop", crop, ("top", "left", "height", "width"))
    for name, given in (("mean", mean), ("scale", scale)):
        if np.shape(given) not in ((), (1,), (3,)):
            raise ValueError(
                f"preprocess: {name} has shape {np.shape(given)}; expected 1 or 3 numbers"
            )
        options |= {f"{name}_{i}": float(each) for i, each in enumerate(np.broadcast_to(given, 3))}
    return BUILTINS["preprocess"](image, chroma, chroma_v, height=height, width=width, **options)


def gamma_table(gamma: float, dtype: npt.DTypeLike = np.uint8) -> npt.NDArray[Any]:
    """A gamma curve for `lut`, in uint8 or uint16."""
    table = np.empty(65536 if np.dtype(dtype).itemsize == 2 else 256, dtype)
    _native.fill_gamma_table(gamma, borrow("the table", table, writable=True)[0])
    return table
