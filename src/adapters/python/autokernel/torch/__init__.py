"""Importing this registers the built-in ops as `torch.ops.autokernel.*`."""

from typing import TYPE_CHECKING, Any

from .._builtins import CALL_ORDER
from .._op import BUILTINS
from . import _gradients, _shapes
from ._compile.report import Explanation, Left, explain
from ._registry import register

for _name, _op in BUILTINS.items():
    globals()[_name] = register(_op, shapes=_shapes.RULES.get(_name), order=CALL_ORDER[_name])
    _gradients.register(_name)

if TYPE_CHECKING:
    # Type checkers cannot see the names that the loop binds.
    def __getattr__(name: str) -> Any: ...


__all__ = ["Explanation", "Left", "explain", "register"]
__all__ += list(BUILTINS)
