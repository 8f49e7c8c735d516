"""A graph in the making. It holds no weights, so it can be compiled for any."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sympy
import torch

from ..._op import Attribute
from .examples import Size, fixed
from .report import Declined

# A value's name, a number in f32, a list of sizes, or None for an input that is left out.
Operand = str | float | Sequence[Size] | None

_FUNCTIONS = {
    "Add": "add",
    "Mul": "multiply",
    "Max": "maximum",
    "Min": "minimum",
    "Mod": "modulo",
    "PythonMod": "modulo",
}


class Node(NamedTuple):
    op: str
    inputs: tuple[str, ...]
    attributes: dict[str, Attribute]


class Literal(NamedTuple):
    data: Any  # A number, or lists of them.
    dtype: torch.dtype


class Draft:
    """A value is its name. Nodes have no effects, so those that are alike are one."""

    def __init__(self, symbols: Iterable[sympy.Symbol]):
        self.nodes: dict[str, Node] = {}  # By their results.
        self.literals: dict[str, Literal] = {}
        self.shapes: dict[str, Sequence[Size]] = {}  # Of the values that PyTorch has too.
        self.dtypes: dict[str, torch.dtype] = {}
        self._symbols = set(symbols)
        self._names: dict[object, str] = {}

    def node(self, op: str, *operands: Operand, **attributes: Attribute) -> str:
        inputs = tuple(map(self._value_of, operands))
        key = (op, inputs, *attributes.items())
        name = self._names.setdefault(key, f"{op}#{len(self._names)}")
        self.nodes.setdefault(name, Node(op, inputs, attributes))
        return name

    def literal(self, data: Any, dtype: torch.dtype) -> str:
        name = self._names.setdefault((repr(data), dtype), f"literal#{len(self._names)}")
        self.literals[name] = Literal(data, dtype)
        return name

    def sizes(self, sizes: Sequence[Size]) -> str:
        """A list of i64."""
        numbers = [fixed(size) for size in sizes]
        if None not in numbers:
            return self.literal(numbers, torch.int64)
        parts = [self._term(sympy.Integer(s) if isinstance(s, int) else s.node.expr) for s in sizes]
        return self.node("concat", *parts) if len(parts) > 1 else parts[0]

    def size(self, size: Size) -> str:
        """One i64, with no axes."""
        number = fixed(size)
        if number is not None:
            return self.literal(number, torch.int64)
        return self.node("reshape", [size], [])

    def needed_for(self, values: Iterable[str]) -> set[str]:
        needed, pending = set(), list(values)
        while pending:
            value = pending.pop()
            if value not in needed:
                needed.add(value)
                pending += self.nodes[value].inputs if value in self.nodes else ()
        return needed

    def _value_of(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if isinstance(operand, int | float):
            return self.literal(float(operand), torch.float32)
        return self.sizes(operand)

    def _term(self, formula: sympy.Expr) -> str:
        """A list of one i64."""
        if formula.is_Integer:
            return self.literal([int(formula)], torch.int64)
        if formula in self._symbols:
            # It comes as an extent of an empty input, which costs a run no copy.
            return self.node("shape", str(formula), start=1)
        kind = type(formula).__name__
        if kind in _FUNCTIONS:
            join = functools.partial(self.node, _FUNCTIONS[kind])
            return functools.reduce(join, map(self._term, formula.args))
        if kind in ("FloorDiv", "CleanDiv"):
            x, y = map(self._term, formula.args)
            return self.floor_quotient(x, y)
        if kind in ("Pow", "PowByNatural") and formula.args[1].is_Integer and formula.args[1] > 0:
            factors = [self._term(formula.args[0])] * int(formula.args[1])
            return functools.reduce(functools.partial(self.node, "multiply"), factors)
        raise Declined(f"the graph cannot work out the size {formula}")

    def floor_quotient(self, x: str, y: str) -> str:
        return self.node("quotient", self.node("subtract", x, self.node("modulo", x, y)), y)
