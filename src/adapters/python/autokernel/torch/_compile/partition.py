"""Cuts Dynamo's graph, in its order, into regions and the nodes that are left between them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from . import nodes
from .examples import example_of, tensors_in
from .region import Region
from .report import Declined, Left
from .values import Conflict

# The names that Dynamo gives globals and modules' attributes.
_LASTING = re.compile(r"^g_|self_|_modules_", re.IGNORECASE)


class Partition:
    def __init__(self, graph: torch.fx.Graph, inputs: Sequence[Any]):
        self.left: list[Left] = []
        self._graph = graph
        placeholders = graph.find_nodes(op="placeholder")
        self._symbols = {
            size.node.expr: node
            for node in placeholders
            if isinstance(size := example_of(node), torch.SymInt) and size.node.expr.is_Symbol
        }
        self._subclassed = {
            node
            for node, given in zip(placeholders, inputs, strict=True)
            if torch.is_tensor(given) and type(given) not in (torch.Tensor, torch.nn.Parameter)
        }
        # Such floats, as a norm's epsilon or pi, hardly ever change.
        self._fixed_floats = {
            symbol
            for node in graph.nodes
            if nodes.is_float_argument(node) and _LASTING.search(node.args[0].name)
            for symbol in example_of(node).node.expr.free_symbols
        }
        self._autocasts: dict[Node, Any] = {}

    def __iter__(self) -> Iterator[Region | Node]:
        region = Region(self._symbols)
        for node in self._graph.nodes:
            is_outside = nodes.is_unpacking(node) and node.args[0] not in region.nodes
            if node.op in ("placeholder", "get_attr") or is_outside:
                yield node
                continue
            if node.op == "output":
                yield from (region, node)
                return
            refusal = self._add(node, region)
            if isinstance(refusal, Conflict):
                yield region
                region = Region(self._symbols)
                refusal = self._add(node, region)
            if refusal is not None:
                if nodes.reads_tensors(node) or tensors_in(example_of(node)):
                    self.left.append(nodes.left(node, str(refusal)))
                yield from (region, node)
                region = Region(self._symbols)

    def _add(self, node: Node, region: Region) -> Declined | None:
        if nodes.is_setting(node):
            if nodes.name_of(node) == "_enter_autocast":
                self._autocasts[node] = node.args
            elif nodes.name_of(node) == "_exit_autocast":
                self._autocasts.pop(node.args[0], None)
            region.add_replayed(node)
        elif nodes.is_number(node):
            region.add_replayed(node)
        elif nodes.is_unpacking(node):
            region.add_unpacking(node)
        else:
            try:
                self._check(node)
                args, kwargs = map_arg((node.args, node.kwargs), self._argument)
                region.add(node, args, kwargs, list(self._autocasts.values()))
            except Declined as refusal:
                return refusal
            except Exception as error:  # noqa: BLE001
                # Any of PyTorch's code may have run, and PyTorch can still do the node.
                first_line = str(error).partition("\n")[0]
                return Declined(f"tracing it raised {type(error).__name__}: {first_line}")
        return None

    def _check(self, node: Node) -> None:
        if nodes.is_collective(node):
            raise Declined("it communicates between ranks")
        if node.op == "call_module" or isinstance(node.target, torch._ops.HigherOrderOperator):
            raise Declined("it runs code of its own, such as a branch or a Triton kernel")
        if nodes.name_of(node) in ("requires_grad_", "detach_", "share_memory_"):
            raise Declined("it changes what PyTorch knows of a tensor")
        results = example_of(node)
        if isinstance(results, tuple | list) and not all(map(nodes.is_unpacking, node.users)):
            raise Declined("its results are passed on as one")
        if not self._subclassed.isdisjoint(node.all_input_nodes):
            raise Declined("a tensor is of a subclass")

    def _argument(self, node: Node) -> Any:
        example = example_of(node)
        if example is None:
            raise Declined(f"nothing is known of its argument {node.name}")
        if isinstance(example, torch.SymFloat):
            is_fixed = example.node.expr.free_symbols <= self._fixed_floats
            return float(example) if is_fixed else example  # Dynamo then guards its value.
        return example
