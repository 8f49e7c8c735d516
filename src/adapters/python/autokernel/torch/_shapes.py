"""The built-in ops' results for tracing, in which extents may be symbols.

PyTorch leaves off trailing arguments that have their default values.
"""

from collections.abc import Callable

import torch
from torch import Tensor


def broadcast(*arguments: object) -> Tensor:
    tensors = [each for each in arguments if isinstance(each, Tensor)]
    return tensors[-1].new_empty(torch.broadcast_shapes(*(each.shape for each in tensors)))


def binary(function: str, x: Tensor, y: Tensor) -> Tensor:
    return broadcast(y, x)


def compare(*arguments: object) -> Tensor:
    return broadcast(*arguments).bool()


def lut(x: Tensor, table: Tensor, *_: object) -> Tensor:
    return table.new_empty(x.shape)


def like_first(*arguments: object) -> Tensor:
    x = next(each for each in arguments if isinstance(each, Tensor))
    return x.new_empty(x.shape)


def attention(query: Tensor, key: Tensor, value: Tensor, *_: object) -> Tensor:
    def batch_of(each: Tensor) -> tuple[int, ...]:
        is_grouped = min(each.dim(), query.dim()) > 2 and each.shape[-3] < query.shape[-3]
        return (*each.shape[:-3], 1) if is_grouped else tuple(each.shape[:-2])

    batch = torch.broadcast_shapes(*map(batch_of, (query, key, value)))
    return query.new_empty((*batch, query.shape[-2], value.shape[-1]))


def gemm(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    transpose_a: int = 0,
    transpose_b: int = 0,
    *later: object,
) -> Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty(
        (*batch, a.shape[-1 if transpose_a else -2], b.shape[-2 if transpose_b else -1]),
        dtype=torch.float32
        if any(isinstance(each, str) and each == "f32" for each in later)
        else None,
    )


RULES: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(["add", "gated", "where"], broadcast),
    **dict.fromkeys(
        ["batch_norm", "layer_norm", "sharpen", "sharpen_lut", "softmax", "strided_copy", "unary"],
        like_first,
    ),
    **dict.fromkeys(["group_norm", "rms_norm", "rotary"], like_first),
    "attention": attention,
    "binary": binary,
    "compare": compare,
    "gemm": gemm,
    "lut": lut,
}
