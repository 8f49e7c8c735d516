"""Several ops as one: build a graph, compile it once, and run it on inputs of any size."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._arrays import Array, DeviceArray, borrow, dlpack_type, type_name
from ._devices import context_for, cuda_context
from ._op import Attribute, Op, attribute_from

# A value's name, a constant, or None for an input that is left out.
Operand = str | Array | float | Sequence[int] | None

_COPIED, _BORROWED = 0, 2
_OPEN = -1


class NodeReport(NamedTuple):
    """How a node ran. `where` is a back end, "view" or "plan"."""

    name: str
    where: str
    kernels: str
    seconds: float
    fused_into: str | None


class Graph:
    """Nodes and values. A value is its name."""

    def __init__(self) -> None:
        self._graph = _native.Graph()
        self._numbers = itertools.count()
        self._is_state: list[bool] = []
        self._borrowed: list[_native.Array] = []

    def input(
        self, name: str, shape: Sequence[int | None] | None, dtype: npt.DTypeLike = np.float32
    ) -> str:
        """None leaves an extent, or the whole shape, to each run."""
        return self._feed(name, shape, dtype, is_state=False)

    def state(
        self, name: str, shape: Sequence[int | None], dtype: npt.DTypeLike = np.float32
    ) -> str:
        """An input that `write` nodes update in place."""
        return self._feed(name, shape, dtype, is_state=True)

    def constant(self, array: Array, name: str | None = None, *, copy: bool = True) -> str:
        """Without `copy`, the array is read where it lies, and must not change."""
        name = self._new_name("constant") if name is None else name
        memory, _ = borrow(name, array)
        self._graph.constant(name, memory, _COPIED if copy else _BORROWED)
        if not copy:
            self._borrowed.append(memory)
        return name

    def node(
        self,
        op: str | Op,
        *inputs: Operand,
        outputs: int | Sequence[str] | None = None,
        output_types: Sequence[npt.DTypeLike] = (),
        name: str = "",
        **attributes: Attribute,
    ) -> Any:
        """Returns the node's value, or with `outputs` a list of them.

        A number is a float32 constant, and a list is one of int64.
        """
        op_name, definition = (op, None) if isinstance(op, str) else ("", op._definition)
        stem = op if isinstance(op, str) else op.name
        if outputs is None or isinstance(outputs, int):
            results = [self._new_name(stem) for _ in range(1 if outputs is None else outputs)]
        else:
            results = list(outputs)
        self._graph.node(
            op_name,
            definition,
            [self._value_of(each) for each in inputs],
            results,
            [dlpack_type(each) for each in output_types],
            {key: attribute_from(key, value) for key, value in attributes.items()},
            name,
        )
        return results[0] if outputs is None else results

    def output(self, *values: str) -> None:
        for value in values:
            self._graph.output(value)

    def compile(
        self,
        backend: str = "cpu",
        *,
        fallback: bool = True,
        threads: int = 0,
        allow_tf32: bool = False,
        allow_f16: bool = False,
        allow_bf16: bool = False,
        allow_winograd: bool = True,
    ) -> "Network":
        """Checks the graph, fuses its nodes and packs its weights."""
        context = context_for(backend, fallback, threads)
        cuda_device = context.cuda_device
        if cuda_device is not None:  # Arrays are exported on the default stream.
            context = cuda_context(cuda_device, 0)
        cpu = context_for("cpu", False, threads) if fallback else None
        compiled = self._graph.compile(
            context, cpu, allow_tf32, allow_f16, allow_bf16, allow_winograd, None
        )
        return Network(compiled, context, self._is_state, self._borrowed)

    def _new_name(self, stem: str) -> str:
        return f"{stem}#{next(self._numbers)}"

    def _feed(
        self, name: str, shape: Sequence[int | None] | None, dtype: npt.DTypeLike, is_state: bool
    ) -> str:
        extents = None if shape is None else [_OPEN if each is None else each for each in shape]
        self._graph.feed(name, dlpack_type(dtype), extents, is_state)
        self._is_state.append(is_state)
        return name

    def _value_of(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, int | float):
            return self.constant(np.array(operand, np.float32))
        if isinstance(operand, Sequence):
            if not all(isinstance(each, int | np.integer) for each in operand):
                raise TypeError(f"{operand} is not a list of integers; give an array")
            return self.constant(np.array(operand, np.int64))
        return self.constant(operand)


class Network:
    """A compiled graph. Call it with its inputs and states, in the order in which they were added."""

    def __init__(
        self,
        network: _native.Network,
        context: _native.Context,
        is_state: Sequence[bool],
        borrowed: Sequence[_native.Array],
    ):
        self._network = network
        self._context = context
        self._is_state = tuple(is_state)
        self._borrowed = tuple(borrowed)
        self.backend = context.backend
        self.fallback_reason = ""  # Of the last run. Empty unless the CPU took over.

    def __call__(self, *inputs: Array, out: Array | tuple[Array, ...] | None = None) -> Any:
        """Returns the output, or a tuple if there are several, when the work is finished."""
        results, _ = self._run(inputs, out, profiles=False)
        return results[0] if len(results) == 1 else tuple(results)

    def profile(self, *inputs: Array) -> list[NodeReport]:
        """Runs it once, waiting for each kernel."""
        _, nodes = self._run(inputs, None, profiles=True)
        return [
            NodeReport(*node[:4], nodes[node[4]][0] if node[4] >= 0 else None) for node in nodes
        ]

    def _run(
        self, inputs: Sequence[Array], out: Array | tuple[Array, ...] | None, profiles: bool
    ) -> tuple[Sequence[object], list[tuple[str, str, str, float, int]]]:
        if len(inputs) != len(self._is_state):
            raise TypeError(f"the network takes {len(self._is_state)} inputs; got {len(inputs)}")
        seen = [
            borrow(f"input {index}", array, writable=self._is_state[index])
            for index, array in enumerate(inputs)
        ]
        sources = [memory for memory, _ in seen]
        results: Sequence[object]
        if out is not None:
            results = out if isinstance(out, tuple) else [out]
        elif any(device is not None for _, device in seen):
            wanted = self._network.infer(sources)
            results = [DeviceArray(self._context, dtype, shape) for dtype, shape in wanted]
        else:
            wanted = self._network.infer(sources)
            results = [np.empty(shape, type_name(dtype)) for dtype, shape in wanted]
        targets = [borrow("out", result, writable=True)[0] for result in results]
        self.fallback_reason, nodes = self._network.run(sources, targets, profiles)
        return results, nodes
