"""The models that the benchmark runs. Each is built or downloaded when it is first wanted."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from real_models import real_models

MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MATMULS = ((1536, 576), (2048, 5632))  # Columns and depth.


@dataclass
class Case:
    name: str
    find: Callable[[], Path]
    extent: int = 1  # Of a batch of images, a sentence, or a matmul's rows.
    kind: str = "models"  # Its group's name.
    form: str = "f32"
    source: "Case | None" = None  # The f32 model of another form.
    export: Path | None = None  # The folder of a user's language model.
    feed_sets: Sequence[dict[str, Any]] = ()  # A real model's.

    @property
    def whole(self) -> bool:
        """Whether the provider must take every node."""
        return not self.kind.startswith(("your", "real"))

    @functools.cached_property
    def path(self) -> Path:
        return self.find()

    @functools.cached_property
    def feeds(self) -> dict[str, Any]:
        random = np.random.default_rng(0)
        if self.feed_sets:
            return self.feed_sets[0]
        if self.source:
            return self.source.feeds
        if self.kind == "matmul":
            depth = inputs_of(self.path)[0].shape[1]
            return {"rows": random.standard_normal((self.extent, depth), np.float32)}
        if self.kind == "your models":
            return _feeds_for(self.path, random)
        if self.kind == "chat":
            return {}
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


def _feeds_for(path: Path, random: np.random.Generator) -> dict[str, Any]:
    """An open extent is 1 for the batch, 3 for an image's channels, 224 for its sides, else 128."""
    feeds = {}
    for each in inputs_of(path):
        usual = [1, 3, 224, 224] if len(each.shape) == 4 else [1, *[128] * 7]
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
        if kind == "mobilenet_v2":
            return networks.mobilenet_v2(weights)
        return (
            networks.mobilenet_v1(weights, swish=kind.endswith("swish"))
            if kind.startswith("mobilenet_v1")
            else networks.resnet(kind, weights)
        )

    return Case(kind, _kept(folder, kind, make), batch)


def _downloaded(folder: Path, name: str, file: str) -> Callable[[], Path]:
    def make() -> bytes:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(MINILM, f"onnx/{file}.onnx")).read_bytes()

    return _kept(folder, name, make)


def _minilm(folder: Path, tokens: int) -> Case:
    return Case(f"minilm_{tokens}", _downloaded(folder, "minilm", "model"), tokens)


def _in_form(folder: Path, source: Case, form: str, kind: str) -> Case:
    def find() -> Path:
        def make() -> bytes:
            import forms

            return forms.converted(source.path, form, source.feeds)

        return (
            source.path if form == "bf16" else _kept(folder, f"{source.path.stem}_{form}", make)()
        )

    return Case(f"{source.name} {form}", find, source.extent, kind, form, source)


def _matmul(folder: Path, rows: int, columns: int, depth: int) -> Case:
    def make() -> bytes:
        import forms

        return forms.one_matmul(columns, depth)

    find = _kept(folder, f"matmul_{columns}x{depth}", make)
    return Case(f"{rows}x{columns}x{depth}", find, rows, "matmul")


def _yours(path: Path) -> Case:
    return Case(path.stem, path.resolve, kind="your models")


def cpu_cases(folder: Path, others: Sequence[Path] = ()) -> Iterator[Case]:
    yield from (
        _network(folder, kind)
        for kind in ("resnet18", "resnet50", "mobilenet_v1", "mobilenet_v1_swish")
    )
    yield from (_minilm(folder, tokens) for tokens in (16, 128))
    yield from map(_yours, others)


def real_cases(folder: Path) -> Iterator[Case]:
    for each in real_models():
        find = _kept(folder / "real", each.name, each.make)
        yield Case(each.name, find, kind="real models", feed_sets=each.feeds)


def narrow_cases(folder: Path, others: Sequence[Path] = ()) -> Iterator[Case]:
    """Quantised, in f16, and with bf16 allowed."""
    images = [_network(folder, kind) for kind in ("resnet50", "mobilenet_v2")]
    text, kind = _minilm(folder, 128), "quantised models"
    yield from (_in_form(folder, each, "qdq", kind) for each in images)
    int8 = _downloaded(folder, "minilm_int8", "model_quantized")
    yield Case(f"{text.name} int8", int8, text.extent, kind, "int8", text)
    yield from (_in_form(folder, text, form, kind) for form in ("q4", "q4_int8"))
    for form in ("f16", "bf16"):
        yield from (_in_form(folder, each, form, f"{form} models") for each in (*images, text))
    for form, rows, shape in product(("q4", "q4_int8"), (32, 128, 512), MATMULS):
        yield _in_form(folder, _matmul(folder, rows, *shape), form, f"{form} matmul")
    for each in map(_yours, others):
        is_image = any(array.ndim == 4 for array in each.feeds.values())
        for form in ("qdq",) if is_image else ("int8", "q4_int8"):
            yield _in_form(folder, each, form, "your quantised models")


def _decoder(folder: Path, name: str, form: str) -> Case:
    def make() -> bytes:
        import decoders
        import networks

        if name != "smollm2":
            return decoders.decoder(decoders.BILLION, networks.seeded(1), form != "f32")
        return decoders.decoder(decoders.SMOLLM2, decoders.pretrained(SMOLLM2), form != "f32")

    return Case(f"{name} {form}", _kept(folder, f"{name}_{form}", make), kind="chat", form=form)


def _exported(export: Path) -> Case:
    path = next(export.glob("decoder_with_past_model.onnx"), export / "model.onnx")
    form = "q4_int8" if b"MatMulNBits" in path.read_bytes() else "f32"
    return Case(export.name, path.resolve, kind="chat", form=form, export=export)


def chat_cases(folder: Path, exports: Sequence[Path] = ()) -> Iterator[Case]:
    for name, form in (("smollm2", "q4_int8"), ("seeded1b", "q4_int8"), ("smollm2", "f32")):
        yield _decoder(folder, name, form)
    yield from map(_exported, exports)


def cuda_cases(folder: Path) -> Iterator[tuple[Case, int, str]]:
    """Each with its batch, and its precision."""
    for batch, precision in ((1, "f32"), (32, "f32"), (32, "tf32"), (32, "f16")):
        yield from (
            (_network(folder, kind, batch), batch, precision) for kind in ("resnet18", "resnet50")
        )
        yield from (
            (_minilm(folder, tokens), batch, precision) for tokens in (16, 128) if batch == 1
        )
