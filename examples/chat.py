"""Continues a prompt with a language model from Optimum's exporter, through the provider.

pip install "optimum-onnx[onnxruntime]" accelerate
optimum-cli export onnx --model HuggingFaceTB/SmolLM2-135M --task text-generation-with-past smol
python examples/chat.py smol "The capital of France is"
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import autokernel.onnxruntime


def continuation(session: Any, prompt: Sequence[int]) -> Iterator[int]:
    """The likeliest next token, for ever. Each run has a longer cache than the last."""
    cache = {
        each.name: np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
        for each in session.get_inputs()
        if each.name.startswith("past_key_values")
    }
    tokens, length = np.array([prompt]), 0
    while True:
        positions = np.arange(length, length + tokens.size)[None]
        length += tokens.size
        mask = np.ones((1, length), np.int64)
        feeds = {"input_ids": tokens, "attention_mask": mask, "position_ids": positions}
        logits, *present = session.run(None, feeds | cache)
        cache = dict(zip(cache, present, strict=True))
        tokens = logits[:, -1:].argmax(-1)
        yield tokens.item()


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
    prompt = tokenizer.encode(arguments.prompt)
    if not prompt:
        parser.error("the prompt is empty")
    session = autokernel.onnxruntime.session(
        arguments.export / "model.onnx", backend=arguments.backend, fallback=False
    )
    start = time.perf_counter()
    tokens = list(islice(continuation(session, prompt), arguments.tokens))
    print(tokenizer.decode(prompt + tokens))
    print(f"{len(tokens) / (time.perf_counter() - start):.1f} tokens a second")


if __name__ == "__main__":
    main()
