"""Importing this registers the built-in ops as `torch.ops.autokernel.*`."""

from .._op import BUILTINS
from . import _gradients, _shapes
from ._registry import register

add = register(BUILTINS["add"], shapes=_shapes.add)
lut = register(BUILTINS["lut"], shapes=_shapes.lut)
sharpen = register(BUILTINS["sharpen"], shapes=_shapes.like_image)
sharpen_lut = register(BUILTINS["sharpen_lut"], shapes=_shapes.like_image)
gemm = register(BUILTINS["gemm"], shapes=_shapes.gemm)
_gradients.register_all()

__all__ = ["add", "gemm", "lut", "register", "sharpen", "sharpen_lut"]
