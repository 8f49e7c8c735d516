"""Backward passes of the built-in ops."""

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
    ctx.save_for_backward(*inputs[:4], *inputs[-2:])
    ctx.attributes = inputs[4:-2]


def _gemm(ctx: Any, gradient: Tensor) -> Gradients:
    gemm, aten = torch.ops.autokernel.gemm, torch.ops.aten
    a, b, bias, residual, scales, slopes = ctx.saved_tensors
    alpha, _, transpose_a, transpose_b, activation, low, high, _, slope, _ = ctx.attributes
    left, right = (each.to(gradient.dtype) for each in (a, b))
    left, right = left.mT if transpose_a else left, right.mT if transpose_b else right
    of_scales = of_slopes = None
    if activation != "none":
        before = gemm(left, right, bias, residual, alpha, scales=scales)
        if activation == "clamp":
            gradient = gradient * ((before > low) & (before < (math.inf if high is None else high)))
        elif activation == "leaky_relu":
            if slopes is not None:
                of_slopes = (gradient * before.clamp(max=0)).sum_to_size(slopes.shape)
            gradient = torch.where(
                before > 0, gradient, gradient * (slope if slopes is None else slopes)
            )
        else:
            backward = getattr(aten, f"{activation.replace('_', '')}_backward")
            gradient = backward(gradient, before)
    of_addends = [
        None if each is None else gradient.sum_to_size(each.shape) for each in (bias, residual)
    ]
    if scales is not None:
        of_scales = (gradient * gemm(left, right, alpha=alpha)).sum_to_size(scales.shape)
        gradient = gradient * scales
    of_left = gemm(gradient, right.mT, alpha=alpha).sum_to_size(left.shape).to(a.dtype)
    of_right = gemm(left.mT, gradient, alpha=alpha).sum_to_size(right.shape).to(b.dtype)
    return (
        of_left.mT if transpose_a else of_left,
        of_right.mT if transpose_b else of_right,
        *of_addends,
        *[None] * len(ctx.attributes),
        of_scales,
        of_slopes,
    )


_PASSES = {
    "add": (_add, _keep_for_add),
    "lut": (_lut, _keep_for_lut),
    "sharpen": (_sharpen, _keep_for_sharpen),
    "gemm": (_gemm, _keep_for_gemm),
}


def register(name: str) -> None:
    # PyTorch's own default only warns, and then loses the gradient.
    def refuse(*_: object) -> Gradients:
        raise NotImplementedError(
            f"autokernel::{name} has no gradient; expected {', '.join(_PASSES)}"
        )

    backward, keep = _PASSES.get(name, (refuse, None))
    torch.library.register_autograd(f"autokernel::{name}", backward, setup_context=keep)
