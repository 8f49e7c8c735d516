"""Continues a prompt with a language model in ONNX, through the provider.

pip install onnxruntime-genai onnx-ir torch transformers
python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M -p int4 -e cpu -o smol
python examples/chat.py smol "The capital of France is"

Optimum's exports with a past work too.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

import autokernel.onnxruntime

TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


def head_size_of(export: Path) -> int:
    """The builder leaves it open in the model. It is 0 for other exports."""
    path = export / "genai_config.json"
    return json.loads(path.read_bytes())["model"]["decoder"]["head_size"] if path.exists() else 0


class Decoder:
    """A model and its cache. With a `capacity`, each past is its present, and is written in place."""

    def __init__(self, session: Any, capacity: int = 0, batch: int = 1, features: int = 0):
        self.session, self.length = session, 0
        self.inputs = {each.name: each for each in session.get_inputs()}
        self.presents = [each.name for each in session.get_outputs()[1:]]
        self.pasts = [name.replace("present", "past_key_values") for name in self.presents]
        self.cache: dict[str, Any] = {}
        self.binding = session.io_binding() if capacity else None
        for past in self.pasts:
            _, heads, _, declared = self.inputs[past].shape
            shape = (batch, heads, capacity, features or declared)
            self.cache[past] = np.zeros(shape, TYPES[self.inputs[past].type])
        self.on_host = all(memory.name == "Cpu" for memory in session.get_input_memory_infos())
        if self.binding:
            self.bind_cache(self.binding)

    def bind_cache(self, binding: Any) -> None:
        for past, present in zip(self.pasts, self.presents, strict=True):
            rows = self.cache[past]
            memory = ("cpu", 0, rows.dtype, rows.shape, rows.ctypes.data)
            binding.bind_input(past, *memory)
            binding.bind_output(present, *memory)

    def logits(self, tokens: Any) -> Any:
        """For the next tokens of each sequence."""
        batch, end = len(tokens), self.length + tokens.shape[1]
        positions = np.arange(self.length, end)
        feeds = {
            "input_ids": tokens,
            "attention_mask": np.ones((batch, end), np.int64),
            "position_ids": np.tile(positions, (batch, 1)),
            "cache_position": positions,
        }
        feeds = {name: array for name, array in feeds.items() if name in self.inputs}
        if self.binding:
            if not self.on_host:  # ONNX Runtime copies an input to the GPU when it is bound.
                self.bind_cache(self.binding)
            for name, array in feeds.items():
                self.binding.bind_cpu_input(name, array)
            self.binding.bind_output("logits")
            self.session.run_with_iobinding(self.binding)
            logits = self.binding.get_outputs()[-1].numpy()
        else:
            logits, *presents = self.session.run(None, feeds | self.cache)
            self.cache = self.cache | dict(zip(self.pasts, presents, strict=True))
        self.length = end
        return logits


def main() -> None:
    from transformers import AutoTokenizer

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("export", type=Path, help="a folder with model.onnx and tokenizer.json")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--backend", default="cpu")
    arguments = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(arguments.export)
    text = tokenizer.encode(arguments.prompt)
    if not text:
        parser.error("the prompt is empty")
    session = autokernel.onnxruntime.session(
        arguments.export / "model.onnx", backend=arguments.backend, fallback=False
    )
    features = head_size_of(arguments.export)
    decoder = Decoder(session, len(text) + arguments.tokens if features else 0, features=features)
    start = time.perf_counter()
    for _ in range(arguments.tokens):
        text.append(int(decoder.logits(np.array([text[decoder.length :]]))[0, -1].argmax()))
    print(tokenizer.decode(text))
    print(f"{arguments.tokens / (time.perf_counter() - start):.1f} tokens a second")


if __name__ == "__main__":
    main()
