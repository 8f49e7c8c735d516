"""Calls a node on its fake tensors, and gives each ATen op that PyTorch dispatches to its rule.

So PyTorch itself parses the arguments, and takes apart what has no rule.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch.utils._python_dispatch import TorchDispatchMode

from .decompositions import DECOMPOSITIONS
from .draft import Draft
from .examples import check_tensor, storage_of, tensors_in
from .report import Declined
from .rules import INVERSES, RULES, Site
from .values import Slot, Values

_DEEPEST_DECOMPOSITION = 12
_ROUNDED_OTHERWISE = ("linspace", "logspace")  # In pieces, these give other integers.
_QUERIES = ("sym_", "is_", "dim", "size", "stride", "numel", "storage_offset")
_SPELLINGS = {"truediv": "div", "and_": "__and__", "or_": "__or__"} | dict.fromkeys(
    ["float", "half", "bfloat16", "long", "int", "bool"], "to"
)


def _op_behind(node: torch.fx.Node) -> str | None:
    """The ATen op whose result is the node's, if one of this name is dispatched."""
    name: str = getattr(node.target, "__name__", node.target)
    module = getattr(node.target, "__module__", None)
    is_pytorchs = module in ("torch", "torch._C._nn", "torch.nn.functional", "_operator")
    return _SPELLINGS.get(name, name) if node.op == "call_method" or is_pytorchs else None


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, draft: Draft, values: Values):
        super().__init__()
        self._draft, self._values = draft, values
        self._depth = 0
        self._known: tuple[str | None, Any] = (None, None)

    def trace(self, node: torch.fx.Node, args: Any, kwargs: Any, expected: Any) -> Any:
        """Returns what the node does, with a slot for each tensor in that."""
        function = DECOMPOSITIONS.get(node.target, node.target)
        if node.op == "call_method":
            function, args, kwargs = (
                operator.methodcaller(function, *args[1:], **kwargs),
                args[:1],
                {},
            )
        # Working out a fake result again is most of the cost of tracing.
        self._known = (_op_behind(node) if isinstance(expected, torch.Tensor) else None, expected)
        fake_mode = tensors_in([expected, args, list(kwargs.values())])[0].fake_mode
        # Below autograd, ops such as `linear` arrive whole.
        below_autograd = torch._C._AutoDispatchBelowADInplaceOrView()
        with fake_mode, enable_python_dispatcher(), below_autograd, self:
            return function(*args, **kwargs)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = op.overloadpacket.__name__
        if op.namespace == "prim" or (op.namespace == "aten" and name.startswith(_QUERIES)):
            if not tensors_in(answer := op(*args, **kwargs)):
                return answer
            raise Declined(f"the graph has no op for {name}")
        if op.namespace not in ("aten", "prims") and f"{op.namespace}.{name}" not in RULES:
            raise Declined(f"{op.namespace}::{name} is not one of PyTorch's own ops")
        if name == "detach_" and not args[0].requires_grad:
            return args[0]
        written = [a.name for a in op._schema.arguments if a.alias_info and a.alias_info.is_write]
        if written not in ([], ["self"]) or torch.Tag.inplace_view in op.tags:
            raise Declined(f"{name} writes to its argument {written[-1]}")
        if written:
            name = name.replace("__i", "__") if name.endswith("__") else name.removesuffix("_")
        rule = RULES.get(name if op.namespace == "aten" else f"{op.namespace}.{name}")
        if rule is None:
            return self._decompose(op, args, kwargs)
        if written:
            value = rule(Site(self._draft, self._values, args[0]), *args, **kwargs)
            self._values.write(self._values[args[0]], self._noted(value, args[0]))
            return args[0]
        known_name, result = self._known
        if name == known_name and self._depth == 0:
            self._known = (None, None)
        else:
            result = op(*args, **kwargs)
        self._apply(rule, INVERSES.get(name), args, kwargs, result)
        return result

    def _apply(
        self,
        rule: Callable[..., Any],
        inverse: Callable[..., str] | None,
        args: Any,
        kwargs: Any,
        result: Any,
    ) -> None:
        results = tensors_in(result)
        for tensor in results:
            check_tensor(tensor)
        site = Site(self._draft, self._values, result)

        def make(index: int) -> str:
            made = rule(site, *args, **kwargs)
            return self._noted(made if isinstance(made, str) else made[index], results[index])

        def write_back(update: str) -> str:
            assert inverse is not None
            return inverse(site, update, *args, **kwargs)

        source = args[0] if args and args[0] in self._values else None
        for index, tensor in enumerate(results):
            if tensor is source:
                continue
            slot = self._values[tensor] = Slot(tensor, make(index))
            if source is not None and storage_of(source) == storage_of(tensor):
                slot.parent = self._values[source]
                slot.parents_value = slot.parent.read()
                slot.remake = functools.partial(make, index)
                slot.write_back = write_back if inverse is not None else None

    def _noted(self, value: str, example: torch.Tensor) -> str:
        self._draft.shapes[value], self._draft.dtypes[value] = example.shape, example.dtype
        return value

    def _decompose(self, op: Any, args: Any, kwargs: Any) -> Any:
        if torch.Tag.data_dependent_output in op.tags or torch.Tag.dynamic_output_shape in op.tags:
            raise Declined("a shape or a Python number depends on data")
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        name = op.overloadpacket.__name__
        pieces = DECOMPOSITIONS.get(op, decomposition_table.get(op))
        pieces = None if is_random or name in _ROUNDED_OTHERWISE else pieces
        result = NotImplemented
        self._depth += 1
        try:
            if self._depth <= _DEEPEST_DECOMPOSITION:
                with self:
                    result = op.decompose(*args, **kwargs)
                    if result is NotImplemented and pieces is not None:
                        result = pieces(*args, **kwargs)
        finally:
            self._depth -= 1
        if result is not NotImplemented:
            return result
        raise Declined("it draws random numbers" if is_random else f"the graph has no {name}")
