"""Reductions, running sums and the largest elements."""

import functools
import math
from typing import Any

import torch

from .site import RULES, Site, axis_in, require, rule


def _axes(x: Any, dim: Any) -> list[int]:
    listed = [dim] if isinstance(dim, int) else dim or range(x.dim())
    return sorted(axis_in(axis, x) for axis in listed) if x.dim() > 0 else []


def _reduced(site: Site, function: str, value: str, axes: list[int], keeps_axes: bool) -> str:
    if not axes:
        return value
    # With the axes kept, the graph knows the result's rank, and its norms' patterns match.
    value = site.node("reduce", value, axes, function=function)
    return value if keeps_axes else site.node("squeeze", value, axes)


def _reduce(
    function: str, site: Site, x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> str:
    dtype = site.result.dtype
    wide = dtype if dtype.is_floating_point or dtype.itemsize >= 4 else torch.int32
    value = site.cast(site.read(x, dtype), dtype, wide)
    return site.cast(_reduced(site, function, value, _axes(x, dim), keepdim), wide, dtype)


def _truth(function: str, site: Site, x: Any, dim: Any = None, keepdim: bool = False) -> str:
    axes = [] if dim in ([], ()) else _axes(x, dim)
    ones = site.cast(site.read(x, torch.bool), torch.bool, torch.float32)
    holds = site.node("greater", _reduced(site, function, ones, axes, keepdim), 0)
    return site.cast(holds, torch.bool, site.result.dtype)


def _spread(site: Site, x: Any, dim: Any, correction: Any, keepdim: bool) -> tuple[str, str]:
    """The variance and the mean, in f32: the squares of f16 could overflow."""
    axes, value = _axes(x, dim), site.read(x, torch.float32)
    centred = site.node("subtract", value, _reduced(site, "mean", value, axes, True))
    total = _reduced(site, "sum", site.node("multiply", centred, centred), axes, keepdim)
    count = site.exactly(math.prod(x.shape[axis] for axis in axes), torch.float32)
    freedom = site.node("maximum", site.node("subtract", count, float(correction)), 0)
    return site.node("divide", total, freedom), _reduced(site, "mean", value, axes, keepdim)


def _moments(
    name: str,
    site: Site,
    x: Any,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: Any = None,
) -> list[str]:
    dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
    variance, mean = _spread(site, x, dim, unbiased if correction is None else correction, keepdim)
    first = site.node("sqrt", variance) if name.startswith("std") else variance
    return [site.cast(value, torch.float32, x.dtype) for value in (first, mean)]


@rule("linalg_vector_norm")
def vector_norm(
    site: Site, x: Any, order: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> str:
    require(order in (1, 2), "it is neither the 1-norm nor the 2-norm")
    value = site.read(x, torch.float32)
    terms = site.node("abs", value) if order == 1 else site.node("multiply", value, value)
    total = _reduced(site, "sum", terms, _axes(x, dim), keepdim)
    norm = total if order == 1 else site.node("sqrt", total)
    return site.cast(norm, torch.float32, site.result.dtype)


@rule("cumsum")
def running_sum(site: Site, x: Any, axis: int, dtype: Any = None) -> str:
    dtype = site.result.dtype
    require(x.dim() > 0 and (dtype.is_floating_point or dtype.itemsize >= 4), "it sums bytes")
    return site.node("scan", site.read(x, dtype), [axis_in(axis, x)])


@rule("topk")
def top(
    site: Site, x: Any, count: Any, axis: int = -1, largest: bool = True, sorted: bool = True
) -> list[str]:
    require(x.dim() > 0 and x.dtype != torch.bool, "it ranks bools, or a tensor with no axes")
    return _first(site, site.read(x), site.read(x), axis_in(axis, x), count, largest)


def _first(site: Site, x: str, keys: str, axis: int, count: Any, descending: bool) -> list[str]:
    indices = site.node("arg_sort", keys, [count], axis=axis, descending=int(descending))
    values = site.node("gather_elements", x, indices, axis=axis)
    return [values, site.cast(indices, torch.int32, torch.int64)]


def _extreme_and_index(is_max: bool, site: Site, x: Any, dim: Any, keepdim: bool) -> list[str]:
    require(x.dim() > 0 and x.dtype != torch.bool, "it ranks bools, or a tensor with no axes")
    value = site.read(x) if dim is not None else site.node("reshape", site.read(x), [-1])
    # A NaN is the least as well as the largest.
    negates = not is_max and x.is_floating_point()
    keys = site.node("negate", value) if negates else value
    axis = axis_in(dim or 0, x)
    results = _first(site, value, keys, axis, 1, is_max or negates)
    if dim is None:
        return [site.reshape(each, [1] * x.dim() if keepdim else []) for each in results]
    return results if keepdim else [site.node("squeeze", each, [axis]) for each in results]


def _extreme(function: str, site: Site, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    if torch.is_tensor(dim):
        return RULES[f"{function}imum"](site, x, dim)
    if dim is None:
        return _reduce(function, site, x)
    return _extreme_and_index(function == "max", site, x, dim, keepdim)


def _extremes_index(
    is_max: bool, site: Site, x: Any, dim: Any = None, keepdim: bool = False
) -> str:
    return _extreme_and_index(is_max, site, x, dim, keepdim)[1]


for _name, _function in [("sum", "sum"), ("mean", "mean"), ("prod", "product")]:
    RULES[_name] = functools.partial(_reduce, _function)
for _name, _function in [("any", "max"), ("all", "min")]:
    RULES[_name] = functools.partial(_truth, _function)
for _name in ("var", "std", "var_mean", "std_mean"):
    RULES[_name] = functools.partial(_moments, _name)
for _name in ("max", "min"):
    RULES[_name] = functools.partial(_extreme, _name)
    RULES[f"a{_name}"] = functools.partial(_reduce, _name)
    RULES[f"arg{_name}"] = functools.partial(_extremes_index, _name == "max")
