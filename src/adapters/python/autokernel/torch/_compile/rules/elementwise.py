"""Arithmetic, comparisons and activations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from .site import RULES, Site, require, rule


def _common_type(*operands: Any) -> torch.dtype:
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    return elementwise_dtypes(*operands, type_promotion_kind=kind)[1]


def _arithmetic(site: Site, x: Any, y: Any, compute: Callable[[str, str], str]) -> str:
    """In the result's type, unless the op works in place and has a wider operand."""
    dtype = wide = site.result.dtype
    if site.result is x and getattr(y, "dtype", dtype) != dtype:
        wide = torch.promote_types(dtype, _common_type(x, y))
    if isinstance(x, torch.SymInt) or isinstance(y, torch.SymInt):
        # A size may be too large for f16.
        wide = torch.float32 if wide.is_floating_point else wide
    return site.cast(compute(site.operand(x, wide), site.operand(y, wide)), wide, dtype)


def _binary(op: str, of_bools: str | None, site: Site, x: Any, y: Any) -> str:
    chosen = of_bools if site.result.dtype == torch.bool else op
    require(chosen, f"the graph has no {op} of bools")
    return _arithmetic(site, x, y, functools.partial(site.node, str(chosen)))


def _sum(op: str, site: Site, x: Any, y: Any, alpha: Any = 1) -> str:
    if isinstance(alpha, int | float) and alpha == 1:
        return _binary(op, "or", site, x, y)
    require(torch.is_tensor(y) and y.dtype != torch.bool, "alpha scales a number or bools")
    factor = site.operand(alpha, site.result.dtype)
    return _arithmetic(site, x, y, lambda a, b: site.node(op, a, site.node("multiply", b, factor)))


@rule("rsub")
def subtract_from(site: Site, x: Any, y: Any, alpha: Any = 1) -> str:
    return _sum("subtract", site, y, x, alpha)


@rule("div", "true_divide")
def divide(site: Site, x: Any, y: Any, rounding_mode: str | None = None) -> str:
    if rounding_mode is None:
        return _binary("divide", None, site, x, y)
    require(not site.result.dtype.is_floating_point, "the graph rounds only integers' quotients")
    if rounding_mode == "trunc":
        return _binary("quotient", None, site, x, y)
    return _arithmetic(site, x, y, site.draft.floor_quotient)


@rule("remainder")
def remainder(site: Site, x: Any, y: Any) -> str:
    require(not site.result.dtype.is_floating_point, "the graph has no modulo of floats")
    return _binary("modulo", None, site, x, y)


@rule("pow")
def power(site: Site, x: Any, y: Any) -> str:
    if isinstance(y, float) and abs(y) == 0.5:  # These differ from pow at -inf.
        return str(RULES["sqrt" if y > 0 else "rsqrt"](site, x))
    if not site.result.dtype.is_floating_point:
        require(isinstance(y, int) and y == 2, "the graph has no powers of integers")
        return _binary("multiply", "and", site, x, x)
    return _binary("power", None, site, x, y)


def _compare(op: str, site: Site, x: Any, y: Any) -> str:
    dtype = _common_type(x, y)
    left, right = site.exactly(x, dtype), site.exactly(y, dtype)
    value = site.node(op.removeprefix("not_"), left, right)
    value = site.node("not", value) if op == "not_equal" else value
    return site.cast(value, torch.bool, site.result.dtype)


def _logical(op: str, site: Site, *operands: Any) -> str:
    value = site.node(op, *(site.read(each, torch.bool) for each in operands))
    return site.cast(value, torch.bool, site.result.dtype)


@rule("bitwise_not")
def invert(site: Site, x: Any) -> str:
    if x.dtype == torch.bool:
        return site.node("not", site.read(x))
    return site.node("bit_xor", site.read(x), site.exactly(-1 if x.is_signed() else 255, x.dtype))


@rule("bitwise_xor", "__xor__")
def exclusive_or(site: Site, x: Any, y: Any) -> str:
    if site.result.dtype == torch.bool:
        return _compare("not_equal", site, x, y)
    return _binary("bit_xor", None, site, x, y)


@rule("where")
def where(site: Site, condition: Any, x: Any, y: Any) -> str:
    choices = (site.exactly(each, site.result.dtype) for each in (x, y))
    return site.node("where", site.read(condition, torch.bool), *choices)


@rule("masked_fill")
def masked_fill(site: Site, x: Any, mask: Any, value: Any) -> str:
    return where(site, mask, value, x)


@rule("isnan")
def is_nan(site: Site, x: Any) -> str:
    return site.node("is_nan", site.read(x, None if x.is_floating_point() else torch.float32))


