"""Backward passes of the built-in ops that have float inputs."""

import math
from typing import Any

import torch
from torch import Tensor

Gradients = tuple[Tensor | None, ...]


def _keep_for_add(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.shapes = [tensor.shape for tensor in inputs]


def _add(ctx: Any, gradient: Tensor) -> Gradients:
    return tuple(gradient.sum_to_size(shape) for shape in ctx.shapes)


def _keep_for_lut(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, table, ctx.channel_axis = inputs
    ctx.table_shape = table.shape
    ctx.save_for_backward(x)


def _lut(ctx: Any, gradient: Tensor) -> Gradients:
    entries = ctx.saved_tensors[0].long()
    shape = ctx.table_shape
    if len(shape) == 2 and shape[0] > 1:
        starts = torch.arange(shape[0], device=entries.device) * shape[1]
        entries = (entries.movedim(ctx.channel_axis, -1) + starts).movedim(-1, ctx.channel_axis)
    sums = gradient.new_zeros(math.prod(shape)).index_add(0, entries.flatten(), gradient.flatten())
    return None, sums.view(shape), None


def _keep_for_sharpen(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.axes = inputs[1]


def _sharpen(ctx: Any, gradient: Tensor) -> Gradients:
    # With replicated edges, the filter is its own transpose.
    return torch.ops.autokernel.sharpen(gradient, ctx.axes), None


def _keep_for_gemm(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:4])
    ctx.attributes = inputs[4:]


def _gemm(ctx: Any, gradient: Tensor) -> Gradients:
    gemm = torch.ops.autokernel.gemm
    a, b, bias, residual = ctx.saved_tensors
    alpha, _, transpose_a, transpose_b, activation, low, high, _ = ctx.attributes
    left, right = a.mT if transpose_a else a, b.mT if transpose_b else b
    if activation != "none":
        before = gemm(left, right, bias, residual, alpha)
        if activation == "gelu":
            gradient = torch.ops.aten.gelu_backward(gradient, before)
        else:
            gradient = gradient * ((before > low) & (before < (math.inf if high is None else high)))
    of_left = gemm(gradient, right.mT, alpha=alpha).sum_to_size(left.shape)
    of_right = gemm(left.mT, gradient, alpha=alpha).sum_to_size(right.shape)
    return (
        of_left.mT if transpose_a else of_left,
        of_right.mT if transpose_b else of_right,
        *(
            None if addend is None else gradient.sum_to_size(addend.shape)
            for addend in (bias, residual)
        ),
        *[None] * len(ctx.attributes),
    )


def register_all() -> None:
    for name, backward, keep in [
        ("add", _add, _keep_for_add),
        ("lut", _lut, _keep_for_lut),
        ("sharpen", _sharpen, _keep_for_sharpen),
        ("gemm", _gemm, _keep_for_gemm),
    ]:
        torch.library.register_autograd(f"autokernel::{name}", backward, setup_context=keep)
