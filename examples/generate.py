"""Generates text with a Transformers model, through torch.compile and our kernels.

pip install torch transformers
python examples/generate.py "What is the capital of France?"

With --seeded it downloads nothing: a small Llama has random weights, and its tokens are bytes.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

import autokernel.torch

Decode = Callable[[list[int]], str]


def pretrained(name: str, prompt: str) -> tuple[Any, list[int], Decode]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if tokenizer.chat_template:
        messages = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    tokens = tokenizer.encode(prompt, add_special_tokens=not tokenizer.chat_template)
    return model, tokens, lambda answer: tokenizer.decode(answer, skip_special_tokens=True)


def seeded(prompt: str) -> tuple[Any, list[int], Decode]:
    torch.manual_seed(0)
    sizes = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=512,
        intermediate_size=1536,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=2,
        eos_token_id=None,
    )
    model = transformers.LlamaForCausalLM(sizes)
    return model, list(prompt.encode()), lambda answer: repr(bytes(answer))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="What is the capital of France?")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--seeded", action="store_true", help="use random weights")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"])
    parser.add_argument("--cache", choices=["static", "dynamic"], default="static")
    parser.add_argument("--tokens", type=int, default=40, help="the most to generate")
    arguments = parser.parse_args()

    model, tokens, decode = (
        seeded(arguments.prompt)
        if arguments.seeded
        else pretrained(arguments.model, arguments.prompt)
    )
    dtype = arguments.dtype or ("float32" if arguments.device == "cpu" else "float16")
    model.to(arguments.device, getattr(torch, dtype)).eval()
    prompt = torch.tensor([tokens], device=arguments.device)

    def generate() -> tuple[list[int], float]:
        start = time.perf_counter()
        answer = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=arguments.tokens,
            do_sample=False,
            cache_implementation=arguments.cache,
            disable_compile=True,  # On a GPU, Transformers would otherwise bring in Inductor.
        )[0, len(tokens) :].tolist()
        return answer, time.perf_counter() - start

    generate()  # PyTorch, too, loads its kernels on first use.
    expected, eager_seconds = generate()

    model.forward = torch.compile(model.forward, backend="autokernel")
    with autokernel.torch.explain() as explanation:
        _, first_seconds = generate()
    generate()  # Whatever only a second answer compiles is not to be timed.
    answer, seconds = generate()

    print(decode(answer))
    print(f"\n{explanation}")
    print(f"The first answer, with compiling: {first_seconds:.1f} s")
    print(f"Tokens a second: {len(answer) / seconds:.1f}", end="")
    print(f"; in PyTorch alone, {len(expected) / eager_seconds:.1f}")
    pairs = enumerate(zip(answer, expected, strict=False))
    agreed = next((index for index, (a, b) in pairs if a != b), len(answer))
    print(f"The first {agreed} of {len(answer)} tokens are those of PyTorch alone")


if __name__ == "__main__":
    main()
