"""Layers that models spell out, and that the graph cannot recognise without PyTorch's shapes."""

from collections import Counter
from typing import Any

import torch

from .draft import Draft, Node
from .examples import always_equal, fixed, same_shape

_NOTHING = Node("", (), {})


class _Matcher:
    def __init__(self, draft: Draft):
        self._draft = draft
        self._readers = Counter(each for node in draft.nodes.values() for each in node.inputs)

    def rotary(self, node: Node) -> Node | None:
        """x * cos + cat(-upper half, lower half) * sin, with the same angles for both halves."""
        x, cosines = map(self._unwidened, self._inputs(node.inputs[0], "multiply", 2))
        turned, sines = map(self._unwidened, self._inputs(node.inputs[1], "multiply", 2))
        negated, lower = self._inputs(turned, "concat", 2)
        (upper,) = self._inputs(negated, "negate", 1)
        shapes, dtypes = self._draft.shapes, self._draft.dtypes
        if not upper or not all(each in shapes for each in (x, cosines, sines, turned)):
            return None
        last, half = len(shapes[x]) - 1, (fixed(shapes[x][-1]) or 0) // 2
        is_rotary = (
            half > 0
            and dtypes[x].is_floating_point
            and self._is_slice(lower, x, last, 0, half)
            and self._is_slice(upper, x, last, half, half)
            and self._draft.nodes[turned].attributes["axis"] == last
            and all(same_shape(shapes.get(each, ()), shapes[x]) for each in node.inputs)
            and all(self._repeats(each, half) for each in (cosines, sines))
        )
        if not is_rotary:
            return None
        first, *tables = (
            *self._draft.nodes[node.inputs[0]].inputs,
            self._draft.nodes[node.inputs[1]].inputs[1],
        )
        angles = (self._draft.node("slice", each, [0], [half], [-1]) for each in tables)
        return Node("rotary", (first, *angles), {"pairing": "halves"})

    def rms_norm(self, node: Node) -> Node | None:
        """Of f16 or bf16, widened for the norm and narrowed before the scale."""
        scale, narrowed = node.inputs
        (normal,) = self._inputs(narrowed, "cast", 1)
        wide, factor = self._inputs(normal, "multiply", 2)
        (x,) = self._inputs(wide, "cast", 1)
        one, root = self._inputs(factor, "divide", 2)
        mean, epsilon = self._inputs(self._inputs(root, "sqrt", 1)[0], "add", 2)
        squares, axes = self._inputs(mean, "reduce", 2)
        base, two = self._inputs(squares, "power", 2)
        shapes, dtypes = self._draft.shapes, self._draft.dtypes
        is_norm = (
            base == wide
            and all(each in shapes for each in (x, wide, scale, narrowed))
            and dtypes[x] == dtypes[narrowed] == dtypes[scale]
            and dtypes[wide] == torch.float32
            and same_shape(shapes[scale], shapes[x][-1:])
            and [*map(self._data, (one, two, axes))] == [1, 2, [len(shapes[x]) - 1]]
            and self._draft.nodes[mean].attributes["function"] == "mean"
            and isinstance(self._data(epsilon), float)
        )
        return Node("rms_norm", (x, scale), {"epsilon": self._data(epsilon)}) if is_norm else None

    def position(self, node: Node) -> Node | None:
        """arange(1) + a cache's length, which each layer of a decoder works out for a token."""
        counts, length = node.inputs
        bounds = [*map(self._data, self._inputs(counts, "range", 3))]
        if bounds != [0, 1, 1] or not same_shape(self._draft.shapes.get(length, [1]), []):
            return None
        return Node("reshape", (length, self._draft.sizes([1])), {})

    def linear(self, name: str, node: Node) -> Node | None:
        """A matmul of flattened rows. Its reshapes would part it from its epilogue."""
        product = self._draft.nodes.get(node.inputs[0], _NOTHING)
        if product.op != "matmul":
            return None
        flat, weights, *bias = product.inputs
        x, _ = self._inputs(flat, "reshape", 2)
        shapes = self._draft.shapes
        is_linear = (
            all(each in shapes for each in (name, x, flat))
            and len(shapes[flat]) == len(shapes.get(weights, ())) == 2
            and len(shapes[x]) > 1
            and same_shape(shapes[name], [*shapes[x][:-1], shapes[weights][1]])
            and always_equal(shapes[x][-1], shapes[flat][-1])
            and self._readers[node.inputs[0]] == 1
        )
        return Node("matmul", (x, weights, *bias), {}) if is_linear else None

    def scaled_query(self, node: Node) -> Node | None:
        """Attention of a query that was multiplied by a number, and then split into heads."""
        value, views = node.inputs[0], []
        while (view := self._draft.nodes.get(value, _NOTHING)).op in ("reshape", "transpose"):
            views.append(view)
            value = view.inputs[0]
        query, factor = self._inputs(value, "multiply", 2)
        number, scale = self._data(factor), float(node.attributes["scale"])
        shapes = self._draft.shapes
        if not (isinstance(number, float) and 0 < number < 1 and scale > 0 and query in shapes):
            return None
        if self._draft.dtypes[query] != self._draft.dtypes.get(value):
            return None
        for view in reversed(views):
            query = self._draft.node(view.op, query, *view.inputs[1:], **view.attributes)
        attributes = node.attributes | {"scale": scale * number}
        return Node("attention", (query, *node.inputs[1:]), attributes)

    def masked_windows(self, node: Node) -> Node | None:
        """A softmax of scores whose batch was split for a moment, to add each window's mask."""
        (total, _), shapes = self._inputs(node.inputs[0], "reshape", 2), self._draft.shapes
        split, mask = self._inputs(total, "add", 2)
        scores, _ = self._inputs(split, "reshape", 2)
        if not all(each in shapes for each in (node.inputs[0], total, split, mask, scores)):
            return None
        is_windowed = (
            len(shapes[split]) == len(shapes[mask]) == 5
            and same_shape(shapes[split], shapes[total])
            and same_shape(shapes[scores], shapes[node.inputs[0]])
            and same_shape(shapes[scores][1:], shapes[split][2:])
        )
        if not is_windowed:
            return None
        matrices = list(shapes[mask][2:])
        spread = self._draft.node("broadcast", mask, [*shapes[split][:2], *matrices])
        flat = self._draft.node("reshape", spread, [shapes[scores][0], *matrices])
        return node._replace(inputs=(self._draft.node("add", scores, flat),))

    def _inputs(self, value: str, op: str, count: int) -> tuple[str, ...]:
        """Empty names, if another op gave the value."""
        node = self._draft.nodes.get(value, _NOTHING)
        return node.inputs if node.op == op and len(node.inputs) == count else ("",) * count

    def _unwidened(self, value: str) -> str:
        """What it was, before a cast from 16 bits to f32."""
        (source,) = self._inputs(value, "cast", 1)
        is_narrow = self._draft.dtypes.get(source) in (torch.float16, torch.bfloat16)
        return source if is_narrow and self._draft.nodes[value].attributes["to"] == "f32" else value

    def _data(self, value: str) -> Any:
        return self._draft.literals[value].data if value in self._draft.literals else None

    def _is_slice(self, value: str, x: str, axis: int, start: int, count: int) -> bool:
        source, starts, _, axes, steps = self._inputs(value, "slice", 5)
        return (
            self._unwidened(source) == x
            and [*map(self._data, (starts, axes, steps))] == [[start], [axis], [1]]
            and always_equal(self._draft.shapes.get(value, [0])[-1], count)
        )

    def _repeats(self, value: str, half: int) -> bool:
        """Whether the second half of its last axis is sure to equal the first."""
        shape = self._draft.shapes.get(value, ())
        if len(shape) == 0 or not always_equal(shape[-1], 2 * half):
            return False
        op, inputs, attributes = self._draft.nodes.get(value, _NOTHING)
        if op == "concat":
            return inputs == (inputs[0], inputs[0]) and attributes["axis"] == len(shape) - 1
        scales = op == "multiply" and isinstance(self._data(inputs[1]), float)
        keeps_places = scales or op in ("sin", "cos", "cast", "reshape")
        return keeps_places and self._repeats(inputs[0], half)


def fuse(draft: Draft) -> None:
    matcher = _Matcher(draft)
    for name, node in list(draft.nodes.items()):
        if node.op == "add":
            draft.nodes[name] = matcher.rotary(node) or matcher.position(node) or node
        elif node.op == "multiply":
            draft.nodes[name] = matcher.rms_norm(node) or node
        elif node.op == "reshape":
            draft.nodes[name] = matcher.linear(name, node) or node
        elif node.op == "attention":
            draft.nodes[name] = matcher.scaled_query(node) or node
        elif node.op == "softmax":
            draft.nodes[name] = matcher.masked_windows(node) or node
