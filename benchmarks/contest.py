"""Times contenders in turns, and writes the results as the C++ programs do."""

import argparse
import json
import math
import operator
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Returns finished.
Run = Callable[[], Any]


def _seconds_per_run(run: Run, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        run()
    return (time.perf_counter() - start) / count


def _wait_for_idle_threads() -> None:
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.012)
        if time.process_time() - before < 0.001:
            return


def parser_for(description: str | None, rounds: int, turn: float) -> argparse.ArgumentParser:
    """With the options that choose the contests, time them and store their results."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--filter", default="", help="a regular expression for the lines to run")
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--turn", type=float, default=turn, help="seconds")
    parser.add_argument("--json", type=Path, help="a file for the results")
    return parser


class Results:
    def __init__(self, rounds: int, turn_seconds: float):
        self._rounds = rounds
        self._turn_seconds = turn_seconds
        self._notes: dict[str, str] = {}
        self._results: list[dict[str, Any]] = []

    def note(self, key: str, value: str) -> None:
        if key not in self._notes:
            print(f"{key}: {value}")
        self._notes[key] = value

    def hold(self, group: str, name: str, runs: dict[str, Run]) -> None:
        """Ours comes first, and then its peers."""
        counts = {
            who: math.ceil(self._turn_seconds / _seconds_per_run(run, 3))
            for who, run in runs.items()
        }
        times: dict[str, list[float]] = {who: [] for who in runs}
        for _ in range(self._rounds):
            for who, run in runs.items():
                _wait_for_idle_threads()
                _seconds_per_run(run, counts[who] // 4 + 1)  # Caches, clocks and sleeping threads.
                times[who].append(_seconds_per_run(run, counts[who]))
        ours, *peers = times.values()
        ratio = min(statistics.median(map(operator.truediv, theirs, ours)) for theirs in peers)
        self.record(
            group,
            name,
            ratio,
            {who: 1e3 * statistics.median(each) for who, each in times.items()},
            "ms",
        )

    def record(
        self, group: str, name: str, ratio: float, costs: dict[str, float], unit: str
    ) -> None:
        figures = "  ".join(f"{who} {cost:.4g}" for who, cost in costs.items())
        print(f"{group} {name:<18} {ratio:5.2f}  {figures} {unit}", flush=True)
        self._results.append(
            {"group": group, "name": name, "unit": unit, "rates": costs, "ratio": ratio}
        )

    def finish(self, path: Path | None) -> None:
        groups = {}
        print("\nOur speed over the fastest peer's".ljust(53), "  mean  least   most")
        for name in dict.fromkeys(result["group"] for result in self._results):
            ratios = [result["ratio"] for result in self._results if result["group"] == name]
            summary = {
                "mean": statistics.geometric_mean(ratios),
                "least": min(ratios),
                "most": max(ratios),
            }
            print(f"{name:<52}", *(f"{value:6.2f}" for value in summary.values()))
            groups[name] = summary | {"count": len(ratios)}
        if path is not None:
            document = {
                "format": 1,
                "notes": self._notes,
                "groups": groups,
                "results": self._results,
            }
            temporary = path.with_name(f"{path.name}.tmp")
            temporary.write_text(json.dumps(document, indent=1) + "\n")
            temporary.replace(path)
