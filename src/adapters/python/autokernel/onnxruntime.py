"""Runs ONNX models on our kernels, through the stock `onnxruntime` package."""

import functools
import itertools
import os
import re
import threading
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime as ort

from . import _native
from ._devices import devices

__all__ = [
    "DOMAIN",
    "PROVIDER",
    "USER_DOMAIN",
    "Declined",
    "Event",
    "declined",
    "library_path",
    "session",
]

PROVIDER = "AutoKernelExecutionProvider"
DOMAIN = "ai.autokernel"
USER_DOMAIN = "ai.autokernel.user"

Model = str | os.PathLike[str] | bytes


class Event(NamedTuple):
    """What became of a node. `kind` is "claimed", "declined", "replaced", "ran" or "fell back"."""

    kind: str
    node: str
    op: str
    where: str
    detail: str
    seconds: float


class Declined(list[Event]):
    """The nodes that stay with ONNX Runtime, by cause. Printed, it has a line for each cause."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        verdicts = {(each.node, each.op): each for each in events if each.kind != "ran"}
        causes: dict[tuple[str, str], list[Event]] = {}
        for each in verdicts.values():
            if each.kind == "declined":
                causes.setdefault(_cause_of(each), []).append(each)
        # Those with no op only follow from the others.
        self._causes = sorted(causes.items(), key=lambda item: (not item[0][0], -len(item[1])))
        super().__init__(each for _, nodes in self._causes for each in nodes)

    def __str__(self) -> str:
        lines = []
        for (op, reason), nodes in self._causes:
            subject = f"{len(nodes)} {op or 'more'} node" + ("s, such as" if nodes[1:] else ",")
            lines.append(f'{subject} "{nodes[0].node}": {nodes[0].detail if op else reason}')
        return "\n".join(lines) or "No node is declined."


def _cause_of(event: Event) -> tuple[str, str]:
    if event.detail.startswith("it would "):
        return "", event.detail
    return event.op, re.sub(r"^\S+ (is|has) ", "", event.detail)  # Without a value's name.


def _event_from(fields: tuple[int, bytes, bytes, bytes, bytes, float]) -> Event:
    node, op, where, detail = (text.decode(errors="replace") for text in fields[1:5])
    kind = ("claimed", "declined", "ran", "fell back", "replaced")[fields[0]]
    return Event(kind, node, op, where, detail, fields[5])


def _dispatch(number: int, fields: tuple[int, bytes, bytes, bytes, bytes, float]) -> None:
    listener = _listeners.get(number)
    if listener is not None:
        listener(_event_from(fields))


def _unlock_in_child() -> None:
    global _registering
    _registering = threading.Lock()


# The provider knows a listener by a number, since options can outlast the session that it is for.
_listeners: weakref.WeakValueDictionary[int, Callable[[Event], object]] = (
    weakref.WeakValueDictionary()
)
_listener_numbers = itertools.count(1)
_CALLBACK = _native.event_callback(_dispatch)
_PREFIX = f"ep.{PROVIDER.lower()}."
_NO_FALLBACK = "session.disable_cpu_ep_fallback"
_registering = threading.Lock()
os.register_at_fork(after_in_child=_unlock_in_child)


def library_path() -> str:
    """The file to give `onnxruntime.register_execution_provider_library`."""
    path = Path(_native.__file__).with_name("libautokernel_onnxruntime.so")
    if not path.exists():
        raise RuntimeError(
            "this autokernel has no provider: it was built with AUTOKERNEL_ONNXRUNTIME=OFF"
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


def _entry(options: Any, key: str) -> str | None:
    try:
        return str(options.get_session_config_entry(key))
    except RuntimeError:
        return None


def _configure(options: Any, device: Any, settings: dict[str, str]) -> None:
    """Adds the provider to the options, or if an earlier session has, changes its settings."""
    earlier = {key: _entry(options, _PREFIX + key) for key in settings}
    entries = {_PREFIX + key: value for key, value in settings.items()}
    if settings["fallback"] == "0" or earlier["fallback"] == "0":
        entries[_NO_FALLBACK] = str(int(settings["fallback"] == "0"))
    if earlier["backend"] is None:
        options.add_provider_for_devices([device], settings)
        if settings["op_libraries"]:
            options.register_custom_ops_library(library_path())
    elif _cuda_index(earlier["backend"]) != _cuda_index(settings["backend"]):
        raise ValueError(f'these options are for backend "{earlier["backend"]}"; make new ones')
    elif earlier["op_libraries"] != settings["op_libraries"]:
        raise ValueError("these options are for other op_libraries; make new ones")
    for key, value in entries.items():
        if _entry(options, key) != value:
            options.add_session_config_entry(key, value)


def session(
    model: Model,
    *,
    backend: str = "cpu",
    threads: int | None = None,
    fallback: bool = True,
    allow_tf32: bool = False,
    allow_f16: bool = False,
    allow_bf16: bool = False,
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
    handle. `on_event` hears what was claimed and declined, and with `profile` how each node ran.
    `options` is a `SessionOptions` of yours, which gains the provider.
    """
    if options is None:
        options = ort.SessionOptions()
    if threads is not None:
        options.intra_op_num_threads = threads
    if isinstance(op_libraries, str | os.PathLike):
        op_libraries = [op_libraries]
    number, listener = 0, None
    if on_event is not None:
        number, listener = next(_listener_numbers), functools.partial(on_event)
        _listeners[number] = listener
    flags = {
        "fallback": fallback,
        "profile": profile,
        "allow_tf32": allow_tf32,
        "allow_f16": allow_f16,
        "allow_bf16": allow_bf16,
        "allow_winograd": allow_winograd,
        "decline_slow": decline_slow,
        "saves_model": options.optimized_model_filepath,
    }
    settings = {key: str(int(bool(value))) for key, value in flags.items()} | {
        "backend": backend,
        "threads": str(options.intra_op_num_threads),
        "stream": str(stream or 0),
        "op_libraries": "\n".join(map(os.path.abspath, op_libraries)),
        "on_event": str(_CALLBACK),
        "on_event_user": str(number),
    }
    _configure(options, _device(backend), settings)

    result, failure = None, None
    try:
        _native.hold_events()
        # Its own fallback would hide a mistaken option behind a session that is all ONNX Runtime's.
        result = ort.InferenceSession(model, options, enable_fallback=False)
    except Exception as error:  # noqa: BLE001  It is raised below.
        failure = error
    finally:
        events = [_event_from(fields) for fields in _native.take_events()]
    if listener is not None:
        for event in events:
            listener(event)
    if result is not None:
        result._autokernel_listener = listener
        return result
    refusals = [f'{e.op} node "{e.node}": {e.detail}' for e in Declined(events)]
    assert failure is not None
    if fallback or not refusals:
        raise failure
    reasons = "\n  ".join(dict.fromkeys(refusals))
    raise RuntimeError(f"fallback is off, and we declined:\n  {reasons}") from failure


def declined(model: Model, **keywords: Any) -> Declined:
    """The nodes that `session` would leave to ONNX Runtime, each with the reason as its detail."""
    events: list[Event] = []
    session(model, on_event=events.append, **keywords)
    return Declined(events)
