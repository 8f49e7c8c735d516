"""The models that the benchmark runs. Each is built or downloaded when it is first wanted."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

MINILM = "Xenova/all-MiniLM-L6-v2"


@dataclass
class Case:
    name: str
    find: Callable[[], Path]
    extent: int = 1  # Of a batch of images, or of a sentence.
    kind: str = "models"  # Or "partly claimed models", "chat" or "your models".

    @property
    def whole(self) -> bool:
        """Whether the provider must take every node."""
        return self.kind in ("models", "chat")

    @functools.cached_property
    def path(self) -> Path:
        return self.find()

    @functools.cached_property
    def feeds(self) -> dict[str, Any]:
        random = np.random.default_rng(0)
        if self.kind == "your models":
            return _feeds_for(self.path, random)
        if self.kind == "chat":
            return _feeds_for(self.path, random, first_token=True)
        if self.name.startswith("minilm"):
            words = random.integers(0, 30522, (1, self.extent))
            return {
                "input_ids": words,
                "attention_mask": words * 0 + 1,
                "token_type_ids": words * 0,
            }
        return {"image": random.standard_normal((self.extent, 3, 224, 224), np.float32)}


def inputs_of(path: Path) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(path, options).get_inputs()


def _feeds_for(
    path: Path, random: np.random.Generator, first_token: bool = False
) -> dict[str, Any]:
    """An open extent is 1 for the batch, 3 for an image's channels, 224 for its sides, else 128."""
    feeds = {}
    for each in inputs_of(path):
        usual = [1, 3, 224, 224] if len(each.shape) == 4 else [1, *[128] * 7]
        if first_token:
            usual = [1, 1, 0, 1]
        shape = [
            given if isinstance(given, int) else usual[i] for i, given in enumerate(each.shape)
        ]
        is_float = each.type == "tensor(float)"
        feeds[each.name] = (
            random.standard_normal(shape, np.float32) if is_float else np.ones(shape, np.int64)
        )
    return feeds


def _kept(folder: Path, name: str, make: Callable[[], bytes]) -> Callable[[], Path]:
    def find() -> Path:
        path = folder / f"{name}.onnx"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".tmp").write_bytes(make())
            path.with_suffix(".tmp").replace(path)
        return path

    return find


def _network(folder: Path, kind: str, batch: int = 1) -> Case:
    def make() -> bytes:
        import networks

        weights = networks.seeded(1)
        return (
            networks.mobilenet_v1(weights, swish=kind.endswith("swish"))
            if kind.startswith("mobilenet_v1")
            else networks.resnet(kind, weights)
        )

    return Case(kind, _kept(folder, kind, make), batch)


def _minilm(folder: Path, tokens: int, file: str = "model") -> Case:
    def make() -> bytes:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(MINILM, f"onnx/{file}.onnx")).read_bytes()

    name, kind = (
        ("minilm", "models") if file == "model" else ("minilm_int8", "partly claimed models")
    )
    return Case(f"{name}_{tokens}", _kept(folder, name, make), tokens, kind)


def cpu_cases(folder: Path, others: Sequence[Path] = ()) -> Iterator[Case]:
    yield from (
        _network(folder, kind)
        for kind in ("resnet18", "resnet50", "mobilenet_v1", "mobilenet_v1_swish")
    )
    for file in ("model", "model_quantized"):
        yield from (_minilm(folder, tokens, file) for tokens in (16, 128))
    yield from (Case(path.stem, path.resolve, kind="your models") for path in others)


def chat_case(export: Path) -> Case:
    return Case(export.name, (export / "model.onnx").resolve, kind="chat")


def cuda_cases(folder: Path) -> Iterator[tuple[Case, int, str]]:
    """Each with its batch, and its precision."""
    for batch, precision in ((1, "f32"), (32, "f32"), (32, "tf32"), (32, "f16")):
        yield from (
            (_network(folder, kind, batch), batch, precision) for kind in ("resnet18", "resnet50")
        )
        yield from (
            (_minilm(folder, tokens), batch, precision) for tokens in (16, 128) if batch == 1
        )
