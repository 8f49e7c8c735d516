import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import autokernel as ak
from autokernel._op import BUILTINS


def cases(torch, device):
    """(op name, arguments, keywords, the same in PyTorch's own ops)."""
    torch.manual_seed(0)

    def real(*shape):
        return torch.randn(shape, device=device, requires_grad=True)

    def byte(*shape):
        return torch.randint(256, shape, device=device, dtype=torch.uint8)

    def sharpen(x):
        rows, columns = (
            torch.arange(-1, n + 1, device=device).clamp(0, n - 1) for n in x.shape[:2]
        )
        p = x[rows][:, columns]
        return 2 * x - (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]) / 4

    def sharpen_lut(x, table):
        return table[sharpen(x.float()).ceil().clamp(0, 255).long()]

    functional = torch.nn.functional
    gelu = functional.gelu
    return [
        ("add", (real(3, 1, 33), real(5, 33)), {}, torch.add),
        ("add", (byte(7, 9).T, byte(9, 14)[:, ::2]), {}, torch.add),
        ("add", (real(9).detach().bfloat16(), real(9).detach().bfloat16()), {}, torch.add),
        ("lut", (byte(4, 5), real(256)), {}, lambda x, table: table[x.long()]),
        (
            "lut",
            (byte(3, 5), real(3, 256)),
            {"channel_axis": 0},
            lambda x, t: t.gather(1, x.long()),
        ),
        ("sharpen", (real(6, 9, 3),), {}, sharpen),
        ("sharpen_lut", (byte(6, 9, 3), byte(256)), {}, sharpen_lut),
        ("gemm", (real(2, 5, 7), real(7, 3)), {}, torch.matmul),
        (
            "gemm",
            (real(7, 5), real(3, 7), real(3), real(5, 3)),
            {"alpha": 0.5, "transpose_a": 1, "transpose_b": True, "activation": "gelu"},
            lambda a, b, bias, residual: gelu(0.5 * a.T @ b.T + bias + residual),
        ),
        ("gemm", (real(5, 7), real(7, 3)), {"activation": "clamp"}, lambda a, b: (a @ b).relu()),
        (
            "gemm",
            (real(5, 7), real(7, 3)),
            {"activation": "silu"},
            lambda a, b: functional.silu(a @ b),
        ),
        (
            "gemm",
            (real(5, 7), real(7, 3)),
            {"activation": "hard_swish"},
            lambda a, b: functional.hardswish(a @ b),
        ),
    ]


def test_every_op_is_registered_and_one_with_no_gradient_says_so(torch, device):
    ops, functional = torch.ops.autokernel, torch.nn.functional
    assert all(hasattr(ops, name) for name in BUILTINS)
    x, weights = torch.randn(2, 3, 6, 6, device=device), torch.randn(4, 3, 3, 3, device=device)
    for op, arguments, expected in [
        (ops.conv, (x, weights), functional.conv2d(x.cpu(), weights.cpu())),
        (ops.unary, ("tanh", x), x.tanh()),
        (ops.compare, ("less", x, x[0]), x < x[0]),
        (ops.where, (x > 0, x, x[0, 0]), torch.where(x > 0, x, x[0, 0])),
        (ops.softmax, (x, 1), x.softmax(1)),
        (ops.attention, (x, x, x), functional.scaled_dot_product_attention(x, x, x, scale=1)),
    ]:
        torch.testing.assert_close(op(*arguments), expected.to(device), atol=1e-4, rtol=1e-4)
        torch.library.opcheck(op, arguments, test_utils=("test_schema", "test_faketensor"))
    with pytest.raises(NotImplementedError, match="softmax has no gradient"):
        ops.softmax(x.requires_grad_()).sum().backward()


def test_gemms_scales_and_slopes_have_gradients(torch, device):
    shapes = [(5, 7), (7, 3), (3,), (3,)]
    a, b, scales, slopes = inputs = [
        torch.randn(each, device=device, requires_grad=True) for each in shapes
    ]
    ours = torch.ops.autokernel.gemm(a, b, activation="leaky_relu", scales=scales, slopes=slopes)
    results = ours, torch.nn.functional.prelu(a @ b * scales, slopes)
    gradients = [torch.autograd.grad(y.square().sum(), inputs) for y in results]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_ops_and_their_gradients_equal_pytorchs(torch, device):
    for name, arguments, keywords, reference in cases(torch, device):
        result = getattr(torch.ops.autokernel, name)(*arguments, **keywords)
        assert ak.last_report()[::2] == (device, "")
        expected = reference(*arguments)
        torch.testing.assert_close(result, expected, atol=1e-4, rtol=1e-4)
        if variables := [argument for argument in arguments if argument.requires_grad]:
            weights = torch.randn_like(expected)
            gradients = [torch.autograd.grad(y, variables, weights) for y in (result, expected)]
            torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_ops_pass_opcheck(torch, device):
    for name, arguments, keywords, _ in cases(torch, device):
        results = torch.library.opcheck(getattr(torch.ops.autokernel, name), arguments, keywords)
        assert set(results.values()) == {"SUCCESS"}


