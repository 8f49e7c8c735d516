"""Seeing other libraries' arrays without copying them, and making results."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

from . import _native

DLPACK_CPU, DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13
_CUDA_DEFAULT_STREAM = 1
_DLPACK_BOOL = 6
_KINDS = ("int", "uint", "float", None, "bfloat")  # By DLPack's type code.


class Array(Protocol):
    """Anything that exports DLPack: NumPy, PyTorch, CuPy and JAX arrays, among others."""

    def __dlpack__(self) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


def type_name(dtype: tuple[int, int]) -> str:
    """What NumPy and PyTorch call a DLPack type."""
    return "bool" if dtype[0] == _DLPACK_BOOL else f"{_KINDS[dtype[0]]}{dtype[1]}"


def dlpack_type(dtype: npt.DTypeLike) -> tuple[int, int]:
    """Undoes `type_name`."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return _KINDS.index("bfloat"), 16
    wanted = np.dtype(dtype)
    codes = {"i": 0, "u": 1, "f": 2, "b": _DLPACK_BOOL}
    if wanted.kind not in codes:
        raise ValueError(f"the dtype is {wanted}; expected one of numbers or bools")
    return codes[wanted.kind], 8 * wanted.itemsize


class DeviceArray:
    """A result in GPU memory. Pass it to another op, or to a library's `from_dlpack`."""

    def __init__(self, context: _native.Context, dtype: tuple[int, int], shape: Sequence[int]):
        self._memory = context.allocate(dtype, shape)
        self.dtype = type_name(dtype)
        self.shape = tuple(shape)

    def __dlpack__(self, *, stream: object = None, **options: Any) -> Any:
        # The call that made it has finished, so no stream needs to wait.
        return self._memory.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, index = self._memory.__dlpack_device__()
        return kind, index

    def __repr__(self) -> str:
        return f"DeviceArray({self.dtype}, {self.shape}, cuda:{self.__dlpack_device__()[1]})"


def _export(array: Any, **options: int) -> object:
    try:
        return array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # A library from before DLPack 1.0.
        return array.__dlpack__(**options)


def borrow(name: str, array: object, writable: bool = False) -> tuple[_native.Array, int | None]:
    """The array's memory, and its CUDA device if it is on one."""
    device = None
    if isinstance(array, np.generic) and not writable:
        array = np.asarray(array)
    if isinstance(array, np.ndarray):
        if writable and not array.flags.writeable:
            raise ValueError(f"{name} is read-only")
        source: object = array
    elif hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__"):
        kind, index = array.__dlpack_device__()
        if kind in (DLPACK_CUDA, _DLPACK_MANAGED):
            device = index
            source = _export(array, stream=_CUDA_DEFAULT_STREAM)
        elif kind in (DLPACK_CPU, _DLPACK_PINNED):
            source = _export(array)
        else:
            raise ValueError(f"{name} is on DLPack device type {kind}; expected the host or CUDA")
    else:
        raise TypeError(f"{name} is a {type(array).__name__}; expected a NumPy or DLPack array")
    memory = _native.borrow(source, writable)
    if memory is not None:
        return memory, device
    if isinstance(array, np.ndarray):
        raise ValueError(  # noqa: TRY004
            f"{name} has dtype {array.dtype} and strides {array.strides}; expected numbers in "
            "native byte order, a whole number of elements apart"
        )
    raise ValueError(f"{name} is read-only" if writable else f"{name} gave no DLPack capsule")
