"""A run of Dynamo's nodes that becomes one network."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.fx import Node

from . import nodes
from .draft import Draft
from .examples import check_tensor, example_of, is_dense, same_shape, storage_of, tensors_in
from .report import Declined
from .tracer import Tracer
from .values import Conflict, Slot, Values


class Region:
    """Its network gives only tensors that own their memory.

    PyTorch makes any views and sizes that later nodes need, so these alias as they should.
    """

    def __init__(self, symbols: Mapping[sympy.Symbol, Node]):
        self.symbols = symbols
        self.draft = Draft(symbols)
        self.values = Values()
        self.device: torch.device | None = None
        self.nodes: dict[Node, None] = {}
        self.op_count = 0
        self.computed: dict[Node, Slot] = {}
        self.replayed: set[Node] = set()
        self.same_as: dict[Node, Node | None] = {}  # As the result of an op in place is.
        self.owners: dict[Slot, Node] = {}  # The first node that gave each.
        self._tracer = Tracer(self.draft, self.values)

    def add_replayed(self, node: Node) -> None:
        self.nodes[node] = None
        self.replayed.add(node)

    def add_unpacking(self, node: Node) -> None:
        self.nodes[node] = None
        if node.args[0] in self.replayed:
            self.replayed.add(node)
        elif example_of(node) is None:
            self.same_as[node] = None
        else:
            self.computed[node] = self.values[example_of(node)]
        for tensor in tensors_in(example_of(node)):
            self.owners.setdefault(self.values[tensor], node)

    def add(self, node: Node, args: Any, kwargs: Any, autocasts: Sequence[Any]) -> None:
        """If it raises, what the region does is unchanged."""
        expected = example_of(node)
        results = tensors_in(expected)
        sources = [each for each in node.all_input_nodes if tensors_in(example_of(each))]
        operands = [example_of(each) for each in sources]
        device = self._device_for([*results, *tensors_in(operands)])
        if not all(map(torch.is_tensor, operands)):
            raise Declined("it takes several results as one argument")
        for source, tensor in zip(sources, operands, strict=True):
            if tensor not in self.values:
                self.values.add_input(source.name, tensor)
                self.owners[self.values[tensor]] = source
                self.draft.shapes[source.name] = tensor.shape
                self.draft.dtypes[source.name] = tensor.dtype
        earlier_writes = len(self.values.writes)
        old = self.values.get(expected)
        try:
            with contextlib.ExitStack() as modes:
                for settings in autocasts:
                    modes.enter_context(torch.autocast(*settings))
                # Its cache would hand out tensors from Dynamo's trace.
                modes.callback(torch.set_autocast_cache_enabled, torch.is_autocast_cache_enabled())
                torch.set_autocast_cache_enabled(False)
                traced = tensors_in(self._tracer.trace(node, args, kwargs, expected))
            if old is not None and [self.values[each].read() for each in traced] == [old.read()]:
                self.same_as[node] = self.owners[old]
            else:
                self._take_results(node, traced, operands, len(self.values.writes) > earlier_writes)
        except Exception:
            self.values.undo_writes(earlier_writes)
            raise
        self.device = device
        self.nodes[node] = None
        self.op_count += 1

    def _device_for(self, tensors: Sequence[torch.Tensor]) -> torch.device:
        if not tensors:
            raise Declined("it is not an op on tensors")
        for tensor in tensors:
            check_tensor(tensor)
        device = tensors[0].fake_device
        if any(tensor.fake_device != device for tensor in tensors):
            raise Declined("its tensors are on different devices")
        if self.device not in (None, device):
            raise Conflict("it is on another device")
        return device

    def _take_results(
        self, node: Node, traced: list[torch.Tensor], operands: list[torch.Tensor], writes: bool
    ) -> None:
        expected = example_of(node)
        results = tensors_in(expected)
        is_single = isinstance(expected, torch.Tensor)
        parts = expected if isinstance(expected, tuple | list) else [expected]
        if not (results or writes) or not all(x is None or torch.is_tensor(x) for x in parts):
            raise Declined("it gives something other than tensors")
        if len(traced) != len(results) or not all(
            a is b or (a.dtype == b.dtype and same_shape(a.shape, b.shape))
            for a, b in zip(traced, results, strict=True)
        ):
            raise Declined("its result's type or shape depends on a mode")
        slots = [self.values[tensor] for tensor in traced]
        # Dynamo's examples say what aliases what.
        storages = {storage_of(tensor): self.values[tensor].root for tensor in operands}
        bases = [storages.get(storage_of(tensor)) for tensor in results]
        if results and not writes and bases == [slot.root for slot in slots]:
            self.replayed.add(node)
        elif any(bases) or len(set(map(storage_of, results))) < len(results):
            raise Declined("its results share memory in a way that the graph cannot follow")
        elif not all(map(is_dense, results)):
            raise Declined("its result has gaps in memory")
        else:
            slots = [Slot(each, slot.read()) for each, slot in zip(results, slots, strict=True)]
            if is_single:
                self.computed[node] = slots[0]
            elif expected is None:
                self.same_as[node] = None
        for tensor, slot in zip(results, slots, strict=True):
            self.values[tensor] = slot
            if is_single:
                self.owners.setdefault(slot, node)

    def arguments(self) -> list[Node]:
        """The earlier nodes that it reads."""
        read = [each for node in self.nodes for each in node.all_input_nodes]
        return [n for n in dict.fromkeys([*read, *self.symbols.values()]) if n not in self.nodes]

    def results(self) -> list[Node]:
        """Its nodes that later ones read."""
        return [node for node in self.nodes if any(user not in self.nodes for user in node.users)]

    def needed_by_pytorch(self) -> list[Node]:
        """The results, the settings that outlast the region, and all that these are made from."""
        needed = set(self.results())
        for node in reversed(self.nodes):
            if nodes.is_setting(node) and self._outlasts(node):
                needed.add(node)
            if node in needed and node in self.same_as:
                needed.add(self.same_as[node])
            elif node in needed and node in self.replayed:
                needed.update(node.all_input_nodes)
        return [node for node in self.nodes if node in needed]

    def _outlasts(self, setting: Node) -> bool:
        name = nodes.name_of(setting)
        if name == "_exit_autocast":
            return setting.args[0] not in self.nodes
        return not setting.users if name == "_enter_autocast" else name != "_log_api_usage_once"
