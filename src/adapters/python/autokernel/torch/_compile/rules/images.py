"""Convolution, pooling and resizing."""

import functools
from collections.abc import Sequence
from typing import Any

from ..examples import always_equal, fixed
from .site import END, RULES, Site, require, rule

_SIDES = ["pad_top", "pad_left", "pad_bottom", "pad_right"]


def _pair(values: Any, axes: int, default: int) -> list[int]:
    """For y and x. A signal lies along x."""
    numbers = [int(each) for each in ([values] if isinstance(values, int) else values)] or [default]
    return [default] * (2 - axes) + (numbers * axes)[:axes]


def _window(axes: int, stride: Any, padding: Any, dilation: Any) -> dict[str, int]:
    names = ["stride_y", "stride_x", "dilation_y", "dilation_x", *_SIDES]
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
    dtype, has_batch = site.float_type(), x.dim() == weights.dim()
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


def _filters_by_place(site: Site, weights: Any, groups: int, strides: list[int]) -> str:
    """Those of an ordinary convolution, with an output channel for each place in a stride."""
    inputs, outputs, *sizes = map(int, weights.shape)
    rows, columns = _pair(sizes, len(sizes), 1)
    taps_y, taps_x = -(-rows // strides[0]), -(-columns // strides[1])
    dtype = site.float_type()
    value = site.reshape(site.read(weights, dtype), [inputs, outputs, rows, columns])
    after = [0, 0, taps_y * strides[0] - rows, taps_x * strides[1] - columns]
    value = site.node("pad", value, [0] * 4 + after, site.exactly(0, dtype))
    value = site.reshape(value, [groups, -1, outputs, taps_y, strides[0], taps_x, strides[1]])
    value = site.node("slice", value, [-1, -1], [-END, -END], [3, 5], [-1, -1])
    value = site.node("transpose", value, [0, 4, 6, 2, 1, 3, 5])
    return site.reshape(value, [-1, inputs // groups, taps_y, taps_x])


@rule("conv_transpose1d", "conv_transpose2d")
def transposed_conv(
    site: Site,
    x: Any,
    weights: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> str:
    """The places' results are interleaved, so it multiplies no zeros that a stride would put in."""
    dtype, axes, groups = site.float_type(), weights.dim() - 2, int(groups)
    require(_pair(dilation, axes, 1) == [1, 1], "it is both transposed and dilated")
    require(None not in map(fixed, weights.shape), "the shape of its weights may change")
    strides, crops = _pair(stride, axes, 1), _pair(padding, axes, 0)
    sizes, extras = _pair(weights.shape[2:], axes, 1), _pair(output_padding, axes, 0)
    geometry = list(zip(sizes, strides, crops, extras, strict=True))
    before = [max((size - 1) // step - crop // step, 0) for size, step, crop, _ in geometry]
    after = [max((size - 1 - crop + extra) // step, 0) for size, step, crop, extra in geometry]
    starts = [
        crop - step * min((size - 1) // step, crop // step) for size, step, crop, _ in geometry
    ]
    added = [0] * (x.dim() == axes + 1) + [2] * (axes == 1)
    value = site.node("unsqueeze", site.read(x, dtype), added) if added else site.read(x, dtype)
    each = int(weights.shape[1])
    biases = site.optional(bias, dtype)
    if biases is not None:
        spread = [groups, strides[0] * strides[1], each]
        biases = site.reshape(site.broadcast(site.reshape(biases, [groups, 1, each]), spread), [-1])
    value = site.node(
        "conv",
        value,
        _filters_by_place(site, weights, groups, strides),
        biases,
        groups=groups,
        **dict(zip(_SIDES, before + after, strict=True)),
    )
    batch = x.shape[0] if x.dim() == axes + 2 else 1
    rows, columns = (
        extent + before[axis] + after[axis] - (sizes[axis] - 1) // strides[axis]
        for axis, extent in enumerate([1, *x.shape[-axes:]][-2:])
    )
    # With the channels last, whole pixels move.
    value = site.reshape(value, [batch, groups, *strides, each, rows, columns])
    value = site.node("transpose", value, [0, 5, 2, 6, 3, 1, 4])
    value = site.reshape(value, [batch, rows * strides[0], columns * strides[1], groups * each])
    lengths = [1, *site.result.shape[-axes:]][-2:]
    ends = [start + length for start, length in zip(starts, lengths, strict=True)]
    value = site.node("slice", site.node("transpose", value, [0, 3, 1, 2]), starts, ends, [2, 3])
    return site.node("squeeze", value, added) if added else value


@rule("convolution")
def convolution(site: Site, x: Any, weights: Any, *rest: Any) -> str:
    bias, stride, padding, dilation, is_transposed, extra, groups = rest
    require(weights.dim() <= 4, "the graph has no convolution of volumes")
    if is_transposed:
        return transposed_conv(site, x, weights, bias, stride, padding, extra, groups, dilation)
    return conv(site, x, weights, bias, stride, padding, dilation, groups)


def _pool(site: Site, x: Any, axes: int, size: Any, **attributes: Any) -> str:
    added = [0] * (x.dim() == axes + 1) + [2] * (axes == 1)
    value = site.read(x, site.float_type())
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
        return site.node("reduce", site.read(x, site.float_type()), axes, function="mean")
    extents = [(fixed(x.shape[axis]), fixed(site.result.shape[axis])) for axis in axes]
    window = [old // new for old, new in extents if old and new and old % new == 0]
    require(len(window) == len(axes), "its windows may differ in size")
    return _average_pool(len(axes), site, x, window)


def _resize(site: Site, x: Any, scales: Sequence[Any], **attributes: Any) -> str:
    # With other scales, PyTorch's coordinates follow from the scale, and not from the sizes.
    factors = [each for each in (scales[0] if len(scales) == 1 else scales) or () if each]
    require(all(float(each).is_integer() for each in factors), "a scale is not a whole number")
    sizes = list(site.result.shape[2:])
    return site.node("resize", site.read(x, site.float_type()), None, sizes, [2, 3], **attributes)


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
