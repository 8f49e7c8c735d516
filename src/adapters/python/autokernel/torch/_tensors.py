"""PyTorch's types, tensors and devices, as the library takes them."""

import torch

from .. import _native
from .._arrays import DLPACK_CPU, DLPACK_CUDA
from .._devices import context_for, cuda_context


def dlpack_type(dtype: torch.dtype) -> tuple[int, int]:
    if dtype.is_complex or dtype == torch.bool:
        code = 5 if dtype.is_complex else 6
    elif dtype.is_floating_point:
        code = 4 if dtype == torch.bfloat16 else 2
    else:
        code = 0 if dtype.is_signed else 1
    return code, 8 * dtype.itemsize


def place_of(device: torch.device) -> tuple[int, int]:
    return (DLPACK_CUDA, device.index) if device.type == "cuda" else (DLPACK_CPU, 0)


def memory_of(tensor: torch.Tensor) -> _native.Array:
    """It does not keep the tensor alive."""
    dtype, place = dlpack_type(tensor.dtype), place_of(tensor.device)
    return _native.at_address(tensor.data_ptr(), dtype, place, tensor.shape, tensor.stride())


def context_of(device: torch.device) -> _native.Context:
    """On PyTorch's current stream, or with as many threads as it has."""
    if device.type == "cuda":
        return cuda_context(device.index, torch._C._cuda_getCurrentRawStream(device.index))
    return context_for("cpu", False, torch.get_num_threads())
