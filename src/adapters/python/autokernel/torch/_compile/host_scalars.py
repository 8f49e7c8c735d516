"""Tensors of one number that a model works out on the host, as for the scale of its attention."""

from typing import Any

import torch
from torch.fx import Graph, Node, map_arg

from .examples import example_of
from .nodes import name_of

_ARITHMETIC = ("add", "sub", "mul", "div", "truediv")
_PURE = (*_ARITHMETIC, "tensor", "scalar_tensor", "sqrt", "rsqrt", "pow", "log", "to", "float")


def _is_host_scalar(node: Node) -> bool:
    example = example_of(node)
    return isinstance(example, torch.Tensor) and example.dim() == 0 and bool(example.is_cpu)


def _takes_numbers(node: Node, scalar: Node) -> bool:
    """Whether a number in place of the scalar gives the same result, in the same type."""
    if name_of(node) not in _ARITHMETIC or node.kwargs or node.args[1:] != (scalar,):
        return False
    first = example_of(node.args[0]) if isinstance(node.args[0], Node) else None
    return isinstance(first, torch.Tensor) and first.dim() > 0 and first.is_floating_point()


def _result_of(node: Node, known: dict[Node, Any]) -> Any:
    args, kwargs = map_arg((node.args, node.kwargs), known.__getitem__)
    if node.op == "call_method":
        return getattr(args[0], node.target)(*args[1:], **kwargs)
    return node.target(*args, **kwargs)


def fold_host_scalars(graph: Graph) -> None:
    """Gives their numbers to the arithmetic that reads them. Each would otherwise split a network."""
    known: dict[Node, Any] = {}
    for node in graph.nodes:
        is_call = node.op in ("call_function", "call_method") and name_of(node) in _PURE
        if is_call and _is_host_scalar(node) and known.keys() >= {*node.all_input_nodes}:
            known[node] = _result_of(node, known)
    # Any other reader might write to one.
    if any(
        user not in known and not _takes_numbers(user, node)
        for node in known
        for user in node.users
    ):
        return
    for node in reversed(known):
        for user in list(node.users):
            user.update_arg(1, known[node].item())
        graph.erase_node(node)
