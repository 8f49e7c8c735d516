"""Attention: as one node, or where a GPU has no quick kernel for that, as two matmuls."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..attention_pieces import has_tensor_cores, suits_tensor_cores
from ..examples import always_equal, fixed, traced
from .site import Site, require, rule

# Multiply-adds, below which launches take most of the time.
_LITTLE_WORK = 1 << 25
_FEW_QUERIES = 8
_MOST_SCORES = 1 << 28


def _needs_matmuls(query: Any, key: Any, value: Any) -> bool:
    features, results = traced(query.shape[-1]), traced(value.shape[-1])
    scores = math.prod(map(traced, [*query.shape[:-1], key.shape[-2]]))
    is_small = scores * features <= _LITTLE_WORK or traced(query.shape[-2]) <= _FEW_QUERIES
    suits = suits_tensor_cores(query.dtype, features, results)
    if suits or is_small or fixed(query.shape[-1]) is None:
        return False
    require(scores <= _MOST_SCORES, "it does not suit the tensor cores, and its scores pass 1 GB")
    return True


def _by_matmuls(
    site: Site, operands: Sequence[Any], addend: str | None, is_causal: bool, scale: float
) -> str:
    query, key, _ = operands

    def widened(x: Any) -> str:
        value = site.read(x, torch.float32)
        if min(x.dim(), query.dim()) < 3 or traced(x.shape[-3]) >= traced(query.shape[-3]):
            return value
        shape = [*x.shape[:-2], query.shape[-3] // x.shape[-3], *x.shape[-2:]]
        repeated = site.broadcast(site.node("unsqueeze", value, [-3]), shape)
        return site.reshape(repeated, [*x.shape[:-3], query.shape[-3], *x.shape[-2:]])

    queries, keys, values = map(widened, operands)
    keys = site.node("transpose", keys, [*range(key.dim() - 2), key.dim() - 1, key.dim() - 2])
    scores = site.node("matmul", site.node("multiply", queries, scale), keys)
    if addend is not None:
        addend = site.node("cast", addend, to="f32")
    if is_causal:
        rows = site.node("unsqueeze", site.range(query.shape[-2]), [1])
        is_seen = site.node("less_equal", site.range(key.shape[-2]), rows)
        addend = site.node("where", is_seen, addend or 0.0, -math.inf)
    if addend is None:
        result = site.node("matmul", site.node("softmax", scores), values)
    else:
        result = site.node("matmul", site.node("softmax", site.node("add", scores, addend)), values)
        is_empty = site.node("equal", site.node("reduce", addend, [-1], function="max"), -math.inf)
        result = site.node("where", is_empty, 0.0, result)
    return site.cast(result, torch.float32, site.result.dtype)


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
    dtype = site.float_type()
    require(dropout == 0, "it draws random numbers; call eval() on the model")
    require(scale is None or float(scale) != 0, "its scale is 0")
    require(not enable_gqa or always_equal(key.shape[-3], value.shape[-3]), "its heads differ")
    if mask is not None and mask.dtype == torch.bool:
        choices = site.exactly(0, dtype), site.exactly(-math.inf, dtype)
        addend: str | None = site.node("where", site.read(mask), *choices)
    else:
        addend = site.optional(mask)
    if has_tensor_cores(query.device) and _needs_matmuls(query, key, value):
        factor = float(scale) if scale is not None else int(query.shape[-1]) ** -0.5
        return _by_matmuls(site, (query, key, value), addend, is_causal, factor)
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
