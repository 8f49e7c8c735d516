"""Where a run's time goes."""

import json
import os
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime as ort

from ..onnxruntime import PROVIDER, Event
from .feeds import Feeds

RUNS = 5


class Span(NamedTuple):
    node: str
    op: str
    kernels: str
    seconds: float


def spans_of(open_session: Callable[[Any, list[Event]], Any], feeds: Feeds) -> list[Span]:
    """Each node's median time in a run. `open_session` takes options, and a list for events."""
    events: list[Event] = []
    with tempfile.TemporaryDirectory() as folder:
        options = ort.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = open_session(options, events)
        for _ in range(RUNS):
            session.run(None, feeds)
        stock = json.loads(Path(session.end_profiling()).read_bytes())
    spans = [Span(e.node, e.op, e.detail, e.seconds) for e in events if e.kind == "ran"]
    for each in stock:
        details = each.get("args", {})
        # The time of control flow is that of the nodes inside it.
        if each["name"].endswith("_kernel_time") and not (
            details["provider"] == PROVIDER or details["op_name"] in ("If", "Loop", "Scan")
        ):
            node = each["name"].removesuffix("_kernel_time")
            spans.append(Span(node, details["op_name"], "ONNX Runtime", each["dur"] / 1e6))
    times: dict[tuple[str, str, str], list[float]] = {}
    for span in spans:
        # A recurrent layer names its kernels again at each step.
        kernels = ", ".join(dict.fromkeys(span.kernels.split(", ")))
        times.setdefault((span.node, span.op, kernels), []).append(span.seconds)
    return [
        Span(*key, statistics.median(each) * len(each) / RUNS)
        for key, each in times.items()
        if any(each)
    ]


def summary(spans: list[Span], lines: int) -> str:
    by_op: Counter[str] = Counter()
    for span in spans:
        by_op[span.op + (" (ONNX Runtime)" if span.kernels == "ONNX Runtime" else "")] += round(
            span.seconds * 1e9
        )
    total = max(sum(by_op.values()), 1)

    def line(nanoseconds: float, text: str) -> str:
        return f"  {nanoseconds / 1e6:9.3f} ms {nanoseconds / total:4.0%}  {text}"

    slowest = sorted(spans, key=lambda span: -span.seconds)[:lines]
    return "\n".join(
        [
            "Time by op:",
            *(line(time, op) for op, time in by_op.most_common(lines)),
            "Slowest nodes:",
            *(line(each.seconds * 1e9, f"{each.node}: {each.kernels}") for each in slowest),
        ]
    )


def write_trace(path: Path, tracks: dict[str, list[Span]]) -> None:
    """In Chrome's trace format, with each track's nodes end to end."""
    events: list[dict[str, Any]] = []
    for thread, (title, spans) in enumerate(tracks.items(), 1):
        place = {"pid": 1, "tid": thread}
        events.append(place | {"ph": "M", "name": "thread_name", "args": {"name": title}})
        nanoseconds = 0
        for span in spans:
            length = round(span.seconds * 1e9)
            times = {"ph": "X", "ts": nanoseconds / 1e3, "dur": length / 1e3}
            details = {"node": span.node, "kernels": span.kernels}
            events.append(place | times | {"name": span.op, "args": details})
            nanoseconds += length
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        temporary = Path(folder, "trace")
        temporary.write_text(json.dumps({"traceEvents": events, "otherData": {"format": 1}}))
        os.replace(temporary, path)
