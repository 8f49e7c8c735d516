"""What Dynamo's nodes are, apart from those that compute tensors."""

import operator
import os
import re
from typing import Any

import torch

from .examples import example_of, tensors_in
from .report import Left

_PYTORCH = os.path.dirname(torch.__file__) + os.sep
_NUMBERS = (int, float, torch.SymInt, torch.SymFloat, torch.SymBool, torch.Size)
_SIZE_METHODS = ("size", "dim", "numel", "stride", "storage_offset")
_SETTINGS = ("_set_grad_enabled", "_enter_autocast", "_exit_autocast", "_log_api_usage_once")
_CHECKS = ("_check", "_check_is_size", "_assert", "_assert_scalar", "_assert_scalar.default")
_RELAYOUTS = {
    *("as_strided_", "resize_", "resize_as_", "set_", "squeeze_", "unsqueeze_"),
    *("swapaxes_", "swapdims_", "t_", "transpose_"),
}


def name_of(node: torch.fx.Node) -> str:
    return str(getattr(node.target, "__name__", node.target))


def reads_tensors(node: torch.fx.Node) -> bool:
    return any(tensors_in(example_of(each)) for each in node.all_input_nodes)


def is_float_argument(node: torch.fx.Node) -> bool:
    """Dynamo passes a float that may change as a tensor, and reads that at once."""
    number = example_of(node)
    return (
        node.target == "item"
        and node.args[0].op == "placeholder"
        and isinstance(number, torch.SymFloat)
        and number.node.has_hint()
        and example_of(node.args[0]).dtype == torch.float64
    )


def is_number(node: torch.fx.Node) -> bool:
    """Whether it gives a size or such, and reads no tensor's elements."""
    if not isinstance(example_of(node), _NUMBERS):
        return False
    if node.op == "call_method":
        return node.target in _SIZE_METHODS or is_float_argument(node)
    if node.target is getattr:
        return bool(node.args[1] == "shape")
    module = getattr(node.target, "__module__", None)
    is_arithmetic = module in ("_operator", "math", "torch") and not reads_tensors(node)
    return is_arithmetic or name_of(node).startswith(("sym_size", "sym_numel", "sym_stride"))


def is_setting(node: torch.fx.Node) -> bool:
    """Whether it changes a mode or checks a size. No network depends on when that is done."""
    module = getattr(node.target, "__module__", None) or ""
    is_listed = name_of(node) in (*_SETTINGS, *_CHECKS) and module.startswith("torch")
    return is_listed and not reads_tensors(node)


def is_unpacking(node: torch.fx.Node) -> bool:
    """Whether it picks one of several results."""
    return (
        node.target is operator.getitem
        and isinstance(node.args[0], torch.fx.Node)
        and not isinstance(example_of(node.args[0]), torch.Tensor | torch.Size)
    )


def is_collective(node: torch.fx.Node) -> bool:
    origin = f"{node.target} {getattr(node.target, '__module__', '')}"
    return "c10d" in origin or "torch.distributed" in origin


def changes_layout(node: torch.fx.Node) -> bool:
    """After such a node, the examples of earlier ones are no longer what those saw."""
    return node.op != "placeholder" and name_of(node).partition(".")[0] in _RELAYOUTS


def needs_gradient(node: torch.fx.Node) -> bool:
    def is_tracked(tensor: Any) -> bool:
        try:
            return bool(tensor.requires_grad and tensor.grad_fn is not None)
        except RuntimeError:  # A view made without gradients, whose base was then written to.
            return False

    return node.op != "placeholder" and any(map(is_tracked, tensors_in(example_of(node))))


def left(node: torch.fx.Node, reason: str) -> Left:
    frames = re.findall(r'File "([^"]+)", line (\d+)', node.meta.get("stack_trace") or "")
    callers = [frame for frame in frames if not frame[0].startswith(_PYTORCH)] or frames
    return Left(name_of(node), reason, ":".join(callers[-1]) if callers else "")
