"""Matmul, attention, norms, and the ops of images."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from ..examples import always_equal, fixed
from .site import RULES, Site, axis_in, require, rule


def _float_type(site: Site) -> torch.dtype:
    require(site.result.dtype.is_floating_point, "the graph does this only with floats")
    return site.result.dtype


def _with_addend(site: Site, a: str, b: str, addend: Any) -> str:
    value = site.optional(addend, site.result.dtype)
    if addend is None or (
        addend.dim() == 1 and always_equal(addend.shape[0], site.result.shape[-1])
    ):
        return site.node("matmul", a, b, value)
    return site.node("add", site.node("matmul", a, b), value)


@rule("matmul", "mm", "bmm", "mv", "dot")
def matmul(site: Site, a: Any, b: Any) -> str:
    dtype = _float_type(site)
    return site.node("matmul", site.read(a, dtype), site.read(b, dtype))


@rule("linear")
def linear(site: Site, x: Any, weights: Any, bias: Any = None) -> str:
    dtype = _float_type(site)
    require(weights.dim() == 2, "its weights are not a matrix")
    matrix = site.node("transpose", site.read(weights, dtype), [1, 0])
    return _with_addend(site, site.read(x, dtype), matrix, bias)


@rule("autokernel.block_matmul")
def block_matmul(
    site: Site,
    x: Any,
    weights: Any,
    scales: Any,
    zero_points: Any = None,
    bias: Any = None,
    residual: Any = None,
    bits: int = 4,
    allow_int8: int = 0,
    activation: str = "none",
    *_: Any,
) -> str:
    dtype = _float_type(site)
    require(activation == "none", "it has an activation; apply that to its result instead")
    blocks = site.read(weights), site.read(scales), site.optional(zero_points)
    settings = {"bits": int(bits), "allow_int8": int(allow_int8)}
    y = site.node("block_matmul", site.read(x), *blocks, site.optional(bias, dtype), **settings)
    return y if residual is None else site.node("add", y, site.read(residual, dtype))


@rule("addmm", "baddbmm")
def add_matmul(site: Site, addend: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> str:
    dtype = _float_type(site)
    if alpha == beta == 1:
        return _with_addend(site, site.read(a, dtype), site.read(b, dtype), addend)
    scaled = site.node("multiply", matmul(site, a, b), site.operand(alpha, dtype))
    if beta == 0:  # The addend may then hold anything.
        return scaled
    other = site.node("multiply", site.read(addend, dtype), site.operand(beta, dtype))
    return site.node("add", scaled, other)


@rule("scaled_dot_product_attention")
def attention(
    site: Site,
    query: Any,
    key: Any,
    value: Any,
    mask: Any = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> str:
    dtype = _float_type(site)
    require(dropout == 0, "it draws random numbers; call eval() on the model")
    require(scale is None or float(scale) != 0, "its scale is 0")
    require(not enable_gqa or always_equal(key.shape[-3], value.shape[-3]), "its heads differ")
    if mask is not None and mask.dtype == torch.bool:
        choices = site.exactly(0, dtype), site.exactly(-math.inf, dtype)
        addend: str | None = site.node("where", site.read(mask), *choices)
    else:
        addend = site.optional(mask)
    # PyTorch puts the first query at the first key; the graph, the last at the last.
    is_shifted = is_causal and not always_equal(query.shape[-2], key.shape[-2])
    return site.node(
        "attention",
        *(site.read(each, dtype) for each in (query, key, value)),
        addend,
        None,
        site.exactly(0, torch.int32) if is_shifted else None,
        scale=float(scale or 0),
        causal=int(is_causal),
        zero_empty_rows=1,
    )


@rule("softmax", "_softmax")
def softmax(site: Site, x: Any, axis: int, *_: Any) -> str:
    require(x.dim() > 0, "a tensor has no axes")
    return site.node("softmax", site.read(x, _float_type(site)), axis=axis_in(axis, x))


@rule("layer_norm")
def layer_norm(
    site: Site,
    x: Any,
    shape: Sequence[Any],
    scale: Any = None,
    bias: Any = None,
    epsilon: float = 1e-5,
    *_: Any,
) -> str:
    operands = site.read(x, _float_type(site)), site.optional(scale), site.optional(bias)
    return site.node("layer_norm", *operands, axis=-len(shape), epsilon=float(epsilon))


@rule("rms_norm")
def rms_norm(site: Site, x: Any, shape: Sequence[Any], scale: Any = None, eps: Any = None) -> str:
    require(eps is not None or x.dtype == torch.float32, "its epsilon is left to PyTorch")
    epsilon = float(torch.finfo(x.dtype).eps if eps is None else eps)
    operands = site.read(x, _float_type(site)), site.optional(scale)
    return site.node("rms_norm", *operands, axis=-len(shape), epsilon=epsilon)


@rule("group_norm")
def group_norm(
    site: Site,
    x: Any,
    groups: Any,
    scale: Any = None,
    bias: Any = None,
    epsilon: float = 1e-5,
    *_: Any,
) -> str:
    shape = [x.shape[0], groups, math.prod(x.shape[1:]) // groups]
    rows = site.reshape(site.read(x, _float_type(site)), shape)
    value = site.reshape(site.node("layer_norm", rows, epsilon=float(epsilon)), x.shape)
    for op, vector in [("multiply", scale), ("add", bias)]:
        if vector is not None:
            per_channel = site.node("reshape", site.read(vector), [-1, *[1] * (x.dim() - 2)])
            value = site.node(op, value, per_channel)
    return value


@rule("batch_norm")
def batch_norm(
    site: Site, x: Any, scale: Any, bias: Any, mean: Any, variance: Any, training: bool, *rest: Any
) -> str:
    require(not training, "it uses the batch's statistics; call eval() on the model")
    vectors = [
        site.broadcast(site.exactly(default, mean.dtype), mean.shape) if v is None else site.read(v)
        for v, default in [(scale, 1), (bias, 0), (mean, 0), (variance, 1)]
    ]
    return site.node("batch_norm", site.read(x), *vectors, epsilon=float(rest[1]))


@rule("instance_norm")
def instance_norm(
    site: Site, x: Any, scale: Any, bias: Any, mean: Any, variance: Any, is_own: bool, *rest: Any
) -> str:
    if not is_own:
        return batch_norm(site, x, scale, bias, mean, variance, False, *rest)
    require(mean is None, "it updates running statistics; call eval() on the model")
    return group_norm(site, x, x.shape[1], scale, bias, rest[1])


def _pair(values: Any, axes: int, default: int) -> list[int]:
    """For y and x. A signal lies along x."""
    numbers = [int(each) for each in ([values] if isinstance(values, int) else values)] or [default]
    return [default] * (2 - axes) + (numbers * axes)[:axes]


def _window(axes: int, stride: Any, padding: Any, dilation: Any) -> dict[str, int]:
    names = ["stride_y", "stride_x", "dilation_y", "dilation_x"]
    names += ["pad_top", "pad_left", "pad_bottom", "pad_right"]
    numbers = _pair(stride, axes, 1) + _pair(dilation, axes, 1) + _pair(padding, axes, 0) * 2
    return dict(zip(names, numbers, strict=True))


@rule("conv1d", "conv2d")
def conv(
    site: Site,
    x: Any,
    weights: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> str:
    dtype, has_batch = _float_type(site), x.dim() == weights.dim()
    value = site.read(x, dtype) if has_batch else site.node("unsqueeze", site.read(x, dtype), [0])
    value = site.node(
        "conv",
        value,
        site.read(weights, dtype),
        site.optional(bias, dtype),
        groups=int(groups),
        padding="same" if padding == "same" else "explicit",
        **_window(weights.dim() - 2, stride, 0 if isinstance(padding, str) else padding, dilation),
    )
    return value if has_batch else site.node("squeeze", value, [0])


@rule("convolution")
def convolution(site: Site, x: Any, weights: Any, *rest: Any) -> str:
    bias, stride, padding, dilation, is_transposed, _, groups = rest
    require(not is_transposed, "the graph has no transposed convolution")
    require(weights.dim() <= 4, "the graph has no convolution of volumes")
    return conv(site, x, weights, bias, stride, padding, dilation, groups)


def _pool(site: Site, x: Any, axes: int, size: Any, **attributes: Any) -> str:
    added = [0] * (x.dim() == axes + 1) + [2] * (axes == 1)
    value = site.read(x, _float_type(site))
    value = site.node("unsqueeze", value, added) if added else value
    size_y, size_x = _pair(size, axes, 1)
    value = site.node("pool", value, size_y=size_y, size_x=size_x, **attributes)
    return site.node("squeeze", value, added) if added else value


def _max_pool(
    axes: int,
    site: Site,
    x: Any,
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> str:
    window = _window(axes, stride or size, padding, dilation)
    return _pool(site, x, axes, size, function="max", round_up=int(ceil_mode), **window)


def _average_pool(
    axes: int,
    site: Site,
    x: Any,
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> str:
    require(divisor is None, "it has a divisor of its own")
    window = _window(axes, stride or size, padding, 1)
    window |= {"round_up": int(ceil_mode), "count_padding": int(counts_padding)}
    return _pool(site, x, axes, size, function="average", **window)


@rule("adaptive_avg_pool1d", "adaptive_avg_pool2d", "_adaptive_avg_pool2d")
def adaptive_pool(site: Site, x: Any, sizes: Sequence[Any]) -> str:
    axes = list(range(x.dim() - len(sizes), x.dim()))
    if all(always_equal(size, 1) for size in sizes):
        return site.node("reduce", site.read(x, _float_type(site)), axes, function="mean")
    extents = [(fixed(x.shape[axis]), fixed(site.result.shape[axis])) for axis in axes]
    window = [old // new for old, new in extents if old and new and old % new == 0]
    require(len(window) == len(axes), "its windows may differ in size")
    return _average_pool(len(axes), site, x, window)


def _resize(site: Site, x: Any, scales: Sequence[Any], **attributes: Any) -> str:
    # With other scales, PyTorch's coordinates follow from the scale, and not from the sizes.
    factors = [each for each in (scales[0] if len(scales) == 1 else scales) or () if each]
    require(all(float(each).is_integer() for each in factors), "a scale is not a whole number")
    sizes = list(site.result.shape[2:])
    return site.node("resize", site.read(x, _float_type(site)), None, sizes, [2, 3], **attributes)


@rule("upsample_nearest2d")
def nearest(site: Site, x: Any, sizes: Any, *scales: Any) -> str:
    # Elsewhere, how PyTorch rounds a coordinate decides the pixel.
    pairs = zip(x.shape[2:], site.result.shape[2:], strict=True)
    require(sizes is None or all(new % old == 0 for old, new in pairs), "it scales by a fraction")
    scales = scales or (None,)
    return _resize(site, x, scales, mode="nearest", coordinates="asymmetric", rounding="floor")


def _interpolate(mode: str, site: Site, x: Any, _: Any, align_corners: bool, *scales: Any) -> str:
    coordinates = "align_corners" if align_corners else "half_pixel"
    return _resize(site, x, scales or (None,), mode=mode, coordinates=coordinates)


RULES["upsample_bilinear2d"] = functools.partial(_interpolate, "linear")
RULES["upsample_bicubic2d"] = functools.partial(_interpolate, "cubic")
for _axes in (1, 2):
    RULES[f"max_pool{_axes}d"] = functools.partial(_max_pool, _axes)
    RULES[f"avg_pool{_axes}d"] = functools.partial(_average_pool, _axes)
