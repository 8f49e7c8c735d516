"""PyTorch's transformer layers in simpler ops, where it has no pieces for them, or slow ones."""

import inspect
import re
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from .examples import always_equal
from .rules.site import require

_PADDING_MASK = 1


def _self_attention(
    x: Any, heads: int, projections: Sequence[Any], mask: Any, mask_type: int | None
) -> Any:
    in_weights, in_bias, out_weights, out_bias = projections
    projected = functional.linear(x, in_weights, in_bias).unflatten(-1, (3, heads, -1))
    query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
    if mask is not None:  # Anything but 0 leaves a key out.
        mask = (mask[:, None, None] if mask_type == _PADDING_MASK else mask) == 0
    mixed = functional.scaled_dot_product_attention(query, key, value, mask)
    return functional.linear(mixed.transpose(1, 2).flatten(2), out_weights, out_bias)


def _multi_head_attention(query: Any, key: Any, value: Any, _: int, heads: int, *rest: Any) -> Any:
    defaults: list[Any] = [None, True, True, None]
    mask, needs_weights, _, mask_type = [*rest[4:], *defaults[len(rest) - 4 :]]
    require(query is key is value, "its query, key and value differ")
    require(not needs_weights, "it gives the attention weights; pass need_weights=False")
    return _self_attention(query, heads, rest[:4], mask, mask_type), query.new_empty(0)


def _attention_forward(*args: Any, **kwargs: Any) -> Any:
    """PyTorch's own puts the batch second, which costs copies and keeps a residual from fusing."""
    call = inspect.signature(functional.multi_head_attention_forward).bind(*args, **kwargs)
    call.apply_defaults()
    given = call.arguments
    x = given["query"]
    extras = ("bias_k", "bias_v", "static_k", "static_v", "key_padding_mask", "attn_mask")
    flags = ("add_zero_attn", "training", "need_weights", "use_separate_proj_weight", "is_causal")
    if (
        not (x is given["key"] is given["value"] and x.dim() == 3)
        or any(given[name] is not None for name in extras)
        or any(given[name] for name in flags)
    ):
        return functional.multi_head_attention_forward(*args, **kwargs)
    projections = [given[f"{a}_proj_{b}"] for a in ("in", "out") for b in ("weight", "bias")]
    result = _self_attention(x.transpose(0, 1), given["num_heads"], projections, None, None)
    return result.transpose(0, 1), None


def _encoder_layer(x: Any, features: int, heads: int, *rest: Any) -> Any:
    uses_gelu, norms_first, epsilon = rest[4:7]
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(y: Any) -> Any:
        return _self_attention(y, heads, rest[:4], mask, mask_type)

    def feed_forward(y: Any) -> Any:
        activation = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activation(functional.linear(y, *rest[11:13])), *rest[13:15])

    for block, norm in [(attend, rest[7:9]), (feed_forward, rest[9:11])]:
        if norms_first:
            x = x + block(functional.layer_norm(x, [features], *norm, epsilon))
        else:
            x = functional.layer_norm(x + block(x), [features], *norm, epsilon)
    return x


def _einsum(equation: Any, *operands: Any) -> Any:
    """PyTorch's own flattens a matmul's batch, which costs copies and hides attention."""
    terms = re.fullmatch(r"(\w+),(\w+)->(\w+)", str(equation).replace(" ", ""))
    if terms is None or len(operands) != 2:
        return torch.einsum(equation, *operands)
    (a, b), (left, right, result) = operands, terms.groups()
    batch = [each for each in result if each in left and each in right]
    row, column = set(left) - set(right), set(right) - set(left)
    depth = set(left) - set(result)
    is_matmul = (
        len(row) == len(column) == len(depth) == 1
        and set(result) == {*batch, *row, *column}
        and len(left) == len(right) == len(result) == len(batch) + 2
        and always_equal(*(x.shape[term.index(min(depth))] for x, term in [(a, left), (b, right)]))
    )
    if not is_matmul:
        return torch.einsum(equation, *operands)
    a = a.permute([*map(left.index, [*batch, *row, *depth])])
    b = b.permute([*map(right.index, [*batch, *depth, *column])])
    return (a @ b).permute([*map([*batch, *row, *column].index, result)])


DECOMPOSITIONS: dict[Any, Any] = {
    torch.einsum: _einsum,
    functional.multi_head_attention_forward: _attention_forward,
    torch.ops.aten._native_multi_head_attention.default: _multi_head_attention,
    torch.ops.aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