def test_one_compiled_graph_serves_any_size(torch, device):
    ops = torch.ops.autokernel

    def model(image, table, weights):
        pixels = ops.sharpen(ops.lut(ops.sharpen_lut(image, table), table.float() / 255))
        return ops.add(ops.gemm(pixels, weights, activation="gelu"), weights[0]).sin()

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    table = torch.from_numpy(ak.gamma_table(1.2)).to(device)
    weights = torch.randn(3, 8, device=device)
    for index, size in enumerate([(9, 11, 3), (20, 33, 3)]):
        image = torch.randint(256, size, device=device, dtype=torch.uint8)
        with torch.compiler.set_stance("fail_on_recompile" if index else "default"):
            result = compiled(image, table, weights)
        assert ak.last_report().backend == device
        torch.testing.assert_close(result, model(image, table, weights))


@pytest.fixture(scope="session")
def product(torch, user_ops):
    return ak.torch.register(user_ops["product"], "tests")


def test_a_users_op_can_be_registered(torch, device, product):
    a, b = torch.randn(5, 7, device=device), torch.randn(7, 3, device=device)
    torch.library.opcheck(product, (a, b))
    result = torch.compile(lambda a, b: product(a, b) + 1, fullgraph=True, backend="aot_eager")(
        a, b
    )
    assert ak.last_report().backend == device
    torch.testing.assert_close(result, a @ b + 1)


def test_bad_tensors_raise(torch):
    with pytest.raises(ValueError, match="x has type f64"):
        torch.ops.autokernel.add(torch.ones(2).double(), torch.ones(2).double())
    with pytest.raises(BufferError, match="require gradient"):
        ak.add(torch.ones(2, requires_grad=True), torch.ones(2))


def test_plain_functions_take_host_tensors(torch):
    x = torch.arange(6.0).view(2, 3)
    np.testing.assert_array_equal(ak.add(x.T, x.T), 2 * x.T.numpy())
    assert ak.add(x, x, out=x) is x
    assert x[1, 2] == 10


def late_ones(torch):
    """Ones that the current stream writes only after a long delay, and zeros until then."""
    values = torch.zeros(1 << 20, device="cuda")
    torch.cuda.synchronize()
    torch.cuda._sleep(1 << 30)
    return values.fill_(1)


def test_work_is_ordered_on_the_current_stream_with_no_wait(torch, cuda):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        for _ in range(2):  # The first round loads the kernels, which may wait.
            ones = late_ones(torch)
            result = torch.ops.autokernel.add(ones, ones) * 3
            was_finished = stream.query()
            assert (result == 6).all()
    assert not was_finished
    assert ak.last_report().backend == "cuda"


def test_ops_replay_in_a_cuda_graph(torch, cuda):
    a = torch.zeros(64, 64, device=cuda)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = torch.ops.autokernel.gemm(torch.ops.autokernel.add(a, a), a)
    a.fill_(1)
    graph.replay()
    assert (result == 128).all()


def test_plain_functions_wait_for_a_cuda_arrays_stream(torch, cuda):
    with torch.cuda.stream(torch.cuda.Stream()):
        ones = late_ones(torch)
        twos = ak.add(ones, ones)
        assert (twos.shape, twos.dtype, ak.last_report().backend) == ((1 << 20,), "float32", "cuda")
        assert (torch.from_dlpack(ak.add(twos, np.float32(1))) == 3).all()
    with pytest.raises(ValueError, match="an array is on cuda:0"):
        ak.add(ones, ones, backend="cpu")
    with pytest.raises(RuntimeError, match="y is on cpu"):
        torch.ops.autokernel.add(ones, torch.ones(1))


def test_each_rank_of_a_torchrun_job_runs_the_ops(torch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    example = Path(__file__).parents[2] / "examples" / "torchrun.py"
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}", example]
    output = subprocess.check_output(
        command, text=True, timeout=300, env={**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    )
    assert "Rank 0 of 2 is right" in output
    assert "Rank 1 of 2 is right" in output
    assert output.count("layer is right: AutoKernel ran") == output.count("as 2 networks") == 2
    assert "it communicates between ranks" in output
