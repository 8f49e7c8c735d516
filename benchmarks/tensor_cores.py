"""Attention, gemm, conv and quantised matmuls on CUDA, beside PyTorch's kernels, with both in CUDA graphs."""

import itertools
import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from contest import Results, Run, parser_for
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import conv2d, linear, scaled_dot_product_attention

from autokernel._op import BUILTINS
from autokernel.torch._tensors import context_of, memory_of

ops = torch.ops.autokernel
TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
GEMMS = [
    (4096, 4096, 4096), (2048, 11008, 4096), (6304, 768, 3072), (6304, 3072, 768), (1576, 2304, 768),
    (512, 3072, 768), (197, 768, 3072), (128, 4096, 4096), (16, 14336, 4096), (777, 1033, 901),
    (2048, 768, 3072), (1576, 3072, 768),
]  # fmt: skip
# Batch, side, channels, filters and stride, of 3x3 layers.
CONVS = [
    (1, 56, 64, 64, 1), (1, 14, 256, 256, 1), (32, 56, 64, 64, 1), (32, 56, 128, 128, 2),
    (32, 14, 256, 256, 1), (32, 7, 512, 512, 1), (32, 35, 96, 96, 1), (2, 64, 320, 320, 1),
]  # fmt: skip
# A decoder reads each matrix once for a token, so a graph takes turns among this many bytes of them.
STREAMED_BYTES = 100e6
CALLS, BLOCK = 20, 32

# Ours comes first. Each contender has the calls of one graph.
Contenders = dict[str, list[Run]]


def random(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype)


def attention(batch: int, queries: int, keys: int, features: int, causal: bool) -> Contenders:
    key_heads = 32 if queries > 1 else 8
    query = random(batch, queries, 32, features).transpose(1, 2)
    key, value = (random(batch, keys, key_heads, features).transpose(1, 2) for _ in "kv")

    def peer(backend: SDPBackend) -> torch.Tensor:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(
                query, key, value, is_causal=causal, enable_gqa=key_heads < 32
            )

    runs = {
        "ours": partial(ops.attention, query, key, value, scale=features**-0.5, causal=causal),
        "cuDNN": partial(peer, SDPBackend.CUDNN_ATTENTION),
        "flash": partial(peer, SDPBackend.FLASH_ATTENTION),
    }
    return {who: [run] * CALLS for who, run in runs.items()}


def gemm(m: int, n: int, k: int, dtype: torch.dtype) -> Contenders:
    a, weights = random(m, k, dtype=dtype), random(n, k, dtype=dtype)
    return {
        "ours": [partial(ops.gemm, a, weights.T)] * CALLS,
        "cuBLAS": [partial(linear, a, weights)] * CALLS,
    }


def conv(batch: int, side: int, channels: int, filters: int, stride: int) -> Contenders:
    x = random(batch, side, side, channels).permute(0, 3, 1, 2)
    weights = random(filters, 3, 3, channels).permute(0, 3, 1, 2)
    peer = partial(conv2d, x, weights, stride=stride, padding=1)
    result = torch.empty_like(peer())
    window = dict.fromkeys(["pad_top", "pad_left", "pad_bottom", "pad_right"], 1)
    window |= {"stride_x": stride, "stride_y": stride}

    def ours() -> torch.Tensor:  # torch.ops would give it a result whose channels are not last.
        sources, targets = [memory_of(x), memory_of(weights)], [memory_of(result)]
        BUILTINS["conv"]._run(context_of(x.device), sources, targets, window, outputs_are_new=True)
        return result

    return {"ours": [ours] * CALLS, "cuDNN": [peer] * CALLS}


def int8(m: int, n: int, k: int) -> Contenders:
    a, weights = (
        torch.randint(-128, 128, (rows, k), device="cuda", dtype=torch.int8) for rows in (m, n)
    )
    return {
        "ours": [partial(ops.quantized_matmul, a, weights.T, to="i32")] * CALLS,
        "cuBLAS": [partial(torch._int_mm, a, weights.T)] * CALLS,
    }


def block_matmul(m: int, n: int, k: int, bits: int) -> Contenders:
    a = random(m, k)
    contenders: Contenders = {"ours": [], "cuBLAS f16": []}
    for _ in range(1 + int(STREAMED_BYTES / (n * k * bits / 8))):
        steps = torch.randint(2**bits, (n, k // BLOCK, BLOCK), device="cuda", dtype=torch.uint8)
        scales = random(n, k // BLOCK) / 2**bits
        stored = steps[..., ::2] | steps[..., 1::2] << 4 if bits == 4 else steps
        weights = ((steps.half() - 2 ** (bits - 1)) * scales[..., None]).view(n, k)
        contenders["ours"].append(partial(ops.block_matmul, a, stored, scales, bits=bits))
        contenders["cuBLAS f16"].append(partial(linear, a, weights))
    return {who: calls * math.ceil(CALLS / len(calls)) for who, calls in contenders.items()}


def cases() -> Iterator[tuple[str, str, Callable[[], Contenders]]]:
    for features, causal in itertools.product((64, 128), (False, True)):
        for batch, tokens in (8, 512), (1, 2048), (1, 8192):
            group = f"attention {features}{' causal' * causal}"
            make = partial(attention, batch, tokens, tokens, features, causal)
            yield group, f"{batch}x{tokens}", make
    for batch, keys in (1, 512), (1, 4096), (1, 32768), (16, 2048):
        yield (
            "attention decoding",
            f"{batch}x{keys}",
            partial(attention, batch, 1, keys, 128, False),
        )
    for (kind, dtype), (m, n, k) in itertools.product(TYPES.items(), GEMMS):
        yield f"linear {kind}", f"{m}x{n}x{k}", partial(gemm, m, n, k, dtype)
    for layer in CONVS:
        batch, side, channels, filters, stride = layer
        name = f"{batch}x{side}x{side}x{channels} to {filters}, stride {stride}"
        yield "conv f16", name, partial(conv, *layer)
    # The peer takes no others.
    for m, n, k in (each for each in GEMMS if each[0] > 16 and each[1] % 8 == each[2] % 8 == 0):
        yield "linear int8", f"{m}x{n}x{k}", partial(int8, m, n, k)
    for bits, m in itertools.product((4, 8), (1, 16, 512)):
        for n, k in (4096, 4096), (14336, 4096), (4096, 14336):
            yield f"{bits}-bit, m = {m}", f"{n}x{k}", partial(block_matmul, m, n, k, bits)


def replayed(calls: list[Run]) -> Run:
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for call in calls:
            call()
    return lambda: (graph.replay(), torch.cuda.synchronize())


def difference(ours: Any, theirs: Any) -> float:
    return float((ours.float() - theirs.float()).norm() / theirs.float().norm())


def main() -> None:
    parser = parser_for(__doc__, rounds=5, turn=0.01)
    arguments, _ = parser.parse_known_args()
    results = Results(arguments.rounds, arguments.turn)
    results.note("device", torch.cuda.get_device_name())
    results.note("PyTorch", torch.__version__)
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    wrong = []
    for group, name, make in cases():
        if not re.search(arguments.filter, f"{group} {name}"):
            continue
        contenders = make()
        ours, *others = (calls[0]() for calls in contenders.values())
        allowed = max(4 * torch.finfo(ours.dtype).eps, 1e-5) if ours.is_floating_point() else 0
        if all(difference(ours, theirs) <= allowed for theirs in others):
            results.hold(group, name, {who: replayed(calls) for who, calls in contenders.items()})
        else:
            wrong.append(f"{group} {name}")
    results.finish(arguments.json)
    if wrong:
        sys.exit(f"The results differ: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