@rule("sign")
def sign(site: Site, x: Any) -> str:
    require(x.dtype != torch.bool, "the graph has no sign of bools")
    return site.node("subtract", _compare("greater", site, x, 0), _compare("less", site, x, 0))


@rule("clamp", "clamp_min", "clip")
def clamp(site: Site, x: Any, min: Any = None, max: Any = None) -> str:
    dtype = site.result.dtype
    require(dtype != torch.bool, "the graph cannot clamp bools")
    value = site.read(x, dtype)
    low, high = -math.inf if min is None else min, math.inf if max is None else max
    are_numbers = isinstance(low, int | float) and isinstance(high, int | float)
    if dtype.is_floating_point and are_numbers and low <= high:
        return site.node("clamp", value, low, high)
    for op, bound in [("maximum", min), ("minimum", max)]:
        value = value if bound is None else site.node(op, value, site.exactly(bound, dtype))
    return value


@rule("hardtanh")
def hard_tanh(site: Site, x: Any, low: Any = -1, high: Any = 1) -> str:
    return clamp(site, x, low, high)


@rule("gelu")
def gelu(site: Site, x: Any, approximate: str = "none") -> str:
    return site.node("gelu_tanh" if approximate == "tanh" else "gelu", site.read(x))


@rule("leaky_relu")
def leaky_relu(site: Site, x: Any, slope: float = 0.01) -> str:
    return site.node("leaky_relu", site.read(x), float(slope))


@rule("prelu")
def prelu(site: Site, x: Any, slopes: Any) -> str:
    dtype = site.result.dtype
    shape = [-1, *[1] * (x.dim() - 2)] if x.dim() > 1 else []
    per_channel = site.node("reshape", site.read(slopes, dtype), shape)
    return site.node("leaky_relu", site.read(x, dtype), per_channel)


@rule("reciprocal")
def reciprocal(site: Site, x: Any) -> str:
    return site.node("divide", 1, site.read(x, site.result.dtype))


@rule("rsqrt")
def reciprocal_root(site: Site, x: Any) -> str:
    return site.node("divide", 1, site.node("sqrt", site.read(x, site.result.dtype)))


@rule("softplus")
def softplus(site: Site, x: Any, beta: float = 1, threshold: float = 20) -> str:
    scaled = site.node("multiply", site.read(x), float(beta))
    curve = site.node("divide", site.node("log1p", site.node("exp", scaled)), float(beta))
    return site.node("where", site.node("greater", scaled, float(threshold)), site.read(x), curve)


def _unary(op: str, parameters: tuple[float, ...], site: Site, x: Any) -> str:
    return site.node(op, site.read(x, site.result.dtype), *parameters)


def _rounding(op: str, site: Site, x: Any, decimals: int = 0) -> str:
    require(decimals == 0, "it rounds to decimal places")
    return site.node(op, site.read(x)) if x.is_floating_point() else site.read(x)


def _register(name: str, function: Callable[..., str], *first: Any, **keywords: Any) -> None:
    RULES[name] = functools.partial(function, *first, **keywords)


_register("add", _sum, "add")
_register("sub", _sum, "subtract")
_register("mul", _binary, "multiply", "and")
_register("maximum", _binary, "maximum", "or")
_register("minimum", _binary, "minimum", "and")
_register("fmod", _binary, "remainder", None)
_register("floor_divide", divide, rounding_mode="floor")
_register("relu", clamp, min=0)
_register("relu6", clamp, min=0, max=6)
_register("clamp_max", lambda site, x, high: clamp(site, x, None, high))
_register("neg", _unary, "negate", ())
_register("silu", _unary, "swish", (1,))
_register("hardswish", _unary, "hard_swish", ())
_register("hardsigmoid", _unary, "hard_sigmoid", (1 / 6, 0.5))
_register("logical_not", _logical, "not")
for _op in ("and", "or"):
    _register(f"logical_{_op}", _logical, _op)
    _register(f"bitwise_{_op}", _binary, f"bit_{_op}", _op)
    _register(f"__{_op}__", _binary, f"bit_{_op}", _op)
for _op in ("abs", "sqrt", "exp", "erf", "tanh", "sigmoid", "log", "log1p", "expm1"):
    _register(_op, _unary, _op, ())
for _op in ("sin", "cos", "atan"):
    _register(_op, _unary, _op, ())
for _op in ("floor", "ceil", "round"):
    _register(_op, _rounding, _op)
for _name, _op in [("eq", "equal"), ("ne", "not_equal"), ("lt", "less"), ("gt", "greater")]:
    _register(_name, _compare, _op)
_register("le", _compare, "less_equal")
_register("ge", _compare, "greater_equal")
