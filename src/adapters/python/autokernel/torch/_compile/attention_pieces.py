"""Attention that a model spells out with fills, reshapes or f32 scores, for CUDA's tensor cores.

The graph itself recognises the plain form: a matmul, a scale, added masks, a softmax and a matmul.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from .draft import Draft, Node
from .examples import TYPE_NAMES, Size, always_equal, fixed, same_shape

Shape = Sequence[Size]

_DEVICES = ["cuda"]

_NOTHING = Node("", (), {})
_MOST_STEPS = 10
# Beside this, no real score has any weight.
_HIGHEST_FILL = torch.finfo(torch.float16).min


def has_tensor_cores(device: torch.device) -> bool:
    return device.type in _DEVICES


def suits_tensor_cores(dtype: torch.dtype, features: int, results: int) -> bool:
    return (
        dtype != torch.float32
        and features % 8 == results % 8 == 0
        and features >= 16
        and max(features, results) <= 256
    )


class _Step(NamedTuple):
    """What is done to the scores, while they have that shape."""

    kind: str  # "scale", "add", "keep" or "drop" by a condition, or "view".
    shape: Shape
    tensor: str = ""
    number: float = 0.0  # The factor, or the fill.


class _Pieces:
    def __init__(self, draft: Draft):
        self._draft = draft

    def attention(self, name: str, mix: Node) -> Node | None:
        """`mix` is a matmul, which may be that of the weights and the values."""
        weights, value = mix.inputs[:2]
        while (softmax := self._node(weights)).op in ("cast", "reshape"):
            if not self._keeps_matrices(weights):
                return None
            weights = softmax.inputs[0]
        shape, dtype = self._shape(weights), self._draft.dtypes.get(name)
        if softmax.op != "softmax" or softmax.attributes.get("axis") != len(shape) - 1:
            return None
        found = self._steps(softmax.inputs[0], shape, _MOST_STEPS)
        if found is None or dtype is None or not self._is_batched(mix):
            return None
        (query, key), steps = map(self._narrow, found[0].inputs), found[1]
        is_plain = weights == mix.inputs[0] and all(s.kind in ("scale", "add") for s in steps)
        sizes = fixed(self._shape(query)[-1]) or 0, fixed(self._shape(value)[-1]) or 0
        floats = [query, key, value, *(step.tensor for step in steps if step.kind == "add")]
        if (
            is_plain
            or not suits_tensor_cores(dtype, *sizes)
            or any(self._dtype(each) != dtype for each in floats)
        ):
            return None

        batch = max([shape, *(step.shape for step in steps)], key=len)[:-2]
        query, key, value = (self._in_batch(x, batch) for x in (query, self._rows(key), value))
        mask, has_keys = self._mask(steps, batch, dtype)
        if has_keys:  # A row that is filled whole does not depend on its scores.
            query = self._draft.node("where", has_keys, query, self._draft.literal(0.0, dtype))
        scale = math.prod(step.number for step in steps if step.kind == "scale")
        result = self._draft.node("attention", query, key, value, mask, scale=scale)
        return Node("reshape", (result, self._draft.sizes(self._shape(name))), {})

    def _steps(self, value: str, shape: Shape, most: int) -> tuple[Node, list[_Step]] | None:
        """The scores' matmul, and the steps from there to `value`, which has that shape."""
        node = self._node(value)
        if node.op == "matmul":
            fits = self._is_batched(node) and same_shape(
                shape, [*self._shape(node.inputs[0])[:-1], self._shape(node.inputs[1])[-1]]
            )
            return (node, []) if fits else None
        for source, step in self._readings(value, shape) if most > 0 else []:
            if found := self._steps(source, step.shape, most - 1):
                return found[0], [*found[1], step]
        return None

    def _readings(self, value: str, shape: Shape) -> list[tuple[str, _Step]]:
        """Each input that may be the scores, with the step that the node would then be."""
        op, inputs, _ = self._node(value)
        numbers = [*map(self._number, inputs)]
        if op in ("cast", "reshape") and self._keeps_matrices(value):
            before = self._shape(inputs[0]) if op == "reshape" else shape
            fits = op == "cast" or same_shape(self._shape(value), shape)
            return [(inputs[0], _Step("view", before))] if fits else []
        if op in ("multiply", "divide") and 0 < numbers[1] < math.inf:
            factor = numbers[1] if op == "multiply" else 1 / numbers[1]
            return [(inputs[0], _Step("scale", shape, number=factor))]
        if op == "add":
            pairs = [(x, self._narrow(y)) for x, y in (inputs, inputs[::-1])]
            return [(x, _Step("add", shape, y)) for x, y in pairs if self._shape(y)]
        if op == "where" and self._shape(inputs[0]):
            return [
                (inputs[own], _Step(kind, shape, inputs[0], numbers[3 - own]))
                for own, kind in [(1, "keep"), (2, "drop")]
                if numbers[3 - own] <= _HIGHEST_FILL
            ]
        return []

    def _mask(self, steps: list[_Step], batch: Shape, dtype: torch.dtype) -> tuple[str, str]:
        """What the steps make of scores of 0. And where a fill is finite, the rows that keep a key."""
        node = self._draft.node
        overflows = any(-math.inf < step.number < torch.finfo(dtype).min for step in steps)
        wide = torch.float32 if overflows else dtype
        mask, kept = "", ""
        for kind, shape, tensor, number in steps:
            if kind == "scale" and mask:
                mask = node("multiply", mask, number)
            if not tensor:
                continue
            operand = self._spread(tensor, shape, batch)
            if kind == "add":
                operand = node("cast", operand, to="f32") if overflows else operand
                mask = node("add", mask, operand) if mask else operand
                continue
            keeps = operand if kind == "keep" else node("not", operand)
            zero, fill = (self._draft.literal(each, wide) for each in (0.0, number))
            mask = node("where", keeps, mask or zero, fill)
            if number > -math.inf:
                kept = node("and", kept, keeps) if kept else keeps
        if overflows:  # The softmax is the same, and a row that is filled whole stays finite.
            mask = node("subtract", mask, node("reduce", mask, [-1], function="max"))
            mask = node("cast", mask, to=TYPE_NAMES[dtype])
        if kept:
            kept = node(
                "greater", node("reduce", node("cast", kept, to="f32"), [-1], function="max"), 0
            )
        return mask, kept

    def _spread(self, value: str, shape: Shape, batch: Shape) -> str:
        """A tensor that broadcasts to `shape`, for scores whose batch has other axes."""
        own = self._shape(value)
        if same_shape(shape[:-2], batch) or len(own) <= 2:
            return value
        if all(always_equal(size, 1) for size in own[:-2]):
            return self._draft.node("reshape", value, own[-2:])
        whole = self._draft.node("broadcast", value, [*shape[:-2], *own[-2:]])
        return self._draft.node("reshape", whole, [*batch, *own[-2:]])

    def _rows(self, key: str) -> str:
        """The keys before their transpose."""
        shape, transpose = self._shape(key), self._node(key)
        axes = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        if transpose.op == "transpose" and transpose.inputs[1] == self._draft.sizes(axes):
            rows = self._narrow(transpose.inputs[0])
        else:
            rows = self._draft.node("transpose", key, axes)
        self._draft.shapes.setdefault(rows, [shape[axis] for axis in axes])
        return rows

    def _in_batch(self, value: str, batch: Shape) -> str:
        shape = self._shape(value)
        if same_shape(shape[:-2], batch):
            return value
        return self._draft.node("reshape", value, [*batch, *shape[-2:]])

    def _is_batched(self, matmul: Node) -> bool:
        a, b = map(self._shape, matmul.inputs[:2])
        return not any(matmul.inputs[2:]) and len(a) == len(b) > 2 and same_shape(a[:-2], b[:-2])

    def _keeps_matrices(self, value: str) -> bool:
        op, inputs, attributes = self._node(value)
        if op == "cast":
            return attributes["to"] in ("f32", "f16", "bf16")
        before, after = self._shape(inputs[0]), self._shape(value)
        return min(len(before), len(after)) > 2 and same_shape(before[-2:], after[-2:])

    def _narrow(self, value: str) -> str:
        """What it was before a cast to f32, also under a transpose."""
        op, inputs, attributes = self._node(value)
        if op == "transpose" and (source := self._narrow(inputs[0])) != inputs[0]:
            narrow = self._draft.node(op, source, inputs[1])
            self._draft.shapes[narrow] = self._shape(value)
            self._draft.dtypes[narrow] = self._draft.dtypes[source]
            return narrow
        is_widened = op == "cast" and attributes["to"] == "f32" and inputs[0] in self._draft.dtypes
        return inputs[0] if is_widened else value

    def _like(self, value: str) -> str:
        """A value that PyTorch has too, of the same shape."""
        op, inputs, _ = self._node(value)
        is_scaled = op == "multiply" and not math.isnan(self._number(inputs[1]))
        return (
            self._like(inputs[0])
            if value not in self._draft.shapes and (is_scaled or op == "cast")
            else value
        )

    def _shape(self, value: str) -> Shape:
        """Empty if it is not known."""
        return self._draft.shapes.get(self._like(value), ())

    def _dtype(self, value: str) -> torch.dtype | None:
        is_cast = value not in self._draft.dtypes and self._node(value).op == "cast"
        return None if is_cast else self._draft.dtypes.get(self._like(value))

    def _node(self, value: str) -> Node:
        return self._draft.nodes.get(value, _NOTHING)

    def _number(self, value: str) -> float:
        """NaN if it is not one."""
        literal = self._draft.literals.get(value)
        return literal.data if literal and isinstance(literal.data, float) else math.nan


def fuse_attention(draft: Draft) -> None:
    pieces = _Pieces(draft)
    for name, node in list(draft.nodes.items()):
        if node.op == "matmul":
            draft.nodes[name] = pieces.attention(name, node) or node
    # A reshape that merges heads with their batch would copy them.
    for name, (op, inputs, attributes) in draft.nodes.items():
        if op == "reshape" and (inner := draft.nodes.get(inputs[0], _NOTHING)).op == "reshape":
            draft.nodes[name] = Node(op, (inner.inputs[0], inputs[1]), attributes)
