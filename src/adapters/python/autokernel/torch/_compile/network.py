"""A blueprint compiled for one set of weights, and its runs on PyTorch's tensors."""

import collections
import math
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch

from ... import _native
from ..._arrays import DLPACK_CPU
from .._tensors import dlpack_type, memory_of, place_of
from .blueprint import Blueprint, Input
from .options import Options
from .report import Declined

_COPIED, _LENT, _BORROWED = 0, 1, 2
_MOST_LAUNCHES = 64
_I64 = dlpack_type(torch.int64)

# Those of one context share their working memory.
_networks: dict[_native.Context, "weakref.WeakSet[Network]"] = collections.defaultdict(
    weakref.WeakSet
)


class _Launch(NamedTuple):
    """What runs on the same shapes have in common."""

    layouts: _native.Layouts
    outputs: list[tuple[list[int], list[int], torch.dtype]]  # Shapes, strides and types.


def _size_as_input(size: int) -> _native.Array:
    return _native.at_address(0, _I64, (DLPACK_CPU, 0), [0, size], [size, 1])


class Network:
    def __init__(
        self,
        blueprint: Blueprint,
        arguments: Sequence[Any],
        constants: Collection[str],
        context: _native.Context,
        options: Options,
    ):
        """It reads the `constants` among the arguments where they lie, and must not outlive them."""
        self._blueprint, self._context = blueprint, context
        fed = [each for each in blueprint.inputs if each.name not in constants]
        self._fed = [each.position for each in fed]
        self._varying = [each.position for each in fed if not each.has_one_layout]
        self._sizes = list(blueprint.sizes.values())
        indices = {each.name: index for index, each in enumerate(fed)}
        self._rewritten = [indices[name] for name in blueprint.rewritten]
        self._written = [indices[name] for name in blueprint.states] + self._rewritten
        self._launches: dict[object, _Launch] = {}

        graph = _native.Graph()
        for name, _, dtype, shape, *_ in fed:
            graph.feed(name, dlpack_type(dtype), shape, name in blueprint.states)
        for name in blueprint.sizes:
            graph.feed(name, _I64, [0, -1], False)
        weights = [each for each in blueprint.inputs if each.name in constants]
        lent = _add_weights(graph, blueprint, weights, arguments, options)
        _add_nodes(graph, blueprint, lent.keys())
        sibling = next(iter(_networks[context]), None)
        self._network: _native.Network = graph.compile(
            context,
            None,
            options.allow_tf32,
            options.allow_f16,
            options.allow_bf16,
            options.allow_winograd,
            sibling._network if sibling is not None else None,
        )
        _networks[context].add(self)

    def run(
        self,
        arguments: Sequence[Any],
        kernels: set[str] | None,
        meanwhile: Callable[[], None] | None = None,
    ) -> list[torch.Tensor]:
        """Adds the kernels that ran to any set. If it declines, it has written nothing.

        CUDA's work is only enqueued, unless a bad index has to be reported. It calls `meanwhile`
        before any such wait.
        """
        tensors = [arguments[position] for position in self._fed]
        sizes = [arguments[position] for position in self._sizes]
        key = (*sizes, *[(arguments[i].shape, arguments[i].stride()) for i in self._varying])
        launch = self._launches.get(key) or self._prepare(key, tensors, sizes)
        device = self._blueprint.device
        outputs = [
            torch.empty_strided(shape, strides, dtype=dtype, device=device)
            for shape, strides, dtype in launch.outputs
        ]
        addresses = [*map(torch.Tensor.data_ptr, tensors), *[0] * len(sizes)]
        addresses += map(torch.Tensor.data_ptr, outputs)
        addresses += [addresses[index] for index in self._rewritten]
        try:
            outcome = launch.layouts.run(self._network, addresses, kernels is not None)
            if meanwhile is not None:
                meanwhile()
            if self._blueprint.checks_indices:
                self._context.synchronize()
        except (ValueError, MemoryError) as error:
            if self._written:
                raise
            raise Declined(str(error)) from error
        if outcome is None:
            raise Declined("an input that it writes to overlaps another")
        if self._written:
            torch.autograd.graph.increment_version([tensors[index] for index in self._written])
        if kernels is not None:
            kernels.update(name for node in outcome[1] if node[2] for name in node[2].split(", "))
        return outputs

    def _prepare(self, key: object, tensors: list[torch.Tensor], sizes: list[int]) -> _Launch:
        inputs = [*map(memory_of, tensors), *map(_size_as_input, sizes)]
        try:
            inferred = self._network.infer(inputs)
        except (ValueError, RuntimeError, MemoryError) as error:
            raise Declined(str(error)) from error
        place = place_of(self._blueprint.device)
        targets, outputs = [], []
        for output, (dtype, extents) in zip(self._blueprint.outputs, inferred, strict=False):
            if dtype != dlpack_type(output.dtype):
                raise Declined(f"the graph does not give {output.value} as {output.dtype}")
            steps = [math.prod(extents[axis + 1 :]) for axis in range(len(extents))]
            targets.append(_native.at_address(0, dtype, place, extents, steps))
            places = [output.order.index(axis) for axis in range(len(extents))]
            strides = output.strides or [steps[place] for place in places]
            outputs.append(([extents[place] for place in places], strides, output.dtype))
        targets += [inputs[index] for index in self._rewritten]
        if len(self._launches) >= _MOST_LAUNCHES:
            self._launches.clear()
        launch = _Launch(_native.Layouts(inputs, targets, self._written), outputs)
        self._launches[key] = launch
        return launch


def _add_weights(
    graph: _native.Graph,
    blueprint: Blueprint,
    weights: Sequence[Input],
    arguments: Sequence[Any],
    options: Options,
) -> dict[str, torch.Tensor]:
    """Returns the constants that it added, which must last until the graph has been compiled."""
    added = {}
    for weight in weights:
        tensor = arguments[weight.position].detach()
        # A linear layer's weights are given already transposed, so that they are still a constant.
        transposes = blueprint.transposes_of(weight.name)
        is_copied = tensor.is_cuda and blueprint.gains_from_copy(weight, options.pack_matrices)
        tensor = tensor.cpu() if is_copied else tensor
        for name, view in [(weight.name, tensor), *((name, tensor.t()) for name in transposes)]:
            graph.constant(name, memory_of(view), _LENT if is_copied else _BORROWED)
            added[name] = view
    return added


def _add_nodes(graph: _native.Graph, blueprint: Blueprint, constants: Collection[str]) -> None:
    for name, (data, dtype) in blueprint.literals.items():
        # By way of f64, a number that is too large for the type becomes infinite.
        wide = torch.float64 if dtype.is_floating_point else dtype
        tensor = torch.tensor(data, dtype=wide, device="cpu").to(dtype)
        graph.constant(name, memory_of(tensor), _COPIED)
    for name, (op, inputs, attributes) in blueprint.nodes.items():
        if name not in constants:
            graph.node(op, None, inputs, [name], [], attributes, name)
    for name, value in blueprint.states.items():
        graph.node("write", None, [name, value], [f"{name}#written"], [], {}, "")
    for value in [*(each.value for each in blueprint.outputs), *blueprint.rewritten.values()]:
        graph.output(value)
