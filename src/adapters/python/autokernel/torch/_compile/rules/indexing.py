"""Ops that move elements."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..examples import always_equal, fixed
from .elementwise import where
from .site import END, Site, axis_in, require, rule
from .views import transposed

_PADDINGS = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@rule("cat", "concat")
def concat(site: Site, parts: Sequence[Any], axis: int = 0) -> str:
    # PyTorch skips an empty vector, whatever the others' rank.
    kept = [site.read(x, site.result.dtype) for x in parts if x.dim() == site.result.dim()]
    return site.node("concat", *kept, axis=axis_in(axis, site.result))


@rule("stack")
def stack(site: Site, parts: Sequence[Any], axis: int = 0) -> str:
    axis = axis_in(axis, site.result)
    raised = [site.node("unsqueeze", site.read(x, site.result.dtype), [axis]) for x in parts]
    return site.node("concat", *raised, axis=axis)


@rule("repeat")
def repeat(site: Site, x: Any, counts: Sequence[Any]) -> str:
    shape = [1] * (len(counts) - x.dim()) + list(x.shape)
    value = site.reshape(site.read(x), shape)
    for axis, count in enumerate(counts):
        if not always_equal(count, 1):
            spread = [count if each == axis else 1 for each in range(len(counts) + 1)]
            shape[axis] = site.result.shape[axis]
            value = site.broadcast(site.node("unsqueeze", value, [axis]), spread)
            value = site.reshape(value, shape)
    return value


@rule("flip")
def flip(site: Site, x: Any, axes: Sequence[int]) -> str:
    value = site.read(x)
    for axis in axes if x.dim() > 0 else ():
        value = site.slice(value, axis_in(axis, x), -1, -END, -1)
    return value


@rule("roll")
def roll(site: Site, x: Any, shifts: Sequence[Any], axes: Sequence[int] = ()) -> str:
    require(axes and x.dim() > 0, "it rolls a flattened tensor")
    value = site.read(x)
    for shift, axis in zip(shifts, axes, strict=True):
        axis = axis_in(axis, x)
        cut = 0 if fixed(x.shape[axis]) == 0 else -shift % x.shape[axis]
        parts = site.slice(value, axis, cut, END), site.slice(value, axis, 0, cut)
        value = site.node("concat", *parts, axis=axis)
    return value


@rule("pad")
def pad(
    site: Site, x: Any, amounts: Sequence[Any], mode: str = "constant", value: Any = None
) -> str:
    if all(fixed(each) == 0 for each in amounts):
        return site.read(x)
    crops = any(fixed(each) is None or each < 0 for each in amounts)
    require(mode == "constant" or not crops, "it may crop as well as reflect, repeat or wrap")
    rest = [0] * (x.dim() - len(amounts) // 2)
    before, after = rest + list(amounts[-2::-2]), rest + list(amounts[::-2])
    fill = site.exactly(0 if value is None else value, x.dtype)
    return site.node("pad", site.read(x), before + after, fill, mode=_PADDINGS[mode])


@rule("constant_pad_nd")
def pad_with_constant(site: Site, x: Any, amounts: Sequence[Any], value: Any = 0) -> str:
    return pad(site, x, amounts, "constant", value)


def _triangle(site: Site, op: str, x: Any, diagonal: Any) -> str:
    rows = site.node("unsqueeze", site.range(x.shape[-2] + diagonal, diagonal), [1])
    is_kept = site.node(op, site.range(x.shape[-1]), rows)
    return site.node("where", is_kept, site.read(x), site.exactly(0, x.dtype))


@rule("tril")
def lower_triangle(site: Site, x: Any, diagonal: Any = 0) -> str:
    return _triangle(site, "less_equal", x, diagonal)


@rule("triu")
def upper_triangle(site: Site, x: Any, diagonal: Any = 0) -> str:
    return _triangle(site, "greater_equal", x, diagonal)


@rule("embedding")
def embedding(site: Site, table: Any, indices: Any, *_: Any) -> str:
    return site.node("gather", site.read(table), site.read(indices), axis=0)


def _require_axes(*tensors: Any) -> None:
    require(all(tensor.dim() > 0 for tensor in tensors), "a tensor has no axes")


@rule("index_select")
def index_select(site: Site, x: Any, axis: int, indices: Any) -> str:
    _require_axes(x, indices)
    return site.node("gather", site.read(x), site.read(indices), axis=axis_in(axis, x))


@rule("gather")
def gather(site: Site, x: Any, axis: int, indices: Any, sparse_grad: bool = False) -> str:
    _require_axes(x, indices)
    require(indices.dtype in (torch.int64, torch.int32), "its indices are not of i32 or i64")
    return site.node("gather_elements", site.read(x), site.read(indices), axis=axis_in(axis, x))


def _indexed_axes(indices: Sequence[Any]) -> list[int]:
    axes = [axis for axis, each in enumerate(indices) if each is not None]
    are_integers = all(indices[axis].dtype in (torch.int64, torch.int32) for axis in axes)
    require(are_integers, "a mask decides how many elements it takes")
    return axes


def _from_the_start(site: Site, indices: Any, extent: Any) -> str:
    """Indices with none that is negative. One that is out of range is an error."""
    return site.node("gather", site.range(extent), site.read(indices), axis=0)


@rule("index", "_unsafe_index")
def index(site: Site, x: Any, indices: Sequence[Any]) -> str:
    axes = _indexed_axes(indices)
    if len(axes) == 1:
        return site.node("gather", site.read(x), site.read(indices[axes[0]]), axis=axes[0])
    # The indexed axes become one. It comes first, unless they were side by side.
    others = [axis for axis in range(x.dim()) if axis not in axes]
    place = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    shape = [x.shape[axis] for axis in others]
    shape.insert(place, math.prod(x.shape[axis] for axis in axes))
    gathered = transposed(site, site.read(x), others[:place] + axes + others[place:])
    flat = _from_the_start(site, indices[axes[0]], x.shape[axes[0]])
    for axis in axes[1:]:
        flat = site.node("multiply", flat, site.draft.size(x.shape[axis]))
        flat = site.node("add", flat, _from_the_start(site, indices[axis], x.shape[axis]))
    return site.node("gather", site.reshape(gathered, shape), flat, axis=place)


def _with_slices(site: Site, x: Any, axis: int, positions: str, slices: str) -> str:
    if axis == x.dim() - 2 and x.is_floating_point():
        return site.node("scatter_rows", site.read(x), slices, positions)
    spread = site.node("reshape", positions, [-1, *[1] * (x.dim() - 1 - axis)])
    return site.node("scatter", site.read(x), spread, slices, axis=axis)


@rule("index_copy")
def index_copy(site: Site, x: Any, axis: int, positions: Any, slices: Any) -> str:
    _require_axes(x, positions, slices)
    return _with_slices(site, x, axis_in(axis, x), site.read(positions), site.read(slices))


@rule("index_put")
def index_put(site: Site, x: Any, indices: Sequence[Any], values: Any, adds: bool = False) -> str:
    require(not adds, "it accumulates")
    first = indices[0]
    if len(indices) == 1 and first.dtype == torch.bool and first.dim() == x.dim():
        require(values.dim() == 0, "a mask decides how many elements it takes")
        return where(site, first, values, x)
    axis, *others = _indexed_axes(indices)
    positions = indices[axis]
    require(not others and positions.dim() == 1, "it writes at indices of several axes")
    require(values.dim() <= x.dim(), "its values have more axes than the tensor")
    shape = [*x.shape[:axis], positions.shape[0], *x.shape[axis + 1 :]]
    slices = site.broadcast(site.read(values, x.dtype), shape)
    return _with_slices(site, x, axis, _from_the_start(site, positions, x.shape[axis]), slices)


def _scatter(site: Site, function: str, x: Any, axis: int, indices: Any, source: Any) -> str:
    _require_axes(x, indices)
    updates = site.exactly(source, x.dtype)
    if torch.is_tensor(source):
        updates = site.node("slice", updates, [0] * x.dim(), list(indices.shape))
    else:
        updates = site.broadcast(updates, indices.shape)
    operands = site.read(x), site.read(indices), updates
    return site.node("scatter", *operands, axis=axis_in(axis, x), function=function)


@rule("scatter")
def scatter(site: Site, x: Any, axis: int, indices: Any, source: Any, reduce: Any = None) -> str:
    require(reduce is None, "it reduces as it scatters")
    return _scatter(site, "replace", x, axis, indices, source)


@rule("scatter_add")
def scatter_add(site: Site, x: Any, axis: int, indices: Any, source: Any) -> str:
    require(x.is_floating_point(), "the graph adds only floats as it scatters")
    return _scatter(site, "add", x, axis, indices, source)
