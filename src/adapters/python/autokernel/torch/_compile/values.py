"""Which of the draft's values each tensor holds, as ops view tensors and write to them."""

import dataclasses
from collections.abc import Callable

import torch

from .examples import storage_of
from .report import Declined


class Conflict(Declined):
    """The node does not go with those before it, but may start a region of its own."""


@dataclasses.dataclass(eq=False)
class Slot:
    """A tensor. A view has a `parent`, and is made again if that has been written to."""

    example: torch.Tensor
    value: str
    is_input: bool = False
    parent: "Slot | None" = None
    parents_value: str = ""  # What it was made from.
    remake: Callable[[], str] | None = None
    write_back: Callable[[str], str] | None = None  # From its new value, gives the parent's.

    @property
    def root(self) -> "Slot":
        return self if self.parent is None else self.parent.root

    def read(self) -> str:
        if self.parent is not None and self.remake is not None:
            present = self.parent.read()
            if present != self.parents_value:
                self.value, self.parents_value = self.remake(), present
        return self.value


class Values:
    def __init__(self) -> None:
        self.inputs: dict[str, Slot] = {}  # By the values that they start with.
        self.writes: list[tuple[Slot, str]] = []  # Each with the value that it replaced.
        self._slots: dict[int, tuple[Slot, torch.Tensor]] = {}  # The tensor's id must stay its own.
        self._inputs_by_storage: dict[int, list[Slot]] = {}

    def __contains__(self, tensor: torch.Tensor) -> bool:
        return id(tensor) in self._slots

    def __getitem__(self, tensor: torch.Tensor) -> Slot:
        if tensor not in self:
            raise Declined("it reads a tensor that is not among its arguments")
        return self._slots[id(tensor)][0]

    def get(self, tensor: torch.Tensor) -> Slot | None:
        return self._slots[id(tensor)][0] if id(tensor) in self._slots else None

    def __setitem__(self, tensor: torch.Tensor, slot: Slot) -> None:
        self._slots[id(tensor)] = slot, tensor

    def add_input(self, name: str, tensor: torch.Tensor) -> None:
        sharers = self._inputs_by_storage.setdefault(storage_of(tensor), [])
        if any(slot in sharers for slot, _ in self.writes):
            raise Conflict("it reads a view of an input that has been written to")
        self[tensor] = self.inputs[name] = Slot(tensor, name, is_input=True)
        sharers.append(self[tensor])

    def write(self, slot: Slot, value: str) -> None:
        if slot.parent is not None:
            if slot.write_back is None:
                raise Declined("it writes through a view that the graph cannot undo")
            return self.write(slot.parent, slot.write_back(value))
        if slot.is_input and len(self._inputs_by_storage[storage_of(slot.example)]) > 1:
            raise Conflict("it writes to an input that shares memory with another")
        self.writes.append((slot, slot.value))
        slot.value = value

    def undo_writes(self, kept: int) -> None:
        while len(self.writes) > kept:
            slot, value = self.writes.pop()
            slot.value = value
