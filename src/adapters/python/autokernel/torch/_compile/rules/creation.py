"""Ops that make, copy or convert tensors. Their results' layouts are seen to elsewhere."""

from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor, unset_fake_temporarily

from ..examples import same_shape
from .site import RULES, Site, require, rule


@rule("to", "_to_copy", "type_as", "clone", "contiguous", "prims.convert_element_type")
@rule("alias", "detach", "positive", "prims.view_of")
def convert(site: Site, x: Any, *_: Any, **__: Any) -> str:
    return site.read(x, site.result.dtype)


@rule("lift_fresh", "lift_fresh_copy")
def literal(site: Site, x: Any) -> str:
    data = x.constant if isinstance(x, FakeTensor) else x
    if site.result.numel() == 0:
        return filled(site, 0)
    require(data is not None, "it makes a tensor whose elements are not known")
    with unset_fake_temporarily():
        return site.draft.literal(data.tolist(), data.dtype)


@rule("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
def dropout(site: Site, x: Any, p: float, train: bool) -> str:
    require(not train or p == 0, "it draws random numbers; call eval() on the model")
    return site.read(x)


def filled(site: Site, x: Any) -> str:
    value = site.exactly(x, site.result.dtype)
    is_whole = same_shape(getattr(x, "shape", ()), site.result.shape)
    return value if is_whole else site.broadcast(value, site.result.shape)


def _filling(position: int | None, number: int = 0) -> Any:
    def fill(site: Site, *args: Any, **kwargs: Any) -> str:
        require(not kwargs.get("pin_memory"), "it pins memory")
        return filled(site, number if position is None else args[position])

    return fill


for _names, _rule in [
    ("zeros zeros_like new_zeros zero empty empty_like new_empty", _filling(None, 0)),
    ("ones ones_like new_ones", _filling(None, 1)),
    ("scalar_tensor", _filling(0)),
    ("full full_like fill copy", _filling(1)),
    ("new_full", _filling(2)),
]:
    RULES.update(dict.fromkeys(_names.split(), _rule))


@rule("arange")
def arange(site: Site, *bounds: Any, **_: Any) -> str:
    start, end, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    dtype = site.result.dtype
    if all(isinstance(each, int | torch.SymInt) for each in bounds):
        return site.cast(site.range(end, start, step), torch.int64, dtype)
    require(dtype.is_floating_point, "it counts in floats to give integers")
    # The graph's own range of floats would sum its rounding errors.
    counts = site.cast(site.range(site.result.shape[0]), torch.int64, torch.float32)
    offsets = site.node("multiply", counts, site.exactly(step, torch.float32))
    values = site.node("add", offsets, site.exactly(start, torch.float32))
    return site.cast(values, torch.float32, dtype)
