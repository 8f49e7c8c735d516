"""Runs an ONNX model on AutoKernel and on plain ONNX Runtime, and compares results and speed."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from .. import onnxruntime as provider
from .feeds import Feeds, Refusal, feeds_for
from .profile import spans_of, summary, write_trace

_ROUNDS = 5


def _arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("autokernel-compare", description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="an .onnx file")
    add("--shape", action="append", default=[], metavar="NAME=1x3x224x224", help="of an input")
    add("--input", action="append", default=[], metavar="NAME=FILE.npy", help="an input's elements")
    add("--backend", default="cpu", help="ours: cpu, opencl, cuda, metal or auto")
    add("--threads", type=int, default=0, help="for both; by default, one for each core")
    add("--seconds", type=float, default=2, help="to time each for; by default 2")
    add(
        "--tolerance",
        type=float,
        default=1e-3,
        help="of an output's largest element; by default 0.001",
    )
    add("--lines", type=int, default=8, help="of each table of times; by default 8")
    add("--trace", type=Path, metavar="FILE.json", help="write each node's time, for Perfetto")
    arguments = parser.parse_args(words)
    for name in ("threads", "seconds", "tolerance", "lines"):
        if not getattr(arguments, name) >= 0:
            parser.error(f"--{name} must not be negative")
    return arguments


def _step(title: str, work: Callable[[], Any], failure: str) -> Any:
    print(f"{title}...", file=sys.stderr, flush=True)
    try:
        return work()
    except Exception as error:  # ONNX Runtime's errors have no base of their own.
        reason = str(error).removeprefix("[ONNXRuntimeError] : ").strip()
        raise Refusal(f"{failure}: {reason}") from error


def _difference(ours: Any, theirs: Any) -> float:
    """The largest, as a share of the largest element."""
    if isinstance(theirs, dict):
        return _difference([ours.get(key) for key in theirs], list(theirs.values()))
    if isinstance(theirs, list):
        return (
            max(map(_difference, ours, theirs), default=0) if len(ours) == len(theirs) else np.inf
        )
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape or theirs.dtype.kind != "f":
        return 0 if np.array_equal(ours, theirs) else np.inf
    finite = np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return np.inf
    wanted = theirs[finite].astype(np.float64)
    return float(np.abs(ours[finite] - wanted).max(initial=0) / np.abs(wanted).max(initial=1e-30))


def _agree(names: list[str], ours: Any, theirs: Any, again: Any, tolerance: float) -> bool:
    agrees = True
    for name, mine, other, repeated in zip(names, ours, theirs, again, strict=True):
        difference = _difference(mine, other)
        # One step of f16 is already about 0.001.
        allowed = tolerance * (8 if getattr(other, "dtype", None) == np.float16 else 1)
        if _difference(repeated, other) > allowed:
            print(f"Output {name}: not compared, since ONNX Runtime's own changes from run to run")
            continue
        agrees &= difference <= allowed
        verdict = "agrees" if difference <= allowed else "DIFFERS"
        print(f"Output {name}: {verdict}, to within {difference:.1e} of its largest element")
    return agrees


def _seconds_per_run(sessions: Sequence[Any], feeds: Feeds, seconds: float) -> list[float]:
    times: list[list[float]] = [[] for _ in sessions]
    for number in range(_ROUNDS):
        print(f"  round {number + 1} of {_ROUNDS}", file=sys.stderr, flush=True)
        for session, own in zip(sessions, times, strict=True):
            time.sleep(min(seconds, 0.1))  # The other's threads spin for a while.
            end = time.perf_counter() + seconds / _ROUNDS
            while True:
                start = time.perf_counter()
                session.run(None, feeds)
                own.append(time.perf_counter() - start)
                if start + own[-1] >= end:
                    break
    return [statistics.median(each) for each in times]


class _Sessions:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments

    def _set(self, options: Any) -> Any:
        options = options or ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = self._arguments.threads, 4
        return options

    def plain(self, options: Any = None, _: object = None) -> Any:
        return ort.InferenceSession(
            self._arguments.model, self._set(options), providers=["CPUExecutionProvider"]
        )

    def ours(self, options: Any, events: list[provider.Event]) -> Any:
        return provider.session(
            self._arguments.model,
            backend=self._arguments.backend,
            options=self._set(options),
            profile=options is not None,
            on_event=events.append,
        )


def _compare(arguments: argparse.Namespace) -> bool:
    path, sessions = arguments.model, _Sessions(arguments)
    try:
        path.open("rb").close()
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    if arguments.trace and (arguments.trace.is_dir() or not arguments.trace.parent.is_dir()):
        raise Refusal(f"cannot write {arguments.trace}: it is a folder, or is not in one")
    plain = _step("Loading", sessions.plain, f"{path} is not a model that ONNX Runtime can load")
    feeds = feeds_for(plain.get_inputs(), arguments.shape, arguments.input)
    for name, array in feeds.items():
        print(f"Input {name}: {array.dtype} {array.shape}")
    theirs, again = _step(
        "Running ONNX Runtime",
        lambda: [plain.run(None, feeds) for _ in range(2)],
        "ONNX Runtime refuses these inputs, which --shape and --input can change",
    )
    events: list[provider.Event] = []
    ours = _step("Compiling", lambda: sessions.ours(None, events), "AutoKernel cannot load it")
    results = _step("Running AutoKernel", lambda: ours.run(None, feeds), "AutoKernel cannot run it")
    claimed = {(each.node, each.op): each.where for each in events if each.kind == "claimed"}
    declined = provider.Declined(events)
    places = " and ".join(sorted(set(claimed.values()))) or arguments.backend
    print(f"Took {len(claimed)} of {len(claimed) + len(declined)} nodes, on {places}.\n{declined}")
    for reason in dict.fromkeys(each.detail for each in events if each.kind == "fell back"):
        print(f"Fell back: {reason}")
    agrees = _agree(
        [each.name for each in plain.get_outputs()], results, theirs, again, arguments.tolerance
    )

    mine, other = _step(
        "Timing", lambda: _seconds_per_run([ours, plain], feeds, arguments.seconds), "a run failed"
    )
    print(
        f"AutoKernel {mine * 1e3:.4g} ms, ONNX Runtime {other * 1e3:.4g} ms: {other / mine:.2f} times as fast"
    )
    spans = _step("Profiling", lambda: spans_of(sessions.ours, feeds), "a run failed")
    print(summary(spans, arguments.lines))
    if arguments.trace:
        _step(
            f"Writing {arguments.trace}",
            lambda: write_trace(
                arguments.trace,
                {"AutoKernel": spans, "ONNX Runtime": spans_of(sessions.plain, feeds)},
            ),
            f"cannot write {arguments.trace}",
        )
    return agrees


def run(words: Sequence[str] | None = None) -> int:
    """Gives 0 if the results agree, 1 if they differ, and 2 if it could not compare them."""
    arguments = _arguments(words)
    try:
        return 0 if _compare(arguments) else 1
    except Refusal as refusal:
        print(f"autokernel-compare: {refusal}", file=sys.stderr)
        return 2
