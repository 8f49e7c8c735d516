"""The built-in ops' results for tracing, in which extents may be symbols.

PyTorch leaves off trailing arguments that have their default values.
"""

import torch
from torch import Tensor


def add(x: Tensor, y: Tensor) -> Tensor:
    return x.new_empty(torch.broadcast_shapes(x.shape, y.shape))


def lut(x: Tensor, table: Tensor, *_: object) -> Tensor:
    return table.new_empty(x.shape)


def like_image(x: Tensor, *_: object) -> Tensor:
    return x.new_empty(x.shape)


def gemm(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    transpose_a: int = 0,
    transpose_b: int = 0,
    *_: object,
) -> Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty(
        (*batch, a.shape[-1 if transpose_a else -2], b.shape[-2 if transpose_b else -1])
    )
