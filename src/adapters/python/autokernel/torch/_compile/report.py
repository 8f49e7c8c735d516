"""Tells what the back end ran, and what it left to PyTorch."""

import collections
import contextlib
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple


class Declined(Exception):
    """The graph cannot do a node as PyTorch would. The message says why."""


class Left(NamedTuple):
    """Work that PyTorch did. `source` is a file and a line, or empty."""

    op: str
    reason: str
    source: str = ""


@dataclasses.dataclass
class Explanation:
    """Of the compiled code that ran in an `explain` block. Code that ran twice counts once."""

    kernels: set[str] = dataclasses.field(default_factory=set)
    _taken: dict[object, int] = dataclasses.field(default_factory=dict)
    _left: dict[object, list[Left]] = dataclasses.field(default_factory=dict)

    @property
    def networks(self) -> int:
        return len(self._taken)

    @property
    def taken(self) -> int:
        """How many of PyTorch's ops the networks stand for."""
        return sum(self._taken.values())

    @property
    def left(self) -> list[Left]:
        return [each for group in self._left.values() for each in group]

    def __str__(self) -> str:
        networks = f"{self.networks} network{'' if self.networks == 1 else 's'}"
        lines = [f"AutoKernel ran {self.taken} ops as {networks}, and left {len(self.left)}."]
        for (op, reason, source), count in collections.Counter(self.left).items():
            lines.append(f"  {count} x {op}: {reason}" + (f" ({source})" if source else ""))
        return "\n".join(lines)


listeners: list[Explanation] = []


@contextlib.contextmanager
def explain() -> Iterator[Explanation]:
    """Notes what compiled code does in the block, on any thread. Runs wait for each kernel."""
    explanation = Explanation()
    listeners.append(explanation)
    try:
        yield explanation
    finally:
        listeners[:] = [each for each in listeners if each is not explanation]


def note_taken(network: object, ops: int, kernels: set[str]) -> None:
    for listener in listeners:
        listener._taken[network] = ops
        listener.kernels |= kernels


def note_left(code: object, left: list[Left]) -> None:
    for listener in listeners:
        listener._left[code] = left
