"""Runs whole models on the provider, beside ONNX Runtime, OpenVINO and, on CUDA, PyTorch."""

import argparse
import importlib.metadata
import json
import math
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import decoding
import numpy as np
import onnxruntime as ort
from contest import Results, Run
from model_zoo import Case, chat_cases, cpu_cases, cuda_cases, narrow_cases, real_cases

import autokernel as ak
import autokernel.onnxruntime as provider

LEVEL = os.environ.get("AUTOKERNEL_CPU_LEVEL", "")


def open_session(who: str, case: Case, threads: int, **keywords: Any) -> Any:
    if who == "ours":
        keywords["allow_bf16"] = case.form == "bf16"
        return provider.session(case.path, threads=threads, fallback=not case.whole, **keywords)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    return ort.InferenceSession(case.path, options, providers=["CPUExecutionProvider"])


def check(case: Case, result: Any, expected: Any, tolerance: float = 1e-4) -> None:
    error = np.abs(result - expected).max() / np.abs(expected).max()
    if not error <= tolerance:
        sys.exit(f"{case.name}: the error is {error:.2g}; expected at most {tolerance}")


def runner(who: str, case: Case, threads: int) -> Run:
    if who == "OpenVINO":
        import openvino_peer

        return openvino_peer.runner(case, threads)
    if who == "our f32" and case.source:
        return runner("ours", case.source, threads)
    session = open_session(who, case, threads)
    return lambda: [session.run(None, each)[0] for each in case.feed_sets or [case.feeds]][-1]


def compete_on_cpu(results: Results, group: str, case: Case, threads: int) -> None:
    runs = {who: runner(who, case, threads) for who in ("ours", "ONNX Runtime")}
    expected = runs["ONNX Runtime"]()
    check(case, runs["ours"](), expected, 2e-3 if case.kind == "real models" else 1e-4)
    try:
        peer = runner("OpenVINO", case, threads)
        check(case, peer(), expected, 2e-3)
        runs["OpenVINO"] = peer
        results.note("OpenVINO", importlib.metadata.version("openvino"))
    except (Exception, SystemExit) as error:  # noqa: BLE001  Its errors have no base of their own.
        results.note(f"OpenVINO cannot run {case.name}", str(error).strip().splitlines()[-1])
    results.hold(group, case.name, runs)


def peers_of(case: Case) -> list[str]:
    if case.form == "f16":
        return ["our f32"]
    # ONNX Runtime has no bf16, and cannot be held to a level.
    is_left_out = case.form == "bf16" or LEVEL == "avx2"
    return ["OpenVINO"] if is_left_out else ["ONNX Runtime", "OpenVINO"]


def compete_narrow(results: Results, group: str, case: Case, threads: int) -> None:
    """Rounding moves results a long way, so ours is held to the peers' distance from f32's."""
    assert case.source is not None
    runs = {who: runner(who, case, threads) for who in ("ours", *peers_of(case))}
    exact = runner("ONNX Runtime", case.source, threads)()
    ours, *theirs = (
        float(np.linalg.norm(run() - exact) / np.linalg.norm(exact)) for run in runs.values()
    )
    if not ours <= 1.25 * max(*theirs, 5e-3):
        sys.exit(f"{case.name}: our error is {ours:.2g}, and the peers' at most {max(theirs):.2g}")
    if "OpenVINO" in runs:
        results.note("OpenVINO", importlib.metadata.version("openvino"))
    results.hold(group, case.name, runs)


def compete_in_chat(results: Results, group: str, case: Case, threads: int, work: str) -> None:
    runs = {
        who: decoding.runner(open_session(who, case, threads), case.path, work)
        for who in ("ours", "ONNX Runtime")
    }
    ours, theirs = (run() for run in runs.values())
    error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    # With int8 activations, each side rounds its own way.
    if not error <= (1e-3 if case.form == "f32" else 0.15):
        sys.exit(f"{case.name}: the logits differ by {error:.2g}")
    results.hold(group, case.name, runs)


