"""A model's inputs, from the user's files and shapes, or else made up."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

Feeds = dict[str, Any]

_TYPES = {"float": "float32", "double": "float64"}
_MOST_ELEMENTS = 2**31 - 1


class Refusal(Exception):
    """Something that the user can put right."""


def _by_input(given: Sequence[str], inputs: Sequence[Any]) -> dict[str, str]:
    """`NAME=` may be left out for a model's only input."""
    names = [each.name for each in inputs]
    values = {}
    for text in given:
        name = max((each for each in names if text.startswith(f"{each}=")), key=len, default=None)
        if name is not None:
            values[name] = text[len(name) + 1 :]
        elif len(names) == 1 and "=" not in text:
            values[names[0]] = text
        else:
            raise Refusal(f'"{text}" names no input; the model has {", ".join(names) or "none"}')
    return values


def _dtype_of(described: Any) -> Any:
    name = described.type.removeprefix("tensor(").removesuffix(")")
    if not re.fullmatch(r"float(16)?|double|bool|u?int(8|16|32|64)", name):
        raise Refusal(f'input "{described.name}" is a {described.type}, which NumPy cannot give')
    return np.dtype(_TYPES.get(name, name))


def _loaded(described: Any, path: str) -> Any:
    try:
        with open(path, "rb") as file:
            array = np.lib.format.read_array(file)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, MemoryError) as error:
        raise Refusal(f"{path} is not a whole .npy file: {error}") from error
    dtype = _dtype_of(described)
    # NumPy saves float64 and int64 unless it is told otherwise.
    if np.can_cast(array.dtype, dtype, "same_kind") or array.dtype.kind in "iu":
        converted = array.astype(dtype, order="C")
        if dtype.kind == "f" or np.array_equal(converted, array):
            return converted
    raise Refusal(f'{path} holds {array.dtype} that does not fit "{described.name}", of {dtype}')


def _shape_of(described: Any, text: str | None) -> list[int]:
    if text is None:
        usual = 224 if len(described.shape) == 4 else 64
        return [
            extent if isinstance(extent, int) and extent >= 0 else usual if axis > 0 else 1
            for axis, extent in enumerate(described.shape)
        ]
    extents = re.split(r"\s*[x,]\s*", text.strip("[]() ,"))
    if not all(each.isdecimal() for each in extents):
        raise Refusal(f'"{text}" is not a shape such as 1x3x224x224')
    return [int(each) for each in extents]


def _made_up(described: Any, shape: list[int], random: np.random.Generator) -> Any:
    if np.prod(shape, dtype=float) > _MOST_ELEMENTS:
        raise Refusal(f'input "{described.name}" would have over {_MOST_ELEMENTS} elements')
    dtype = _dtype_of(described)
    if dtype.kind == "f":
        return np.asarray(random.standard_normal(shape, np.float32), dtype)
    if dtype == np.uint8:
        return random.integers(0, 256, shape, dtype)
    return np.ones(shape, dtype)  # A valid token, length or mask.


def feeds_for(inputs: Sequence[Any], shapes: Sequence[str], files: Sequence[str]) -> Feeds:
    texts, paths = _by_input(shapes, inputs), _by_input(files, inputs)
    random = np.random.default_rng(0)
    return {
        each.name: _loaded(each, paths[each.name])
        if each.name in paths
        else _made_up(each, _shape_of(each, texts.get(each.name)), random)
        for each in inputs
    }
