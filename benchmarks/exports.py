"""Exports pretrained PyTorch models to ONNX, as their users would."""

import io
import warnings
from typing import Any

import torch


def _exported(module: Any, examples: dict[str, Any], open_axes: dict[str, list[int]]) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(map(torch.from_numpy, examples.values())),
            file,
            input_names=list(examples),
            dynamic_axes=open_axes,
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def from_timm(name: str, examples: dict[str, Any]) -> bytes:
    import timm

    return _exported(timm.create_model(name, pretrained=True, exportable=True), examples, {})


def from_transformers(
    kind: str,
    name: str,
    examples: dict[str, Any],
    open_axes: dict[str, list[int]],
    part: str = "",
) -> bytes:
    """Of the first output of the model, or of its submodule `part`."""
    import transformers

    class FirstOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            model = getattr(transformers, kind).from_pretrained(name, attn_implementation="eager")
            model.config.use_cache = False
            self.inner = model.get_submodule(part)

        def forward(self, *inputs: Any) -> Any:
            return self.inner(**dict(zip(examples, inputs, strict=True)))[0]

    return _exported(FirstOutput(), examples, open_axes)
