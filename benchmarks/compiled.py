"""Seeded models under torch.compile: our back end beside Inductor, or beside eager PyTorch.

Inductor has channels last, CUDA graphs and cuDNN's search for its fastest kernels. Its caches start
empty, but for that search's. For the time to the first result, ours compiles first, so it is ours
that pays for whatever Dynamo loads on first use. Only the first model finds Inductor quite cold; to
time another so, run it alone with --filter.
"""

import contextlib
import copy
import functools
import os
import re
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
import torchvision
import transformers
from contest import Results, Run, parser_for

import autokernel.torch

PROMPT_TOKENS, CACHE_TOKENS = 128, 1024


class Case(NamedTuple):
    model: Any
    # From the model or its compiled form: a run that only enqueues, and what must precede each.
    prepare: Callable[[Any], tuple[Run, Run]]
    quantised: Any = None  # What ours runs instead.


class BlockLinear(torch.nn.Module):  # type: ignore[misc]
    """In 4 bits, with blocks of 32. The given layer's weights are rounded to match."""

    def __init__(self, layer: torch.nn.Linear):
        super().__init__()
        blocks = layer.weight.view(layer.out_features, -1, 32)
        scales = blocks.abs().amax(-1, keepdim=True) / 7
        steps = (blocks / scales).round().clamp(-8, 7)
        blocks.copy_(steps * scales)
        nibbles = (steps + 8).to(torch.uint8)
        self.register_buffer("nibbles", nibbles[..., ::2] | nibbles[..., 1::2] << 4)
        self.register_buffer("scales", scales.squeeze(-1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.autokernel.block_matmul(x, self.nibbles, self.scales)


def in_four_bits(make: Callable[[], Case]) -> Case:
    case = make()
    layers = [each for each in case.model.modules() if isinstance(each, torch.nn.Linear)]
    replaced = {id(layer): BlockLinear(layer) for layer in layers}
    return case._replace(quantised=copy.deepcopy(case.model, replaced))


def image_case(name: str, batch: int, device: str, dtype: torch.dtype, small: bool) -> Case:
    side = 64 if small else 224
    sizes = {"image_size": side} if name == "vit_b_16" else {}
    model = getattr(torchvision.models, name)(**sizes).to(device)
    # As they are initialised, these would overflow or vanish in f16, and ViT would give only zeros.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    model(torch.randn(8, 3, side, side, device=device))
    if name == "vit_b_16":
        torch.nn.init.normal_(model.heads.head.weight, std=0.02)
    images = torch.randn(batch, 3, side, side).to(device, dtype, memory_format=torch.channels_last)
    model.to(dtype, memory_format=torch.channels_last).eval()

    def prepare(module: Any) -> tuple[Run, Run]:
        return functools.partial(module, images.to(next(module.parameters()).dtype)), lambda: None

    return Case(model, prepare)


def bert_case(batch: int, device: str, dtype: torch.dtype, small: bool) -> Case:
    sizes = transformers.BertConfig(num_hidden_layers=2 if small else 12)
    with torch.device(device):
        model = transformers.BertModel(sizes, add_pooling_layer=False).to(dtype).eval()
    tokens = torch.randint(sizes.vocab_size, (batch, 32 if small else 512), device=device)
    return Case(model, lambda module: (lambda: module(tokens)[0], lambda: None))


def decoder_case(device: str, dtype: torch.dtype, small: bool) -> Case:
    """It has the sizes of Llama 3.2 1B."""
    sizes = transformers.LlamaConfig(
        vocab_size=1024 if small else 128256,
        hidden_size=512 if small else 2048,
        intermediate_size=1024 if small else 8192,
        num_hidden_layers=2 if small else 16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    with torch.device(device):
        model = transformers.LlamaForCausalLM(sizes).to(dtype).eval()
    prompt = torch.randint(sizes.vocab_size, (1, PROMPT_TOKENS), device=device)
    token = prompt[:, :1].clone()

    def prepare(module: Any) -> tuple[Run, Run]:
        cache = transformers.StaticCache(config=sizes, max_cache_len=CACHE_TOKENS)
        getattr(module, "_orig_mod", module)(prompt, past_key_values=cache)
        length = PROMPT_TOKENS

        def make_room() -> None:
            nonlocal length
            length += 1
            if length >= CACHE_TOKENS:
                cache.reset()
                length = 1

        return lambda: module(token, past_key_values=cache).logits, make_room

    return Case(model, prepare)


def cases(device: str, dtype: str | None, small: bool) -> Iterator[tuple[str, str, Run]]:
    """Each one's group and name, and a function that makes it."""
    half, brain = ("float16", "bfloat16") if device == "cuda" else ("float32", "float32")
    setting = device, getattr(torch, dtype or half), small
    for batch in (1, 2 if small else 32):
        for name in ("resnet50", "efficientnet_b0", "vit_b_16"):
            yield "models", f"{name}/{batch}", functools.partial(image_case, name, batch, *setting)
        yield "models", f"bert_base/{batch}", functools.partial(bert_case, batch, *setting)
    setting = device, getattr(torch, dtype or brain), small
    decoder = functools.partial(decoder_case, *setting)
    yield "decoder", "token", decoder
    yield "decoder", "token_4_bit", functools.partial(in_four_bits, decoder)


def finishing(run: Run, before: Run, device: str) -> Run:
    def finish() -> Any:
        before()
        result = run()
        if device == "cuda":
            torch.cuda.synchronize()
        return result

    return finish


def recorded(run: Run, before: Run) -> Run:
    """Eager PyTorch's kernels, as one CUDA graph."""
    before()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        run()
    return graph.replay  # type: ignore[no-any-return]


def contest(group: str, name: str, case: Case, arguments: Any, results: Results) -> bool:
    """Returns whether our result is about as near to f32's as eager PyTorch's is."""
    exact = case.prepare(copy.deepcopy(case.model).float())[0]()

    def error_of(result: Any) -> float:
        return float((result.float() - exact).norm() / exact.norm())

    eager, before_eager = case.prepare(case.model)
    errors = {"eager": error_of(finishing(eager, before_eager, arguments.device)())}
    settings: dict[str, dict[str, Any]] = {
        "ours": {"backend": "autokernel", "options": dict.fromkeys(arguments.option, True) or None}
    }
    if "inductor" in arguments.peers:
        settings["inductor"] = {"mode": "reduce-overhead" if arguments.device == "cuda" else None}
    runs, starts = {}, {}
    for who, keywords in settings.items():
        start = time.perf_counter()
        model = (case.quantised or case.model) if who == "ours" else case.model
        module = torch.compile(model, dynamic=False, **keywords)
        starts[who] = time.perf_counter() - start
        runs[who] = finishing(*case.prepare(module), arguments.device)
        start = time.perf_counter()
        first = runs[who]()
        starts[who] += time.perf_counter() - start
        errors[who] = error_of(first)
        del first  # Inductor records its graphs only while it may overwrite its results.
        for _ in range(3):
            runs[who]()
    if "eager" in arguments.peers:
        replay = recorded(eager, before_eager) if arguments.device == "cuda" else eager
        runs["eager"] = finishing(replay, before_eager, arguments.device)

    with autokernel.torch.explain() as explanation:
        runs["ours"]()
    results.note(f"{name} ran", str(explanation))
    results.note(f"{name} errors", ", ".join(f"{who} {each:.2g}" for who, each in errors.items()))
    if len(runs) > 1:
        results.hold(group, name, runs)
    else:
        seconds = min(timeit.repeat(runs["ours"], number=10, repeat=arguments.rounds)) / 10
        results.note(f"{name} alone", f"{1e3 * seconds:.4g} ms")
    # At a second batch size, Inductor's caches are no longer cold.
    if "inductor" in starts and (name.endswith("/1") or name == "token"):
        results.record("first result", name, starts["inductor"] / starts["ours"], starts, "s")
    else:
        results.note(f"{name} first result", f"{starts['ours']:.3g} s")
    return explanation.networks > 0 and errors["ours"] <= max(2 * errors["eager"], 1e-3)


def main() -> None:
    parser = parser_for(__doc__, rounds=5, turn=0.1)
    parser.add_argument(
        "--peers",
        nargs="*",
        choices=["inductor", "eager"],
        default=["inductor"],
        help="eager is in a CUDA graph; with none, ours runs alone",
    )
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"])
    parser.add_argument("--option", nargs="*", default=[], help="options of ours to turn on")
    parser.add_argument("--small", action="store_true", help="shrink everything, for a check")
    arguments, _ = parser.parse_known_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch has no CUDA device; try --device cpu")

    torch.backends.cudnn.benchmark = True
    results = Results(arguments.rounds, arguments.turn)
    on_gpu = arguments.device == "cuda"
    results.note("device", torch.cuda.get_device_name() if on_gpu else autokernel.devices()[0].name)
    results.note("PyTorch", torch.__version__)
    torch.backends.cudnn.allow_tf32 = False  # The reference is to be in f32.
    wrong = []
    with contextlib.ExitStack() as stack:
        caches = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=caches, TRITON_CACHE_DIR=f"{caches}/triton")
        stack.enter_context(torch.no_grad())
        for group, name, make in cases(arguments.device, arguments.dtype, arguments.small):
            if re.search(arguments.filter, f"{group} {name}"):
                torch.compiler.reset()
                torch.manual_seed(0)
                if not contest(group, name, make(), arguments, results):
                    wrong.append(name)
    results.finish(arguments.json)
    if wrong:
        sys.exit(f"Ours did not run, or its error is over twice eager's: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
