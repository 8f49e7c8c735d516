"""A region's finished draft, with what goes in and what comes out. It holds nothing of Dynamo's."""

import collections
import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from . import draft
from .attention_pieces import fuse_attention, has_tensor_cores
from .examples import axis_order, fixed, has_fixed_layout
from .fusions import fuse
from .region import Region
from .values import Slot

# Their results may be the memory of their first inputs.
_VIEWS = ("reshape", "squeeze", "unsqueeze", "transpose", "broadcast", "slice", "unfold")
_MAY_ALIAS = (*_VIEWS, "cast", "gather")
# The graph packs or merges their constants.
_FOLDING = ("conv", "batch_norm", "lstm", "gru", "rnn")


_LARGE_FILTERS = 1 << 18


class Input(NamedTuple):
    name: str
    position: int  # Among the region's arguments.
    dtype: torch.dtype
    shape: list[int]  # With -1 where calls differ.
    is_weight: bool
    has_one_layout: bool  # Dynamo's guards see to that.
    is_channels_last: bool


class Output(NamedTuple):
    value: str
    dtype: torch.dtype
    order: list[int]  # Its axes in memory, which are those of `value`.
    strides: list[int] | None  # If they never change.


@dataclasses.dataclass
class Blueprint:
    device: torch.device
    nodes: dict[str, draft.Node]
    literals: dict[str, draft.Literal]
    inputs: list[Input]
    sizes: dict[str, int]  # Each symbol's position among the arguments.
    outputs: list[Output]
    states: dict[str, str]  # The values that `write` nodes put in inputs.
    rewritten: dict[str, str]  # The same, for values that are further outputs.

    @functools.cached_property
    def _readers(self) -> dict[str, list[str]]:
        readers = collections.defaultdict(list)
        for name, node in self.nodes.items():
            for value in node.inputs:
                readers[value].append(name)
        return readers

    def transposes_of(self, matrix: str) -> list[str]:
        return [
            name
            for name in self._readers[matrix]
            if self.nodes[name].op == "transpose"
            if self.literals[self.nodes[name].inputs[1]].data == [1, 0]
        ]

    @functools.cached_property
    def _constants(self) -> set[str]:
        """What follows from weights and literals alone."""
        names = {each.name for each in self.inputs if each.is_weight} | self.literals.keys()
        for name, node in self.nodes.items():
            if all(value in names for value in node.inputs if value):
                names.add(name)
        return names

    @functools.cached_property
    def checks_indices(self) -> bool:
        return any(
            ("gather" in node.op or "scatter" in node.op)
            and node.inputs[2 if node.op == "scatter_rows" else 1] not in self.literals
            for node in self.nodes.values()
        )

    def gains_from_copy(self, weight: Input, packs_matrices: bool) -> bool:
        """The graph folds and packs only copies, and each call must check what was copied."""
        if self.is_matrix(weight):
            return packs_matrices
        return (
            self.device.type != "cuda"
            or math.prod(weight.shape) == 1
            or (self._is_folded(weight.name) and not self._suits_tensor_cores(weight))
        )

    def _suits_tensor_cores(self, weight: Input) -> bool:
        """Filters that lie as they would be packed, and are long to check beside their scales."""
        readers = [self.nodes[name] for name in self._readers[weight.name]]
        return (
            weight.is_channels_last
            and weight.dtype.itemsize == 2
            and weight.shape[1] % 16 == 0
            and math.prod(weight.shape) >= _LARGE_FILTERS
            and all(each.op == "conv" and each.inputs[1] == weight.name for each in readers)
        )

    def _is_folded(self, value: str) -> bool:
        return any(
            self.nodes[name].op not in (*_VIEWS, "cast") or self._is_folded(name)
            if name in self._constants
            else self.nodes[name].op in _FOLDING
            for name in self._readers[value]
        )

    def is_matrix(self, weight: Input) -> bool:
        """Of linear layers and embeddings, which read it well where it lies."""
        readers = [self.nodes[name] for name in self._readers[weight.name]]
        if all(each.op == "block_matmul" and weight.name in each.inputs[1:4] for each in readers):
            return bool(self.device.type == "cuda")  # A CPU would pack blocks at each call.
        transposes = self.transposes_of(weight.name)
        return len(weight.shape) == 2 and all(
            name in transposes or self.nodes[name].op in ("matmul", "gather")
            for value in (weight.name, *transposes)
            for name in self._readers[value]
        )


def _is_weight(node: Node, given: Any) -> bool:
    # A tensor that was made in inference mode does not count its changes.
    is_held = isinstance(given, torch.nn.Parameter) or "_buffers_" in node.name
    return torch.is_tensor(given) and is_held and not given.is_inference()


def _output(region: Region, slot: Slot) -> Output:
    order, value = axis_order(slot.example), slot.read()
    if order != sorted(order):
        value = region.draft.node("transpose", value, order)
    strides = [*map(int, slot.example.stride())] if has_fixed_layout(slot.example) else None
    return Output(value, slot.example.dtype, order, strides)


def _source_of(nodes: Mapping[str, draft.Node], value: str) -> str:
    while value in nodes and nodes[value].op in _MAY_ALIAS:
        value = nodes[value].inputs[0]
    return value


def blueprint_of(
    region: Region, arguments: Sequence[Node], results: Sequence[Node], given: Mapping[Node, Any]
) -> Blueprint:
    outputs = [_output(region, region.computed[node]) for node in results]
    changed = {name: s.value for name, s in region.values.inputs.items() if s.value != name}
    ends = [*(output.value for output in outputs), *changed.values()]
    fuse(region.draft)
    if region.device is not None and has_tensor_cores(region.device):
        fuse_attention(region.draft)
    needed = region.draft.needed_for(ends) | changed.keys()
    nodes = {name: node for name, node in region.draft.nodes.items() if name in needed}
    # The graph refuses to write over what an output is a view of. And it updates a cache in place
    # only if that is both an input and an output.
    viewed = {_source_of(nodes, value) for value in ends}
    rewritten = {
        name: value
        for name, value in changed.items()
        if name in viewed or (value in nodes and nodes[value].op == "scatter_rows")
    }
    positions = {node: index for index, node in enumerate(arguments)}
    inputs = []
    for name, slot in region.values.inputs.items():
        if name in needed:
            node = region.owners[slot]
            shape = [-1 if (n := fixed(size)) is None else n for size in slot.example.shape]
            has_one_layout = node in given and has_fixed_layout(slot.example)
            is_weight = has_one_layout and name not in changed and _is_weight(node, given[node])
            is_channels_last = is_weight and given[node].is_contiguous(
                memory_format=torch.channels_last
            )
            facts = is_weight, has_one_layout, is_channels_last
            inputs.append(Input(name, positions[node], slot.example.dtype, shape, *facts))
    return Blueprint(
        region.device,
        nodes,
        {name: each for name, each in region.draft.literals.items() if name in needed},
        inputs,
        {str(s): positions[node] for s, node in region.symbols.items() if str(s) in needed},
        outputs,
        {name: value for name, value in changed.items() if name not in rewritten},
        rewritten,
    )
