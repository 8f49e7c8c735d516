"""Calling any op, built in or loaded, on arrays."""

import numbers
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, DeviceArray, borrow, type_name
from ._devices import context_for, cuda_context

Attribute = int | float | str


class Report(NamedTuple):
    """What ran. `fallback_reason` is empty unless the call moved to the CPU."""

    backend: str
    kernel: str
    fallback_reason: str


class _ThreadState(threading.local):
    report: Report | None = None


_state = _ThreadState()


def last_report() -> Report | None:
    """What this thread's last successful call ran."""
    return _state.report


def attribute_from(name: str, value: object) -> Attribute:
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"{name} is a {type(value).__name__}; expected a number or a string")


def _choose_context(backend: str | None, fallback: bool, cuda_devices: set[int]) -> _native.Context:
    if not isinstance(backend, str | None):
        raise TypeError(f"backend is a {type(backend).__name__}; expected a string")
    if not cuda_devices:
        return context_for("cpu" if backend is None else backend, bool(fallback))
    device = min(cuda_devices)
    if backend not in (None, "auto", "cuda", f"cuda:{device}"):
        raise ValueError(f'backend is "{backend}", and an array is on cuda:{device}')
    return cuda_context(device, 0)


class Op:
    """An op. Call it with its inputs in order, and its attributes by name."""

    def __init__(self, definition: _native.Definition):
        self._definition = definition
        self.name = definition.name
        self.summary = definition.summary
        self.inputs = tuple(name for name, _ in definition.inputs)
        self.attributes: Mapping[str, Attribute] = definition.attributes

    def __repr__(self) -> str:
        attributes = (f"{name}={value!r}" for name, value in self.attributes.items())
        return f"<op {self.name}({', '.join([*self.inputs, *attributes])})>"

    def __call__(
        self,
        *inputs: Array | None,
        backend: str | None = None,
        fallback: bool = True,
        out: Array | tuple[Array, ...] | None = None,
        **attributes: Attribute,
    ) -> Any:
        """Returns the output, or a tuple if the op has several, when the work is finished."""
        if len(inputs) > len(self.inputs):
            raise TypeError(f"{self.name} takes {len(self.inputs)} inputs; got {len(inputs)}")
        values = {name: attribute_from(name, value) for name, value in attributes.items()}
        cuda_devices: set[int] = set()

        def see(name: str, array: object, writable: bool = False) -> _native.Array:
            memory, device = borrow(f"{self.name}: {name}", array, writable)
            if device is not None:
                cuda_devices.add(device)
            return memory

        sources = [
            None if array is None and optional else see(name, array)
            for (name, optional), array in zip(self._definition.inputs, inputs, strict=False)
        ]
        results: Sequence[object]
        if out is not None:
            results = out if isinstance(out, tuple) else [out]
        elif cuda_devices:
            context = _choose_context(backend, fallback, cuda_devices)
            wanted = self._definition.outputs_for(sources, values)
            results = [DeviceArray(context, dtype, shape) for dtype, shape in wanted]
        else:
            wanted = self._definition.outputs_for(sources, values)
            if any(type_name(dtype) == "bfloat16" for dtype, _ in wanted):
                raise ValueError(f"{self.name}: NumPy has no bfloat16, so give an out")
            results = [np.empty(shape, type_name(dtype)) for dtype, shape in wanted]
        targets = [see("out", result, writable=True) for result in results]

        context = _choose_context(backend, fallback, cuda_devices)
        self._run(context, sources, targets, values, outputs_are_new=out is None)
        if cuda_devices:
            context.synchronize()  # DLPack does not say on which stream the caller goes on.
        return results[0] if len(results) == 1 else tuple(results)

    def verify(self, backend: str = "cpu") -> None:
        """Checks the back end's kernels against the op's reference, and raises if one is wrong."""
        self._definition.verify(context_for(backend))

    def _run(
        self,
        context: _native.Context,
        sources: Sequence[_native.Array | None],
        targets: Sequence[_native.Array],
        attributes: Mapping[str, Attribute],
        outputs_are_new: bool,
    ) -> None:
        ran = self._definition.run(context, sources, targets, attributes, outputs_are_new)
        _state.report = Report(*ran)


def load_ops(path: str | os.PathLike[str]) -> dict[str, Op]:
    """The ops of a shared op library, by name. Loading one runs its code."""
    return {definition.name: Op(definition) for definition in _native.load(os.fsencode(path))}


BUILTINS = {definition.name: Op(definition) for definition in _native.builtins()}