def start_alone(who: str, path: Path, feeds: dict[str, Any]) -> None:
    """Prints the seconds to a session and to its first result, that run's over a later one's, and the bytes."""

    def kilobytes(field: str) -> int:
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])

    before, times = kilobytes("VmRSS"), [time.perf_counter()]
    session = open_session(who, Case("", path.resolve, kind="your models"), 1)
    loaded = time.perf_counter()
    run = partial(session.run, None, feeds) if feeds else decoding.from_empty(session, path)
    times[0] += time.perf_counter() - loaded
    for _ in range(7):
        times.append(time.perf_counter())
        run()
    created, first, *later = np.diff(times)
    print(created, created + first, first / np.median(later), 1024 * (kilobytes("VmHWM") - before))


def compare_starts(results: Results, case: Case) -> None:
    def measured(who: str) -> Any:
        command = [sys.executable, "-B", __file__, "--alone", who, str(case.path)]
        runs = [subprocess.check_output(command, input=pickle.dumps(case.feeds)) for _ in range(3)]
        return np.median(np.loadtxt([each.decode() for each in runs]), 0)

    ours, theirs = measured("ours"), measured("ONNX Runtime")
    group = "chat start" if case.kind == "chat" else "start"
    titles = [
        ("time to a session", "ms", 1e3),
        ("time to a first result", "ms", 1e3),
        ("first run over a later one", "times", 1),
        ("peak memory", "MB", 1e-6),
    ]
    for (title, unit, scale), mine, other in zip(titles, ours, theirs, strict=True):
        costs = {"ours": mine * scale, "ONNX Runtime": other * scale}
        results.record(f"{group}: {title}", case.name, other / mine, costs, unit)


def cuda_options(precision: str) -> dict[str, Any]:
    return {"backend": "cuda", "allow_tf32": precision == "tf32", "allow_f16": precision == "f16"}


def compete_on_cuda(results: Results, case: Case, precision: str, group: str) -> None:
    import torch
    from torch_peer import graph_replay, module_for

    feeds = {name: torch.from_numpy(array).cuda() for name, array in case.feeds.items()}
    expected = module_for(case, feeds, "f32")()
    eager = module_for(case, feeds, precision)
    tolerance = 1e-4 if precision == "f32" else 2e-2
    check(case, eager().float().cpu().numpy(), expected.cpu().numpy(), tolerance)
    result = torch.empty_like(expected)
    session = open_session("ours", case, 1, **cuda_options(precision))
    binding = session.io_binding()
    for name, tensor in feeds.items():
        binding.bind_input(name, "cuda", 0, case.feeds[name].dtype, tensor.shape, tensor.data_ptr())
    binding.bind_output(
        session.get_outputs()[0].name, "cuda", 0, np.float32, result.shape, result.data_ptr()
    )

    def waited_for(enqueue: Callable[[], object]) -> Run:
        return lambda: (enqueue(), torch.cuda.synchronize())

    def ours() -> None:
        session.run_with_iobinding(binding)

    for _ in range(3):
        result.zero_()
        ours()
        check(case, result.cpu().numpy(), expected.cpu().numpy(), tolerance)
    results.hold(
        f"{group} vs PyTorch eager", case.name, {"ours": ours, "PyTorch": waited_for(eager)}
    )
    replay = waited_for(graph_replay(eager))
    results.hold(f"{group} vs PyTorch's graph", case.name, {"ours": ours, "PyTorch": replay})


def print_layers(case: Case, threads: int, **keywords: Any) -> None:
    events: list[provider.Event] = []
    session = open_session("ours", case, threads, profile=True, on_event=events.append, **keywords)
    runs = []
    for _ in range(7):
        events.clear()
        session.run(None, case.feeds)
        runs.append([event.seconds * 1e3 for event in events])
    kernels: Counter[str] = Counter()
    for event, milliseconds in zip(events, np.min(runs, 0), strict=True):
        if milliseconds > 0:
            print(f"  {milliseconds:8.3f} ms  {event.node}  {event.detail}")
            kernels[event.detail] += milliseconds
    print("  In all:", ", ".join(f"{name} {time:.2f}" for name, time in kernels.most_common()))


