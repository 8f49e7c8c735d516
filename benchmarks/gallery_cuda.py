"""The gallery on CUDA, beside torch.compile, Halide's autoschedulers and our own schedules."""

import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any

import torch
from contest import Results, Run, parser_for
from gallery_torch import FORMULAS

import autokernel as ak
import autokernel.torch

TYPES = {"f32": torch.float32, "u8": torch.uint8, "i8": torch.int8}
BUILTINS = {"row_softmax": "softmax", "row_layer_norm": "layer_norm", "sharpen_pixels": "sharpen"}
# A graph holds so many calls, so that its own launch does not count.
CALLS = 20


def random_input(kind: str, shape: str) -> Any:
    extents = [int(extent) for extent in shape.split("x")]
    if kind == "f32":
        return torch.rand(extents, device="cuda") * 2 - 1
    return torch.randint(0, 256, extents, device="cuda").to(TYPES[kind])


def loaded(library: Path, name: str, namespace: str) -> Any:
    return autokernel.torch.register(ak.load_ops(library)[name], namespace)


def replayed(function: Callable[..., Any], inputs: list[Any]) -> Run:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            function(*inputs)
    return lambda: (graph.replay(), torch.cuda.synchronize())


def compete(
    results: Results, group: str, name: str, all_: dict[str, Any], inputs: list[Any]
) -> None:
    ours = all_["ours"](*inputs)
    largest = float(ours.double().abs().max())
    allowed = 1e-3 * largest if ours.is_floating_point() else int(ours.element_size() == 1)
    for who, function in all_.items():
        error = float((function(*inputs).double() - ours.double()).abs().max())
        if not error <= allowed:
            sys.exit(f"{name}: {who} differs by {error:.2g}")
    results.hold(group, name, {who: replayed(function, inputs) for who, function in all_.items()})


def autoscheduled(peers: Path, op: str, inputs: list[Any]) -> dict[str, Any]:
    """Those that found a schedule which takes these inputs, less any that is far behind."""
    found, seconds = {}, {}
    for library in sorted(peers.glob(f"*/lib{op}.so")):
        try:
            ak.load_ops(library)[op](*inputs)
        except (RuntimeError, ValueError):
            continue
        report = ak.last_report()
        if report is not None and ".fast." in report.kernel:
            name = library.parent.name
            found[name] = loaded(library, op, name)
            seconds[name] = timeit(partial(ak.load_ops(library)[op], *inputs), number=1)
    return {
        name: each for name, each in found.items() if seconds[name] < 10 * min(seconds.values())
    }


def main() -> None:
    parser = parser_for(__doc__, rounds=7, turn=0.02)
    parser.add_argument("library", type=Path, help="libgallery.so")
    parser.add_argument("peers", type=Path, help="a folder of libraries for each autoscheduler")
    arguments, _ = parser.parse_known_args()
    results = Results(arguments.rounds, arguments.turn)
    results.note("device", torch.cuda.get_device_name())
    results.note("PyTorch", torch.__version__)
    for op, case in json.loads((Path(__file__).parent / "gallery/cases.json").read_bytes()).items():
        ours = loaded(arguments.library, op, "gallery")
        for shapes in case["shapes"]:
            name = f"{op} {shapes.split()[0]}"
            inputs = list(map(random_input, case["types"], shapes.split()))
            for peer in ("torch.compile", "autoschedulers", "built-in"):
                group = f"gallery cuda vs {peer}"
                if not re.search(arguments.filter, f"{group} {name}"):
                    continue
                peers: dict[str, Any] = {}
                if peer == "torch.compile":
                    peers[peer] = torch.compile(FORMULAS[op], dynamic=False, fullgraph=True)
                elif peer == "autoschedulers" and shapes == case["shapes"][0]:
                    peers = autoscheduled(arguments.peers, op, inputs)
                elif peer == "built-in" and op in BUILTINS:
                    peers[BUILTINS[op]] = getattr(torch.ops.autokernel, BUILTINS[op])
                if peers:
                    compete(results, group, name, {"ours": ours} | peers, inputs)
    results.finish(arguments.json)


if __name__ == "__main__":
    main()
