"""Reads the fake tensors that Dynamo leaves on its nodes: types, shapes and strides, with no data."""

from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols, statically_known_true

from .report import Declined

TYPE_NAMES = {
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.int64: "i64",
    torch.int32: "i32",
    torch.int16: "i16",
    torch.int8: "i8",
    torch.uint8: "u8",
    torch.bool: "bool8",
}
_MOST_AXES = 8

# An integer or a torch.SymInt.
Size = Any


def example_of(node: torch.fx.Node) -> Any:
    return node.meta.get("example_value")


def tensors_in(value: object) -> list[torch.Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for each in value for tensor in tensors_in(each)]
    return [value] if isinstance(value, torch.Tensor) else []


def storage_of(tensor: torch.Tensor) -> int:
    """The same for tensors that are views of each other."""
    return int(tensor.untyped_storage()._cdata)


def fixed(size: Size) -> int | None:
    """None if it may differ between calls."""
    return size if isinstance(size, int) else size.node.maybe_as_int()


def always_equal(a: Size, b: Size) -> bool:
    if isinstance(a, int) and isinstance(b, int):
        return a == b
    if isinstance(a, int) or isinstance(b, int):
        return fixed(a) == fixed(b)
    return bool(a.node.expr == b.node.expr or statically_known_true(a == b))


def same_shape(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(map(always_equal, a, b))


def has_fixed_layout(tensor: torch.Tensor) -> bool:
    return all(fixed(size) is not None for size in (*tensor.shape, *tensor.stride()))


def traced(size: Size) -> int:
    """Its value in the call that was traced. Asking adds no guard."""
    return size if isinstance(size, int) else int(size.node.hint)


def axis_order(tensor: torch.Tensor) -> list[int]:
    """Its axes as they lie in memory, outermost first."""
    shape, strides = [*map(traced, tensor.shape)], [*map(traced, tensor.stride())]
    # An axis of one element may have any stride, and stays where it is.
    long = [axis for axis, extent in enumerate(shape) if extent > 1]
    by_stride = iter(sorted(long, key=lambda axis: -strides[axis]))
    return [next(by_stride) if axis in long else axis for axis in range(len(shape))]


def is_dense(tensor: torch.Tensor) -> bool:
    stride = 1
    for axis in reversed(axis_order(tensor)):
        extent = traced(tensor.shape[axis])
        if extent > 1 and traced(tensor.stride(axis)) != stride:
            return False
        stride *= max(extent, 1)
    return True


def check_tensor(tensor: torch.Tensor) -> None:
    if type(tensor) is not FakeTensor:
        raise Declined("a tensor is of a subclass, or is wrapped by a transform such as vmap")
    if tensor.dtype not in TYPE_NAMES:
        raise Declined(f"a tensor is of {tensor.dtype}")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg():
        raise Declined("a tensor is sparse, nested or lazily negated")
    if tensor.fake_device.type not in ("cpu", "cuda"):
        raise Declined(f"a tensor is on {tensor.fake_device}")
    if tensor.dim() > _MOST_AXES:
        raise Declined(f"a tensor has more than {_MOST_AXES} axes")
    if tensor._has_symbolic_sizes_strides and free_unbacked_symbols(tensor):
        raise Declined("a shape depends on data")
