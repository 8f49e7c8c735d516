"""Devices, and the contexts that calls share."""

import functools
from typing import NamedTuple

from . import _native


class Device(NamedTuple):
    """A device, or with a `number` of -1, a back end that has none."""

    backend: str
    number: int
    name: str
    platform: str
    driver_version: str
    is_gpu: bool
    compute_units: int
    memory_bytes: int
    unavailable_reason: str

    @property
    def available(self) -> bool:
        return not self.unavailable_reason


def devices() -> list[Device]:
    """Every device, and why each back end that has none is unavailable."""
    return [Device(*fields) for fields in _native.devices()]


@functools.cache
def context_for(backend: str, fallback: bool = False, threads: int = 0) -> _native.Context:
    """`backend` may name a device too, as "opencl:1" or "cuda:H100" do."""
    name, _, device = backend.partition(":")
    return _native.open(name, device, fallback, threads, False)


@functools.cache
def cuda_context(device: int, stream: int) -> _native.Context:
    """A context on a stream of the device's primary context. They all share their kernels."""
    if stream != 0:
        return cuda_context(device, 0).on_stream(stream)
    return _native.open("cuda", str(device), False, 0, True)
