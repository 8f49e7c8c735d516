"""Runs a region: as a network for the weights that the call brings, or else in PyTorch."""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from ... import _native
from .._tensors import context_of
from . import report
from .blueprint import Blueprint, blueprint_of
from .build import Build
from .network import Network
from .options import Options
from .region import Region
from .report import Declined, Left
from .weights import Snapshot

# Weights that keep changing within so few runs are not worth packing, and become inputs.
_FEW_RUNS, _MOST_SHORT_LIVES = 4, 3


def _function_of(
    arguments: Sequence[Node],
    nodes: Sequence[Node],
    results: Sequence[Node],
    same_as: Mapping[Node, Node | None],
) -> Any:
    graph = Graph()
    copies = {node: graph.placeholder(f"input_{index}") for index, node in enumerate(arguments)}
    for node in nodes:
        if node not in same_as:
            copies[node] = graph.node_copy(node, copies.__getitem__)
        else:
            copies[node] = copies.get(same_as[node])
    graph.output([copies[node] for node in results])
    return GraphModule({}, graph).forward


class Runner:
    @classmethod
    def of(cls, region: Region, given: Mapping[Node, Any], options: Options) -> "Runner | None":
        """None if the region has no work for a network, as when it has only views."""
        needed = region.needed_by_pytorch()
        computed = [node for node in needed if node in region.computed]
        made = [node for node in needed if node not in region.computed]
        writes = any(slot.value != name for name, slot in region.values.inputs.items())
        return cls(region, computed, made, given, options) if computed or writes else None

    def __init__(
        self,
        region: Region,
        computed: list[Node],
        made: list[Node],
        given: Mapping[Node, Any],
        options: Options,
    ):
        self.arguments, self.results = region.arguments(), region.results()
        self._blueprint: Blueprint = blueprint_of(region, self.arguments, computed, given)
        self._options = options
        self._nodes, self._op_count = list(region.nodes), region.op_count
        self._on_cuda = self._blueprint.device.type == "cuda"
        writes = self._blueprint.states or self._blueprint.rewritten
        self._may_run_early = self._on_cuda and not writes
        weights = [each for each in self._blueprint.inputs if each.is_weight]
        self._read_in_place = {
            each.name
            for each in weights
            if not self._blueprint.gains_from_copy(each, options.pack_matrices)
        }
        # On the host, the graph would pack any constant.
        self._weights = {
            each.name: each.position
            for each in weights
            if options.constant_weights and (self._on_cuda or each.name not in self._read_in_place)
        }
        # Modules of one class share compiled code, so there is a build for each.
        self._builds: dict[object, Build] = {}
        self._finish: Callable[..., Any] | None = None
        if made or computed != self.results:
            self._finish = _function_of(
                [*self.arguments, *computed], made, self.results, region.same_as
            )

    def run(self, arguments: Sequence[Any]) -> Any:
        kernels: set[str] | None = set() if report.listeners else None
        try:
            network, outputs = self._run_on_present_weights(arguments, kernels)
        except Declined as refusal:
            what = f"a network of {self._op_count} ops"
            if self._options.strict:
                raise RuntimeError(f"AutoKernel cannot run {what}: {refusal}") from None
            report.note_left(self, [Left(what, str(refusal))])
        else:
            if kernels is not None:
                report.note_taken(network, self._op_count, kernels)
            return outputs if self._finish is None else self._finish(*arguments, *outputs)
        return self._in_pytorch(*arguments)

    @functools.cached_property
    def _in_pytorch(self) -> Any:
        return _function_of(self.arguments, self._nodes, self.results, {})

    def _run_on_present_weights(
        self, arguments: Sequence[Any], kernels: set[str] | None
    ) -> tuple[Network, list[torch.Tensor]]:
        if self._on_cuda and torch.cuda.is_current_stream_capturing():
            raise Declined("a CUDA graph is being captured, and a run may wait for its stream")
        context = context_of(self._blueprint.device)
        # Finding a build takes as long as many kernels, so the only one is simply tried.
        tried = next(iter(self._builds.values())) if len(self._builds) == 1 else None
        if tried is None or tried.context is not context:
            tried = self._builds.get(self._key_of(context, arguments))
        if tried is not None:
            attempt = tried.run_ahead if self._may_run_early else tried.run_if_current
            if (outcome := attempt(arguments, kernels)) is not None:
                return outcome
        key = self._key_of(context, arguments)
        build = self._builds.get(key)
        if build is None:
            return self._build(key, arguments, context, self._weights, 0).run(arguments, kernels)
        constants = build.constants
        short_lives = build.short_lives + 1 if build.runs < _FEW_RUNS else 0
        if short_lives >= _MOST_SHORT_LIVES:
            constants = {
                name: position
                for index, (name, position) in enumerate(constants.items())
                if not build.snapshot.has_changed(index, arguments[position])
            }
        build.network = "its weights have changed"  # Frees them before more are packed.
        return self._build(key, arguments, context, constants, short_lives).run(arguments, kernels)

    def _key_of(self, context: _native.Context, arguments: Sequence[Any]) -> object:
        return (context, *map(id, map(arguments.__getitem__, self._weights.values())))

    def _build(
        self,
        key: object,
        arguments: Sequence[Any],
        context: _native.Context,
        constants: dict[str, int],
        short_lives: int,
    ) -> Build:
        weights = {name: arguments[position] for name, position in self._weights.items()}
        # A buffer may have been replaced by a tensor with no version.
        constants = {name: at for name, at in constants.items() if not weights[name].is_inference()}
        copied = [index for index, name in enumerate(constants) if name not in self._read_in_place]
        snapshot = Snapshot(
            [*map(weights.__getitem__, constants)], copied, self._options.frozen_weights
        )
        network: Network | str
        try:
            network = Network(self._blueprint, arguments, constants, context, self._options)
        except (ValueError, RuntimeError, MemoryError) as error:
            network = str(error)
        in_place = {
            position: arguments[position].data_ptr()
            for name, position in constants.items()
            if name in self._read_in_place
        }
        builds = self._builds
        watchers = [weakref.ref(w, lambda _: builds.pop(key, None)) for w in weights.values()]
        build = builds[key] = Build(
            network, context, constants, in_place, snapshot, watchers, short_lives
        )
        return build
