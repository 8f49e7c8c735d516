"""The gallery's formulas as PyTorch's users write them, for torch.compile."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def row_rms_norm(x: Tensor, gain: Tensor) -> Tensor:
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * gain


def row_layer_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, gain.shape, gain, bias)


def _padded(planes: Tensor, margin: int) -> Tensor:
    """Of the first two axes."""
    for axis in (0, 1):
        last = planes.shape[axis] - 1
        places = torch.arange(-margin, last + 1 + margin, device=planes.device)
        planes = planes.index_select(axis, places.clamp(0, last))
    return planes


def _near(padded: Tensor, down: int, right: int) -> Tensor:
    return padded[1 + down : padded.shape[0] - 1 + down, 1 + right : padded.shape[1] - 1 + right]


def sharpen_pixels(image: Tensor) -> Tensor:
    wide = _padded(image, 1).to(torch.int16)
    around = _near(wide, 0, -1) + _near(wide, 0, 1) + _near(wide, -1, 0) + _near(wide, 1, 0)
    return (2 * _near(wide, 0, 0) - (around >> 2)).clamp(0, 255).to(torch.uint8)


def grey(image: Tensor) -> Tensor:
    red, green, blue = image.int().unbind(-1)
    return ((77 * red + 150 * green + 29 * blue) >> 8).to(torch.uint8)


def corners(image: Tensor) -> Tensor:
    padded, weights = _padded(image, 2), {-1: 1, 0: 2, 1: 1}
    dx: Any = sum(w * (_near(padded, i, 1) - _near(padded, i, -1)) for i, w in weights.items())
    dy: Any = sum(w * (_near(padded, 1, i) - _near(padded, -1, i)) for i, w in weights.items())
    a, b, c = (
        sum(_near(product, i, j) for i in weights for j in weights)
        for product in (dx * dx, dy * dy, dx * dy)
    )
    return a * b - c * c - 0.04 * (a + b) * (a + b)


def equalize(image: Tensor) -> Tensor:
    levels = image.long().flatten()
    counts = torch.zeros(256, dtype=torch.int32, device=image.device)
    counts = counts.index_add(0, levels, torch.ones_like(levels, dtype=torch.int32))
    table = (counts.cumsum(0) * (255 / image.numel())).to(torch.uint8)
    return table[levels].view_as(image)


def bilinear(image: Tensor) -> Tensor:
    return functional.interpolate(image[None, None], scale_factor=0.75, mode="bilinear")[0, 0]


FORMULAS: dict[str, Callable[..., Tensor]] = {
    "row_rms_norm": row_rms_norm,
    "row_layer_norm": row_layer_norm,
    "row_softmax": lambda x: x.softmax(-1),
    "gated_gelu": lambda gate, value: functional.gelu(gate, approximate="tanh") * value,
    "matvec_i8": lambda matrix, vector: (matrix.int() * vector.int()).sum(-1, dtype=torch.int32),
    "dense_relu": lambda x, weights: (x @ weights).relu(),
    "distances": lambda queries, points: (queries[:, None] - points).abs().sum(-1),
    "embed": lambda table, tokens: table[tokens.long()] * table.shape[1] ** 0.5,
    "best_class": lambda scores: scores.argmax(-1).int(),
    "column_means": lambda x: x.mean(0),
    "sharpen_pixels": sharpen_pixels,
    "grey": grey,
    "corners": corners,
    "quarter_turn": lambda image: image.flip(0).T.contiguous(),
    "equalize": equalize,
    "bilinear": bilinear,
    "fir": lambda signal, taps: (signal.unfold(1, len(taps), 1) * taps).sum(-1),
    "running_sum": lambda signal: signal.cumsum(-1),
    "energy": lambda signal: (signal * signal).sum(-1),
}
