"""Puts an op in PyTorch's registry."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _native
from .._arrays import DLPACK_CPU, type_name
from .._op import Attribute, Op
from ._tensors import context_of, dlpack_type, memory_of


def _outline(tensor: torch.Tensor) -> _native.Array:
    shape = [int(extent) for extent in tensor.shape]
    return _native.at_address(
        0, dlpack_type(tensor.dtype), (DLPACK_CPU, 0), shape, [0] * len(shape)
    )


def _schema(op: Op, order: Sequence[str]) -> str:
    is_optional = dict(op._definition.inputs)
    last_required = max(
        (i for i, name in enumerate(order) if is_optional.get(name) is False), default=0
    )

    def declared(name: str) -> tuple[str, str]:
        if name in is_optional:
            return ("Tensor?", "=None") if is_optional[name] else ("Tensor", "")
        default = op.attributes[name]
        if isinstance(default, str):
            escaped = "".join(f"\\{byte:03o}" for byte in default.encode())
            return "str", f'="{escaped}"'
        if math.isfinite(default):
            return type(default).__name__, f"={default!r}"
        return "float?", "=None"  # A schema cannot spell infinity.

    parameters = []
    for index, name in enumerate(order):
        kind, default = declared(name)
        parameters.append(f"{kind} {name}{default if index >= last_required else ''}")
    outputs = ", ".join(["Tensor"] * op._definition.output_count)
    return f"({', '.join(parameters)}) -> ({outputs})"


def register(
    op: Op,
    namespace: str = "autokernel",
    shapes: Callable[..., Any] | None = None,
    order: Sequence[str] = (),
) -> Any:
    """Registers `op` for CPU and CUDA tensors, and returns `torch.ops.<namespace>.<name>`.

    `shapes` is the fake implementation that tracing uses. Without one, the op's own shape rule is
    used, and `torch.compile` then compiles again for each new shape. The parameters that `order`
    names come first; then the other inputs, and the other attributes.
    """
    order = list(dict.fromkeys([*order, *op.inputs, *op.attributes]))

    def split(arguments: Sequence[Any]) -> tuple[Sequence[Any], dict[str, Attribute]]:
        given = dict(zip(order, arguments, strict=False))
        inputs = [given.pop(name, None) for name in op.inputs]
        return inputs, {name: value for name, value in given.items() if value is not None}

    def new_outputs(
        like: torch.Tensor,
        sources: Sequence[_native.Array | None],
        attributes: dict[str, Attribute],
    ) -> list[torch.Tensor]:
        wanted = op._definition.outputs_for(sources, attributes)
        return [
            like.new_empty(shape, dtype=getattr(torch, type_name(dtype))) for dtype, shape in wanted
        ]

    def run(*arguments: Any) -> Any:
        inputs, attributes = split(arguments)
        first = next(tensor for tensor in inputs if tensor is not None)
        device = first.device
        for name, tensor in zip(op.inputs, inputs, strict=False):
            if tensor is not None and tensor.device != device:
                raise RuntimeError(f"{op.name}: {name} is on {tensor.device}; expected {device}")
        sources = [None if tensor is None else memory_of(tensor) for tensor in inputs]
        outputs = new_outputs(first, sources, attributes)
        targets = [memory_of(output) for output in outputs]
        op._run(context_of(device), sources, targets, attributes, outputs_are_new=True)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def inferred_shapes(*arguments: Any) -> Any:
        inputs, attributes = split(arguments)
        outlines = [None if tensor is None else _outline(tensor) for tensor in inputs]
        first = next(tensor for tensor in inputs if tensor is not None)
        outputs = new_outputs(first, outlines, attributes)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    name = f"{namespace}::{op.name}"
    torch.library.define(name, _schema(op, order), tags=torch.Tag.pt2_compliant_tag)
    torch.library.impl(name, ("cpu", "cuda"), run)
    torch.library.register_fake(name, shapes or inferred_shapes)
    return getattr(getattr(torch.ops, namespace), op.name)
