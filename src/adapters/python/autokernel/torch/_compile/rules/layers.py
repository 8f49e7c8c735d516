"""Matmul, softmax and norms."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..examples import always_equal
from .site import Site, axis_in, require, rule


def _with_addend(site: Site, a: str, b: str, addend: Any) -> str:
    value = site.optional(addend, site.result.dtype)
    if addend is None or (
        addend.dim() == 1 and always_equal(addend.shape[0], site.result.shape[-1])
    ):
        return site.node("matmul", a, b, value)
    return site.node("add", site.node("matmul", a, b), value)


@rule("matmul", "mm", "bmm", "mv", "dot")
def matmul(site: Site, a: Any, b: Any) -> str:
    dtype = site.float_type()
    return site.node("matmul", site.read(a, dtype), site.read(b, dtype))


@rule("linear")
def linear(site: Site, x: Any, weights: Any, bias: Any = None) -> str:
    dtype = site.float_type()
    require(weights.dim() == 2, "its weights are not a matrix")
    matrix = site.node("transpose", site.read(weights, dtype), [1, 0])
    return _with_addend(site, site.read(x, dtype), matrix, bias)


@rule("autokernel.block_matmul")
def block_matmul(
    site: Site,
    x: Any,
    weights: Any,
    scales: Any,
    zero_points: Any = None,
    bias: Any = None,
    residual: Any = None,
    bits: int = 4,
    allow_int8: int = 0,
    activation: str = "none",
    *_: Any,
) -> str:
    dtype = site.float_type()
    require(activation == "none", "it has an activation; apply that to its result instead")
    blocks = site.read(weights), site.read(scales), site.optional(zero_points)
    settings = {"bits": int(bits), "allow_int8": int(allow_int8)}
    y = site.node("block_matmul", site.read(x), *blocks, site.optional(bias, dtype), **settings)
    return y if residual is None else site.node("add", y, site.read(residual, dtype))


@rule("addmm", "baddbmm")
def add_matmul(site: Site, addend: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> str:
    dtype = site.float_type()
    if alpha == beta == 1:
        return _with_addend(site, site.read(a, dtype), site.read(b, dtype), addend)
    scaled = site.node("multiply", matmul(site, a, b), site.operand(alpha, dtype))
    if beta == 0:  # The addend may then hold anything.
        return scaled
    other = site.node("multiply", site.read(addend, dtype), site.operand(beta, dtype))
    return site.node("add", scaled, other)


@rule("softmax", "_softmax")
def softmax(site: Site, x: Any, axis: int, *_: Any) -> str:
    require(x.dim() > 0, "a tensor has no axes")
    return site.node("softmax", site.read(x, site.float_type()), axis=axis_in(axis, x))


@rule("layer_norm")
def layer_norm(
    site: Site,
    x: Any,
    shape: Sequence[Any],
    scale: Any = None,
    bias: Any = None,
    epsilon: float = 1e-5,
    *_: Any,
) -> str:
    operands = site.read(x, site.float_type()), site.optional(scale), site.optional(bias)
    return site.node("layer_norm", *operands, axis=-len(shape), epsilon=float(epsilon))


@rule("rms_norm")
def rms_norm(site: Site, x: Any, shape: Sequence[Any], scale: Any = None, eps: Any = None) -> str:
    require(eps is not None or x.dtype == torch.float32, "its epsilon is left to PyTorch")
    epsilon = float(torch.finfo(x.dtype).eps if eps is None else eps)
    operands = site.read(x, site.float_type()), site.optional(scale)
    return site.node("rms_norm", *operands, axis=-len(shape), epsilon=epsilon)


@rule("group_norm")
def group_norm(
    site: Site,
    x: Any,
    groups: Any,
    scale: Any = None,
    bias: Any = None,
    epsilon: float = 1e-5,
    *_: Any,
) -> str:
    shape = [x.shape[0], groups, math.prod(x.shape[1:]) // groups]
    rows = site.reshape(site.read(x, site.float_type()), shape)
    value = site.reshape(site.node("layer_norm", rows, epsilon=float(epsilon)), x.shape)
    for op, vector in [("multiply", scale), ("add", bias)]:
        if vector is not None:
            per_channel = site.node("reshape", site.read(vector), [-1, *[1] * (x.dim() - 2)])
            value = site.node(op, value, per_channel)
    return value


@rule("batch_norm")
def batch_norm(
    site: Site, x: Any, scale: Any, bias: Any, mean: Any, variance: Any, training: bool, *rest: Any
) -> str:
    require(not training, "it uses the batch's statistics; call eval() on the model")
    vectors = [
        site.broadcast(site.exactly(default, mean.dtype), mean.shape) if v is None else site.read(v)
        for v, default in [(scale, 1), (bias, 0), (mean, 0), (variance, 1)]
    ]
    return site.node("batch_norm", site.read(x), *vectors, epsilon=float(rest[1]))


@rule("instance_norm")
def instance_norm(
    site: Site, x: Any, scale: Any, bias: Any, mean: Any, variance: Any, is_own: bool, *rest: Any
) -> str:
    if not is_own:
        return batch_norm(site, x, scale, bias, mean, variance, False, *rest)
    require(mean is None, "it updates running statistics; call eval() on the model")
    return group_norm(site, x, x.shape[1], scale, bias, rest[1])
