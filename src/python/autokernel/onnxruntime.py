"""Runs ONNX models on our kernels, through the stock `onnxruntime` package."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime as ort

from . import _native
from ._devices import devices

__all__ = ["DOMAIN", "PROVIDER", "USER_DOMAIN", "Event", "declined", "library_path", "session"]

PROVIDER = "AutoKernelExecutionProvider"
DOMAIN = "ai.autokernel"
USER_DOMAIN = "ai.autokernel.user"

Model = str | os.PathLike[str] | bytes


class Event(NamedTuple):
    """What became of a node. `kind` is "claimed", "declined", "ran" or "fell back"."""

    kind: str
    node: str
    op: str
    where: str
    detail: str
    seconds: float


class _RawEvent(ctypes.Structure):
    """ak_node_event, of autokernel/onnxruntime.h."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("kind", ctypes.c_int),
        *((name, ctypes.c_char_p) for name in ("node", "op", "where", "detail")),
        ("seconds", ctypes.c_double),
    )


_Callback = ctypes.CFUNCTYPE(None, ctypes.POINTER(_RawEvent), ctypes.c_void_p)
_registering = threading.Lock()


def library_path() -> str:
    """The file to give `onnxruntime.register_execution_provider_library`."""
    path = Path(_native.__file__).with_name("libautokernel_onnxruntime.so")
    if not path.exists():
        raise RuntimeError(
            "this autokernel was built without ONNX Runtime's headers, so it has no provider; "
            "build it with micromamba on the path, or with ONNXRUNTIME_INCLUDE_DIR in CMAKE_ARGS"
        )
    return str(path)


def _cuda_index(backend: str) -> str | None:
    """Which CUDA GPU the back end names, if it is one that can be used."""
    kind, _, wanted = backend.partition(":")
    if kind not in ("cuda", "auto"):
        return None
    is_index = wanted.isdigit() and len(wanted) <= 2  # "4090" is a name.
    for each in devices():
        name = f"{each.platform} {each.name}".lower()
        is_wanted = int(wanted) == each.number if is_index else wanted.lower() in name
        if each.backend == "cuda" and each.available and is_wanted:
            return str(each.number)
    return None


def _cuda_suffix() -> str:
    """Our memory must be described as this release's `bind_input` describes the caller's."""
    return "cuda" if ort.OrtDevice.make("cuda", 0).device_vendor_id() else "vendorless_cuda"


def _device(backend: str) -> Any:
    if not hasattr(ort, "register_execution_provider_library"):
        raise RuntimeError(f"onnxruntime is {ort.__version__}; expected 1.24 or later")
    index = _cuda_index(backend)

    def ours() -> list[Any]:
        offered = (device for device in ort.get_ep_devices() if device.ep_name == PROVIDER)
        return [device for device in offered if device.ep_metadata.get("cuda") == index]

    with _registering:
        if not ours():
            name = PROVIDER if index is None else f"{PROVIDER}.{_cuda_suffix()}"
            ort.register_execution_provider_library(name, library_path())
        return ours()[0]


def _callback_for(listeners: list[Callable[[Event], object]]) -> Any:
    def tell(pointer: Any, _user: int) -> None:
        raw = pointer.contents
        texts = (raw.node, raw.op, raw.where, raw.detail)
        node, op, where, detail = (text.decode(errors="replace") for text in texts)
        kind = ("claimed", "declined", "ran", "fell back")[raw.kind]
        for listener in listeners:
            listener(Event(kind, node, op, where, detail, raw.seconds))

    return _Callback(tell)


def session(
    model: Model,
    *,
    backend: str = "cpu",
    threads: int | None = None,
    fallback: bool = True,
    allow_tf32: bool = False,
    allow_f16: bool = False,
    allow_winograd: bool = True,
    decline_slow: bool = True,
    stream: int | None = None,
    op_libraries: Iterable[str | os.PathLike[str]] = (),
    on_event: Callable[[Event], object] | None = None,
    profile: bool = False,
    options: Any = None,
) -> Any:
    """An ordinary `InferenceSession`, for a model's path or bytes.

    `backend` is "cpu", "opencl", "cuda", "metal" or "auto", and may name a device, as "cuda:1" does.
    With `fallback=False`, every node runs there, or it is an error. `stream` is a CUDA stream's
    handle. `on_event` hears what was claimed and
    declined, and with `profile` how each node ran.
    `options` is a new `SessionOptions` of yours.
    """
    options = ort.SessionOptions() if options is None else options
    if threads is not None:
        options.intra_op_num_threads = threads
    if not fallback:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")

    refusals: list[str] = []

    def note_refusal(event: Event) -> None:
        if event.kind == "declined":
            refusals.append(f'{event.op} node "{event.node}": {event.detail}')

    callback = _callback_for([note_refusal] if on_event is None else [note_refusal, on_event])
    settings = {
        "backend": backend,
        "threads": str(options.intra_op_num_threads),
        "fallback": str(int(bool(fallback))),
        "profile": str(int(bool(profile))),
        "allow_tf32": str(int(bool(allow_tf32))),
        "allow_f16": str(int(bool(allow_f16))),
        "allow_winograd": str(int(bool(allow_winograd))),
        "decline_slow": str(int(bool(decline_slow))),
        "stream": str(stream or 0),
        "on_event": str(ctypes.cast(callback, ctypes.c_void_p).value),
    }
    if isinstance(op_libraries, str | os.PathLike):
        op_libraries = [op_libraries]
    libraries = "\n".join(map(os.path.abspath, op_libraries))
    if libraries:
        settings["op_libraries"] = libraries
    options.add_provider_for_devices([_device(backend)], settings)
    if libraries:
        options.register_custom_ops_library(library_path())

    try:
        # Its own fallback would hide a mistaken option behind a session that is all ONNX Runtime's.
        result = ort.InferenceSession(model, options, enable_fallback=False)
    except Exception as error:
        if fallback or not refusals:
            raise
        reasons = "\n  ".join(dict.fromkeys(refusals))
        raise RuntimeError(f"fallback is off, and we declined:\n  {reasons}") from error
    result._autokernel_callback = callback  # The provider holds only its address.
    return result


def declined(model: Model, **keywords: Any) -> list[Event]:
    """The nodes that `session` would leave to ONNX Runtime, each with the reason as its detail."""
    events: list[Event] = []
    session(model, on_event=events.append, **keywords)
    return list(dict.fromkeys(event for event in events if event.kind == "declined"))
