"""Importing this registers the built-in ops as `torch.ops.autokernel.*`."""

from .._builtins import CALL_ORDER
from .._op import BUILTINS
from . import _gradients, _shapes
from ._registry import register

for _name, _op in BUILTINS.items():
    globals()[_name] = register(_op, shapes=_shapes.RULES.get(_name), order=CALL_ORDER[_name])
    _gradients.register(_name)

__all__ = ["register"]
__all__ += BUILTINS
