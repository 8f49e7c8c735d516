"""What a rule is given, and the table of rules.

A rule takes a `Site` and the op's arguments, and returns a value for each result. It serves all
overloads of its name, and the op that works in place.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch

from ..draft import Draft
from ..examples import TYPE_NAMES, Size, fixed
from ..report import Declined
from ..values import Values

RULES: dict[str, Callable[..., Any]] = {}
# For a view: from its new value and the op's arguments, the new value of the tensor that it views.
INVERSES: dict[str, Callable[..., str]] = {}

END = 2**63 - 1  # Of a slice.

Function = TypeVar("Function", bound=Callable[..., Any])


def rule(*names: str, table: Any = RULES) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        table.update(dict.fromkeys(names, function))
        return function

    return register


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Declined(reason)


def axis_in(axis: int, tensor: torch.Tensor) -> int:
    return int(axis) % max(int(tensor.dim()), 1)


class Site:
    def __init__(self, draft: Draft, values: Values, result: Any):
        self.draft = draft
        self.node = draft.node
        self.result = result  # An example, or several.
        self._values = values

    def float_type(self) -> torch.dtype:
        dtype: torch.dtype = self.result.dtype
        require(dtype.is_floating_point, "the graph does this only with floats")
        return dtype

    def read(self, tensor: torch.Tensor, dtype: torch.dtype | None = None) -> str:
        return self.cast(self._values[tensor].read(), tensor.dtype, dtype or tensor.dtype)

    def optional(self, tensor: torch.Tensor | None, dtype: torch.dtype | None = None) -> str | None:
        return None if tensor is None else self.read(tensor, dtype)

    def cast(self, value: str, old: torch.dtype, new: torch.dtype) -> str:
        require(new in TYPE_NAMES, f"it computes in {new}")
        return value if old == new else self.node("cast", value, to=TYPE_NAMES[new])

    def exactly(self, x: Any, dtype: torch.dtype) -> str:
        """A tensor or a number, in that type."""
        if isinstance(x, torch.Tensor):
            return self.read(x, dtype)
        if isinstance(x, torch.SymInt):
            return self.cast(self.draft.size(x), torch.int64, dtype)
        require(isinstance(x, int | float), "it takes a float or a bool that changes between calls")
        if dtype.is_floating_point:
            return self.draft.literal(float(x), dtype)
        if dtype == torch.bool:
            return self.draft.literal(bool(x), dtype)
        limits = torch.iinfo(dtype)
        require(limits.min <= x <= limits.max, f"{x} is out of the range of {dtype}")
        return self.draft.literal(int(x), dtype)

    def operand(self, x: Any, dtype: torch.dtype) -> str:
        """The same, but beside f16 and bf16 a number stays in f32, as it does in PyTorch."""
        is_number = isinstance(x, int | float | torch.SymInt)
        if not (is_number and dtype.is_floating_point):
            return self.exactly(x, dtype)
        return self.exactly(x, torch.float32)

    def reshape(self, value: str, shape: Sequence[Size]) -> str:
        extents = [fixed(size) for size in shape]
        if extents.count(None) == 1 and 0 not in extents:
            shape = [-1 if extent is None else extent for extent in extents]
        return self.node("reshape", value, list(shape))

    def broadcast(self, value: str, shape: Sequence[Size]) -> str:
        return self.node("broadcast", value, list(shape))

    def slice(self, value: str, axis: int, start: Size, end: Size, step: Size = 1) -> str:
        return self.node("slice", value, [start], [end], [axis], [step])

    def range(self, end: Size, start: Size = 0, step: Size = 1) -> str:
        return self.node("range", *map(self.draft.size, (start, end, step)))
