"""What `torch.compile(options=...)` may hold."""

import dataclasses
from collections.abc import Mapping

import torch


@dataclasses.dataclass(frozen=True)
class Options:
    allow_tf32: bool
    allow_f16: bool = False
    allow_bf16: bool = False
    allow_winograd: bool = True
    constant_weights: bool = True
    frozen_weights: bool = False
    pack_matrices: bool = False
    strict: bool = False


def options_from(given: Mapping[str, bool]) -> Options:
    names = [field.name for field in dataclasses.fields(Options)]
    for name, value in given.items():
        if name not in names:
            raise ValueError(f"there is no option {name!r}; expected one of {', '.join(names)}")
        if not isinstance(value, bool):
            raise TypeError(f"the option {name} is {value!r}; expected True or False")
    # PyTorch 2.9 has a new setting, and refuses to read the old one once that has been used.
    matmul = torch.backends.cuda.matmul
    precision = getattr(matmul, "fp32_precision", None)
    allow_tf32 = matmul.allow_tf32 if precision is None else precision == "tf32"
    return Options(**{"allow_tf32": allow_tf32, **given})
