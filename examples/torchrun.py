"""Work shared between ranks: our kernels run in each, and PyTorch joins the results.

torchrun --standalone --nproc-per-node 2 examples/torchrun.py
"""

import os
from typing import Any

import torch
import torch.distributed as dist

import autokernel
import autokernel.torch as ops


def split_matmul(device: torch.device, rank: int, ranks: int) -> None:
    """With single ops. Each rank takes a slice of K."""
    x, weights, bias = (torch.randn(shape).to(device) for shape in [(64, 512), (512, 256), (256,)])
    part = ops.gemm(x.tensor_split(ranks, 1)[rank], weights.tensor_split(ranks, 0)[rank])
    dist.all_reduce(part)
    result = ops.add(part, bias)

    torch.testing.assert_close(result, x @ weights + bias, rtol=1e-4, atol=1e-3)
    print(f"Rank {rank} of {ranks} is right: {autokernel.last_report()}")


class SplitFeedForward(torch.nn.Module):  # type: ignore[misc]
    """A transformer's feed-forward layer, of which this rank has some of the hidden features."""

    def __init__(self, up: Any, down: Any, rank: int, ranks: int):
        super().__init__()

        def share(weights: torch.Tensor, axis: int) -> torch.nn.Parameter:
            return torch.nn.Parameter(weights.tensor_split(ranks, axis)[rank].clone())

        self.up_weight, self.up_bias = share(up.weight, 0), share(up.bias, 0)
        self.down_weight, self.down_bias = share(down.weight, 1), down.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = torch.nn.functional.gelu(x @ self.up_weight.T + self.up_bias)
        part = hidden @ self.down_weight.T
        dist.all_reduce(part)
        return x + part + self.down_bias


def split_layer(device: torch.device, rank: int, ranks: int) -> None:
    """With torch.compile. There is a network before the collective, and one after it."""
    up, down = torch.nn.Linear(256, 1024).to(device), torch.nn.Linear(1024, 256).to(device)
    layer = torch.compile(SplitFeedForward(up, down, rank, ranks), backend="autokernel")
    x = torch.randn(64, 256).to(device)
    with ops.explain() as explanation:
        result = layer(x)

    whole = x + down(torch.nn.functional.gelu(up(x)))
    torch.testing.assert_close(result, whole, rtol=1e-4, atol=1e-3)
    print(f"Rank {rank}'s layer is right: {explanation}")


def main() -> None:
    # NCCL needs a GPU for each rank.
    on_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpus else torch.device("cpu")
    dist.init_process_group("nccl" if on_gpus else "gloo")
    torch.manual_seed(0)  # Every rank makes the same data, and takes its own part.
    with torch.no_grad():
        split_matmul(device, dist.get_rank(), dist.get_world_size())
        split_layer(device, dist.get_rank(), dist.get_world_size())
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