def print_peers_layers(case: Case, threads: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = ort.InferenceSession(case.path, options, providers=["CPUExecutionProvider"])
        for _ in range(7):
            session.run(None, case.feeds)
        events = json.loads(Path(session.end_profiling()).read_bytes())
    least: dict[str, float] = {}
    for event in events:
        if event["name"].endswith("_kernel_time"):
            node = event["name"].removesuffix("_kernel_time")
            least[node] = min(least.get(node, math.inf), event["dur"] / 1e3)
    for node, milliseconds in least.items():
        print(f"  {milliseconds:8.3f} ms  {node}  ONNX Runtime")


def contests(
    arguments: argparse.Namespace, results: Results
) -> Iterator[tuple[str, Case, Callable[[], None]]]:
    chats = list(chat_cases(arguments.models, arguments.chat))
    for threads in arguments.threads:
        for case in [*cpu_cases(arguments.models, arguments.model), *real_cases(arguments.models)]:
            group = f"cpu x{threads} {case.kind} vs ONNX Runtime and OpenVINO"
            yield group, case, partial(compete_on_cpu, results, group, case, threads)
            if arguments.layers:
                yield group, case, partial(print_layers, case, threads)
                yield group, case, partial(print_peers_layers, case, threads)
        for case in narrow_cases(arguments.models, arguments.model):
            # Held to AVX2, OpenVINO has no kernels for the others, or far slower ones than a peer's.
            if LEVEL == "avx2" and case.form not in ("qdq", "q4"):
                continue
            kind = f"{case.kind}, {LEVEL}" if LEVEL else case.kind
            group = f"cpu x{threads} {kind} vs {' and '.join(peers_of(case))}"
            yield group, case, partial(compete_narrow, results, group, case, threads)
            if arguments.layers:
                yield group, case, partial(print_layers, case, threads)
        for case, work in product(chats, decoding.WORK):
            if case.export is None or decoding.can_do(case.export, work):
                kind = f"chat, {work}, {LEVEL}" if LEVEL else f"chat, {work}"
                group = f"cpu x{threads} {kind} vs ONNX Runtime"
                yield group, case, partial(compete_in_chat, results, group, case, threads, work)
    for case in [*cpu_cases(arguments.models, arguments.model), *chats]:
        yield "start", case, partial(compare_starts, results, case)
    for case in narrow_cases(arguments.models):
        if case.kind in ("quantised models", "f16 models"):
            yield "start", case, partial(compare_starts, results, case)
    gpus = [each for each in ak.devices() if each.backend == "cuda" and each.available]
    for case, batch, precision in cuda_cases(arguments.models) if gpus else ():
        results.note("cuda", gpus[0].name)
        group = f"cuda models, batch {batch}, {precision}"
        yield group, case, partial(compete_on_cuda, results, case, precision, group)
        if arguments.layers:
            yield group, case, partial(print_layers, case, 1, **cuda_options(precision))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the lines to run")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--model", type=Path, action="append", default=[], help="another .onnx file, for the CPU"
    )
    parser.add_argument(
        "--models",
        type=Path,
        default=Path(__file__).parents[1] / "build/models",
        help="where the usual ones are kept",
    )
    parser.add_argument(
        "--chat",
        type=Path,
        action="append",
        default=[],
        help="a language model's or Whisper's export",
    )
    parser.add_argument("--layers", action="store_true", help="also time each node")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--turn", type=float, default=0.15, help="seconds")
    parser.add_argument("--json", type=Path, help="a file for the results")
    parser.add_argument("--alone", nargs=2, help=argparse.SUPPRESS)
    # The other programs' options are none of ours.
    arguments, _ = parser.parse_known_args()
    if arguments.alone:
        return start_alone(
            arguments.alone[0], Path(arguments.alone[1]), pickle.load(sys.stdin.buffer)
        )

    ort.set_default_logger_severity(3)  # Some models earn a warning in every run.
    results = Results(arguments.rounds, arguments.turn)
    results.note("device", ak.devices()[0].name)
    results.note("ONNX Runtime", ort.__version__)
    for group, case, run in contests(arguments, results):
        if re.search(arguments.filter, f"{group} {case.name}"):
            run()
    results.finish(arguments.json)


if __name__ == "__main__":
    main()
