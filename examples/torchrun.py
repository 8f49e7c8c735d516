"""A matrix product shared between ranks: our ops run in each, and PyTorch joins the results.

torchrun --standalone --nproc-per-node 2 examples/torchrun.py
"""

import os

import torch
import torch.distributed as dist

import autokernel
import autokernel.torch as ops


def main() -> None:
    # NCCL needs a GPU for each rank.
    on_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpus else torch.device("cpu")
    dist.init_process_group("nccl" if on_gpus else "gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()

    torch.manual_seed(0)  # Every rank makes the same data, and takes its own slice of K.
    x, weights, bias = (torch.randn(shape).to(device) for shape in [(64, 512), (512, 256), (256,)])
    part = ops.gemm(x.tensor_split(ranks, 1)[rank], weights.tensor_split(ranks, 0)[rank])
    dist.all_reduce(part)
    result = ops.add(part, bias)

    torch.testing.assert_close(result, x @ weights + bias, rtol=1e-4, atol=1e-3)
    print(f"Rank {rank} of {ranks} is right: {autokernel.last_report()}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
