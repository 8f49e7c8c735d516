"""Views, and how a write to one reaches the tensor that it views."""

import itertools
from typing import Any

from ..examples import always_equal, same_shape
from .site import END, INVERSES, Site, axis_in, require, rule

_RESHAPES = ("view", "_unsafe_view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze")
_TRANSPOSES = ("permute", "transpose", "t")


@rule(*_RESHAPES, "prims.squeeze", "prims.split_dim", "prims.collapse_view")
def reshape(site: Site, x: Any, *_: Any) -> str:
    require(x.dtype == site.result.dtype, "it views bits as another type")
    if same_shape(x.shape, site.result.shape):
        return site.read(x)
    return site.reshape(site.read(x), site.result.shape)


@rule(*_RESHAPES, "alias", "detach", table=INVERSES)
def undo_reshape(site: Site, update: str, x: Any, *_: Any) -> str:
    return site.reshape(update, x.shape)


def _order(x: Any, *axes: Any) -> list[int]:
    if len(axes) == 1:
        return [axis_in(axis, x) for axis in axes[0]]
    order = list(range(x.dim()))
    if x.dim() > 1:
        a, b = axes or (0, 1)
        order[a], order[b] = order[b], order[a]
    return order


def transposed(site: Site, value: str, order: list[int]) -> str:
    earlier = site.draft.nodes.get(value)
    if earlier is not None and earlier.op == "transpose":
        value, first = earlier.inputs[0], site.draft.literals[earlier.inputs[1]].data
        order = [first[axis] for axis in order]
    return value if order == sorted(order) else site.node("transpose", value, order)


@rule(*_TRANSPOSES, "prims.transpose")
def transpose(site: Site, x: Any, *axes: Any) -> str:
    return transposed(site, site.read(x), _order(x, *axes))


@rule(*_TRANSPOSES, table=INVERSES)
def undo_transpose(site: Site, update: str, x: Any, *axes: Any) -> str:
    order = _order(x, *axes)
    return transposed(site, update, [order.index(axis) for axis in range(x.dim())])


@rule("expand")
def expand(site: Site, x: Any, *_: Any, **__: Any) -> str:
    shape = site.result.shape
    if same_shape(x.shape, shape):
        return site.read(x)
    old = [1] * (len(shape) - x.dim()) + list(x.shape)
    # The graph keeps an extent where it is given 1, which spares it working out that size.
    grown = [1 if always_equal(a, b) else b for a, b in zip(old, shape, strict=True)]
    return site.broadcast(site.read(x), grown)


@rule("slice")
def slice_of(
    site: Site, x: Any, axis: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> str:
    if same_shape(x.shape, site.result.shape):
        return site.read(x)
    start, end = 0 if start is None else start, END if end is None else end
    return site.slice(site.read(x), axis_in(axis, x), start, end, step)


@rule("slice", table=INVERSES)
def undo_slice(
    site: Site,
    update: str,
    x: Any,
    axis: int = 0,
    start: Any = None,
    end: Any = None,
    step: Any = 1,
) -> str:
    if same_shape(x.shape, site.result.shape):
        return update
    require(always_equal(step, 1), "it writes to a slice with a step")
    return _spliced(site, x, axis, 0 if start is None else start, site.result.shape[axis], update)


def _spliced(site: Site, x: Any, axis: int, start: Any, count: Any, update: str) -> str:
    whole, axis = site.read(x), axis_in(axis, x)
    after = site.slice(site.slice(whole, axis, start, END), axis, count, END)
    return site.node("concat", site.slice(whole, axis, 0, start), update, after, axis=axis)


@rule("select")
def select(site: Site, x: Any, axis: int, index: Any) -> str:
    rest = site.slice(site.read(x), axis_in(axis, x), index, END)
    return site.node("squeeze", site.slice(rest, axis_in(axis, x), 0, 1), [axis_in(axis, x)])


@rule("select", table=INVERSES)
def undo_select(site: Site, update: str, x: Any, axis: int, index: Any) -> str:
    return _spliced(site, x, axis, index, 1, site.node("unsqueeze", update, [axis_in(axis, x)]))


@rule("split", "split_with_sizes", "chunk", "unsafe_split", "unsafe_chunk")
def split(site: Site, x: Any, _: Any, axis: int = 0) -> list[str]:
    bounds = itertools.accumulate((part.shape[axis] for part in site.result), initial=0)
    return [
        site.slice(site.read(x), axis_in(axis, x), *each) for each in itertools.pairwise(bounds)
    ]


@rule("unbind")
def unbind(site: Site, x: Any, axis: int = 0) -> list[str]:
    return [select(site, x, axis, index) for index in range(len(site.result))]


@rule("unfold")
def unfold(site: Site, x: Any, axis: int, size: Any, step: Any) -> str:
    require(x.dim() > 0 and size > 0, "its windows are empty")
    return site.node("unfold", site.read(x), [size], [step], axis=axis_in(axis, x))
