import copy
import gc
import math
import random
import weakref

import pytest


@pytest.fixture(autouse=True)
def inference(torch):
    torch.manual_seed(0)
    torch._dynamo.reset()
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


@pytest.fixture
def explain(torch):
    from autokernel.torch import explain

    return explain


@pytest.fixture
def check(torch, explain):
    """Calls a function and its compiled form on copies of the inputs, and compares everything."""

    def compare(compiled, function, *inputs, left=(), tolerance=1e-4):
        ours, theirs = copy.deepcopy(inputs), copy.deepcopy(inputs)
        with explain() as report:
            result = compiled(*ours)
        assert [each.op for each in report.left] == list(left), report
        assert report.kernels
        close = {"rtol": tolerance, "atol": tolerance, "equal_nan": True}
        torch.testing.assert_close(result, function(*theirs), **close)
        torch.testing.assert_close(ours, theirs, **close)
        return report

    return compare


def compiled(torch, function, dynamic=None, **options):
    return torch.compile(
        function, backend="autokernel", fullgraph=True, dynamic=dynamic, options=options or None
    )


def convnet(torch):
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.Conv2d(8, 8, 3, padding="same", groups=8, bias=False),
        nn.GroupNorm(2, 8),
        nn.SiLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(8, 5),
    )
    model[1].running_mean.normal_()
    model[1].running_var.uniform_(0.5, 2)
    return model.eval()


def decoder(torch):
    """A layer as Transformers writes Llama's, with a static cache."""
    nn = torch.nn

    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = nn.Embedding(20, 32)
            self.scale = nn.Parameter(torch.rand(32))
            self.projection = nn.Linear(32, 64)
            self.head = nn.Linear(32, 20, bias=False)

        def forward(self, tokens, keys, values, length):
            x, count = self.embedding(tokens), tokens.shape[1]
            positions = torch.arange(count, device=x.device) + length
            angles = positions[:, None].float() * 0.5 ** torch.arange(4, device=x.device)
            angles = torch.cat((angles, angles), -1)
            cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
            wide = x.float()
            normal = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
            heads = self.projection(self.scale * normal.to(x.dtype)).view(1, count, 8, 8)
            q, k, v = heads.transpose(1, 2).split([4, 2, 2], 1)
            q, k = (y * cos + torch.cat((-y[..., 4:], y[..., :4]), -1) * sin for y in (q, k))
            keys.index_copy_(2, positions, k)
            values.index_copy_(2, positions, v)
            length.add_(count)
            mask = torch.arange(keys.shape[2], device=x.device) <= positions[:, None]
            mixed = nn.functional.scaled_dot_product_attention(
                q, keys, values, mask, enable_gqa=True
            )
            return self.head(x + mixed.transpose(1, 2).reshape(1, count, 32))

    return Decoder().eval()


TOLERANCES = {"float32": 1e-4, "float16": 1e-2, "bfloat16": 6e-2}


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_a_convolutional_network_is_taken_whole(torch, device, check, dtype):
    model = convnet(torch).to(device, getattr(torch, dtype))
    x = torch.randn(2, 3, 12, 10).to(device, getattr(torch, dtype))
    report = check(compiled(torch, model), model, x, tolerance=TOLERANCES[dtype])
    assert (report.networks, report.taken) == (1, 11)
    assert any(kernel.startswith("conv") for kernel in report.kernels)
    assert not any(kernel.startswith("batch_norm") for kernel in report.kernels)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_a_decoder_updates_its_cache_in_place(torch, device, explain, dtype):
    model = decoder(torch).to(device, getattr(torch, dtype))
    step = compiled(torch, model, strict=True)
    ours = [*(model.scale.new_zeros(1, 2, 16, 8) for _ in "kv"), torch.tensor(0, device=device)]
    theirs = copy.deepcopy(ours)
    tokens = torch.randint(20, (1, 11), device=device).split([3] + [1] * 8, 1)
    with explain() as report:
        results = [step(tokens[0], *ours)]
    results += [step(each, *ours) for each in tokens[1:]]  # A GPU records and replays these.
    close = {"rtol": TOLERANCES[dtype], "atol": TOLERANCES[dtype]}
    torch.testing.assert_close(results, [model(each, *theirs) for each in tokens], **close)
    torch.testing.assert_close(ours, theirs, **close)
    ops = {kernel.partition(".")[0] for kernel in report.kernels}
    assert ops >= {"attention", "rms_norm", "rotary", "scatter_rows"}


def test_one_network_serves_every_length(torch, device, check):
    layer = torch.nn.MultiheadAttention(16, 2, batch_first=True).to(device).eval()

    def function(x, padding):
        y, _ = layer(x + torch.arange(x.shape[1], device=device)[:, None], x, x, padding)
        return y[:, : x.shape[1] // 2].flatten(1) / x.shape[1], y.shape[1] + 1

    run = compiled(torch, function, dynamic=True)
    networks = set()
    for batch, length in [(3, 7), (2, 12), (5, 33), (3, 7)]:
        padding = torch.arange(length, device=device).expand(batch, -1) > 4
        report = check(run, function, torch.randn(batch, length, 16, device=device), padding)
        networks |= report._taken.keys()
    assert len(networks) == 1


@pytest.mark.parametrize("settings", [{}, {"norm_first": True, "activation": "gelu"}])
def test_pytorchs_fused_transformer_layers_are_taken_apart(torch, device, check, settings):
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, **settings)
    layer.to(device).eval()

    def function(x, padding, future):
        attended, _ = layer.self_attn(x, x, x, padding, need_weights=False)
        return layer(x), layer(x, future), layer(x, None, padding), attended

    future = torch.ones(5, 5, dtype=torch.bool, device=device).triu(1)
    inputs = torch.randn(2, 5, 16, device=device), future[2:4], future
    # On CUDA, PyTorch's fused layer takes GELU's tanh form.
    check(compiled(torch, function), function, *inputs, tolerance=1e-3 if settings else 1e-4)


def test_self_attention_needs_no_copies_and_fuses_its_residual(torch, device, check):
    layer = torch.nn.MultiheadAttention(16, 2).to(device).eval()

    def function(x):
        y = x.transpose(0, 1)
        return x + layer(y, y, y, need_weights=False)[0].transpose(0, 1)

    report = check(compiled(torch, function), function, torch.randn(3, 5, 16, device=device))
    assert {kernel.partition(".")[0] for kernel in report.kernels} == {"gemm", "attention"}


def op_cases(torch):
    """Functions of floats of shape (2, 4, 6, 6), and of integers below 4 of shape (2, 6)."""
    f = torch.nn.functional
    attend = f.scaled_dot_product_attention
    return {
        "arithmetic": lambda x, i: [
            *(2 - x, 1 / x, x**3, x.add(x, alpha=2), i / 3, (i - 2) // 3, (i - 2) % 3, ~i),
            *(x.clamp(1, -1), x.sign(), (i > 1) & (i != 3), torch.where(x > 0, x, -math.inf)),
            *(f.gelu(x), f.hardswish(x), f.softplus(x), f.elu(x), (x * 9).int(), i.bool()),
        ],
        "reductions": lambda x, i: [
            *(x.sum((1, -1)), x.mean(), x.var(1), x.amin(2, True), *x.max(-1), x.argmin(), i.sum()),
            *((i > 2).any(1), i.cumsum(1), *x.topk(2), x.softmax(1), x.log_softmax(-1)),
            *(f.normalize(x), f.layer_norm(x, [6, 6]), f.rms_norm(x, [6]), f.instance_norm(x)),
        ],
        "indexing": lambda x, i: [
            *(x[:, i - 4], x[:, i, :, i[0]], x[0, 0].gather(0, i), x[0, 0].scatter(0, i, 5.0)),
            *(x[:, -1, 1::2] * 2, x.flip(1), x.roll(2, 3), x.tril(1), i.repeat(2, 1, 3)),
            *(torch.stack(x.chunk(2, 1)), f.pad(x, (1, 2, 0, 1), "reflect"), f.pad(x, (-1, 2))),
        ],
        "layers": lambda x, i: [
            *(torch.einsum("abij,abkj->aik", x, x), f.conv1d(x[0], x[1, :, :, :3], stride=2)),
            *(attend(x[:, :, :3], x, x, is_causal=True), attend(x, x, x, x[..., :1] > 0)),
            *(f.avg_pool2d(x, 3, 2, 1, True), f.max_pool1d(x[0], 2), f.adaptive_avg_pool2d(x, 3)),
            *(f.interpolate(x, scale_factor=2), f.interpolate(x, (5, 9), mode="bilinear")),
        ],
    }


@pytest.mark.parametrize("group", ["arithmetic", "reductions", "indexing", "layers"])
def test_ops_agree_with_pytorchs(torch, device, check, group):
    function = op_cases(torch)[group]
    inputs = torch.randn(2, 4, 6, 6, device=device), torch.randint(4, (2, 6), device=device)
    check(compiled(torch, function), function, *inputs)


def test_rotary_pieces_with_other_angles_for_each_half_stay_pieces(torch, device, check):
    def function(x, angles):
        return x * angles.cos() + torch.cat((-x[..., 4:], x[..., :4]), -1) * angles.sin()

    check(compiled(torch, function), function, *torch.randn(2, 3, 8, device=device))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 5e-2)])
def test_block_quantised_layers_join_the_network(torch, device, check, dtype, tolerance):
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("nibbles", torch.randint(256, (64, 2, 16), dtype=torch.uint8))
            self.register_buffer("scales", torch.randn(64, 2) / 32)
            self.bias = torch.nn.Parameter(torch.randn(64))

        def forward(self, x):
            product = torch.ops.autokernel.block_matmul
            return product(x.relu(), self.nibbles, self.scales, None, self.bias, x).tanh()

    model = Layer().to(device, getattr(torch, dtype))
    run, x = compiled(torch, model), torch.randn(3, 64).to(model.scales)
    for _ in range(2):
        report = check(run, model, x, tolerance=tolerance)
        model.nibbles.data[5] = 0
    kernels = "block_matmul.bf16" if (device, dtype) == ("cuda", "bfloat16") else "block_matmul.f32"
    assert any(each.startswith(kernels) for each in report.kernels)


def test_a_linear_layer_on_flattened_rows_fuses_its_residual(torch, device, check):
    layer = torch.nn.Linear(16, 16, device=device)
    weights = torch.nn.Parameter(layer.weight.T.contiguous())

    def function(x):
        return x + torch.addmm(layer.bias, x.view(6, 16), weights).view(2, 3, 16)

    report = check(compiled(torch, function), function, torch.randn(2, 3, 16, device=device))
    assert device == "cpu" or {each.split(".")[0] for each in report.kernels} == {"gemm"}


def test_attention_stays_on_tensor_cores_with_a_permuted_mask(torch, cuda, check):
    def function(x, bias):
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, bias.permute(2, 0, 1))

    inputs = (torch.randn(shape, device=cuda).half() for shape in [(2, 3, 49, 32), (49, 49, 3)])
    report = check(compiled(torch, function), function, *inputs, tolerance=1e-2)
    assert any(each.startswith("attention.f16") for each in report.kernels)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", ["padding", "causal"])
def test_attention_takes_a_mask_of_bools_in_16_bits(torch, device, check, dtype, kind):
    def function(x, lengths):
        places = torch.arange(x.shape[2], device=x.device)
        keeps = places <= places[:, None] if kind == "causal" else places < lengths
        return torch.nn.functional.scaled_dot_product_attention(x, x, x, keeps)

    x = torch.randn(2, 3, 24, 32).to(device, getattr(torch, dtype))
    lengths = torch.tensor([24, 9], device=device).view(2, 1, 1, 1)
    check(compiled(torch, function), function, x, lengths, tolerance=TOLERANCES[dtype])


@pytest.mark.parametrize("angles", ["float16", "float32"])
def test_norms_and_rotations_that_a_narrow_model_widens_need_no_casts(torch, device, check, angles):
    scale = torch.nn.Parameter(torch.rand(32, device=device).half())

    def function(x, turns):
        wide = x.float()
        normal = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
        y = (normal * (1 + scale.float())).type_as(x).float()
        both = torch.cat((turns, turns), -1)
        return (y * both.cos() + torch.cat((-y[..., 16:], y[..., :16]), -1) * both.sin()).half()

    x, turns = torch.randn(2, 5, 32).half(), torch.randn(5, 16).to(getattr(torch, angles))
    inputs = x.to(device), turns.to(device)
    report = check(compiled(torch, function), function, *inputs, tolerance=1e-2)
    ops = {each.split(".")[0] for each in report.kernels}
    assert {"rms_norm", "rotary"} <= ops
    assert device == "cpu" or "cast" not in ops


def test_a_batch_norm_before_its_convolution_is_one_pass_with_its_activation(torch, cuda, check):
    nn = torch.nn
    layers = nn.MaxPool2d(2), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 32, 3, groups=8)
    model = nn.Sequential(*layers).eval()
    model[1].running_mean.normal_()
    model[1].running_var.uniform_(0.5, 2)
    x = torch.randn(8, 32, 60, 60).to(cuda, torch.half, memory_format=torch.channels_last)
    report = check(compiled(torch, model.to(cuda).half()), model, x, tolerance=1e-2)
    assert {"elementwise.f16.multiply_add.cuda", "conv.f16.grouped.cuda"} <= report.kernels


@pytest.mark.parametrize("dtype", ["half", "float"])
@pytest.mark.parametrize("channels", [40, 20])
def test_a_group_norm_is_one_op_with_its_activation_on_cuda(torch, cuda, check, dtype, channels):
    nn, dtype = torch.nn, getattr(torch, dtype)
    norms = nn.GroupNorm(4, channels), nn.SiLU(), nn.InstanceNorm2d(channels)
    model = nn.Sequential(nn.Conv2d(8, channels, 3), *norms).eval()
    for vector in model[1].parameters():
        vector.data.uniform_(0.5, 2)
    x = torch.randn(3, 8, 21, 19).to(cuda, dtype)
    report = check(compiled(torch, model.to(cuda, dtype)), model, x, tolerance=1e-2)
    ops = {each.split(".")[0] for each in report.kernels} - {"conv", "strided_copy"}
    assert ops == {"group_norm"} if channels % 8 == 0 else "group_norm" not in ops


def test_attention_in_pieces_with_a_bias_and_a_mask_is_fused(torch, device, check):
    def function(x, bias, mask):
        x = x.tanh()
        scores = x @ x.transpose(-1, -2) / 6
        scores += bias
        return (scores + mask).softmax(-1) @ x

    shapes = (2, 3, 24, 32), (3, 24, 24), (2, 1, 1, 24)
    inputs = (torch.randn(shape).to(device, torch.half) for shape in shapes)
    report = check(compiled(torch, function), function, *inputs, tolerance=1e-2)
    assert any(each.startswith("attention") for each in report.kernels)


def test_a_scale_that_is_worked_out_on_the_host_splits_no_network(torch, device, check):
    def function(x):
        scale = torch.sqrt(torch.tensor(x.size(-1), dtype=torch.float) * 3)
        return (x.tanh() / scale.to(dtype=x.dtype)).exp()

    x = torch.randn(4, 24).to(device, torch.half)
    report = check(compiled(torch, function), function, x, tolerance=1e-3)
    assert "3 ops as 1 network" in str(report)


def test_a_host_scalar_that_is_written_to_stays_a_tensor(torch, check):
    def function(x):
        scale = torch.tensor(2.0)
        scale.mul_(x.sum())
        return x / scale

    check(compiled(torch, function), function, torch.rand(4, 24))


@pytest.mark.parametrize("kind", ["infinite fill", "finite fill", "f32 scores", "flat heads"])
@pytest.mark.parametrize("dynamic", [False, True])
def test_attention_with_fills_or_reshapes_is_fused_for_tensor_cores(
    torch, device, check, monkeypatch, kind, dynamic
):
    monkeypatch.setattr("autokernel.torch._compile.attention_pieces._DEVICES", [device])

    def function(x, bias, keeps):
        query, key, value = x.tanh().unbind()
        if kind == "flat heads":
            query, key, value = (each.flatten(0, 1) for each in (query, key, value))
            slopes = bias[0].repeat(2, 1, 1)
            scores = slopes.baddbmm(query, key.transpose(1, 2), alpha=0.2, beta=0.5)
            scores = scores.unflatten(0, (2, 3)).masked_fill(~keeps, torch.finfo(x.dtype).min)
            return scores.softmax(-1, torch.float32).half().flatten(0, 1) @ value
        if kind == "f32 scores":
            scores = query.float() @ key.float().transpose(-1, -2)
            scores = torch.where(keeps, scores, torch.finfo(scores.dtype).min) + bias
            return scores.softmax(-1).half() @ value
        fill = -torch.inf if kind == "infinite fill" else torch.finfo(x.dtype).min
        return (query @ key.transpose(-1, -2) * 0.2 + bias).masked_fill(~keeps, fill).softmax(
            -1
        ) @ value

    keeps = torch.rand(2, 1, 24, 24) < 0.7
    keeps[1, 0, 5] = False
    x, bias = torch.randn(3, 2, 3, 24, 32).half(), torch.randn(1, 3, 1, 24).half()
    inputs = x.to(device), bias.to(device), keeps.to(device)
    torch._dynamo.mark_static(inputs[0], 4)
    report = check(compiled(torch, function, dynamic), function, *inputs, tolerance=1e-2)
    ops = {each.split(".")[0] for each in report.kernels}
    assert "attention" in ops
    assert "softmax" not in ops


@pytest.mark.parametrize("kind", ["plain", "causal", "masked", "grouped", "wide"])
def test_attention_that_misses_the_tensor_cores_is_two_matmuls(
    torch, device, check, monkeypatch, kind
):
    monkeypatch.setattr("autokernel.torch._compile.attention_pieces._DEVICES", [device])
    features, dtype = (264, torch.half) if kind == "wide" else (32, torch.float32)

    def function(query, cache, keeps):
        return torch.nn.functional.scaled_dot_product_attention(
            query,
            cache,
            cache,
            keeps if kind in ("masked", "wide") else None,
            is_causal=kind == "causal",
            enable_gqa=kind == "grouped",
        )

    run = compiled(torch, function, dynamic=None)
    for keys in (520, 531):
        query = torch.randn(2, 4, 300, features).to(device, dtype)
        cache = torch.randn(2, 2 if kind == "grouped" else 4, keys, features).to(device, dtype)
        keeps = torch.rand(2, 1, 300, keys, device=device) < 0.5
        keeps[0, 0, 7] = False
        report = check(
            run, function, query, cache, keeps, tolerance=1e-2 if kind == "wide" else 1e-4
        )
        if device != "cpu":
            assert not any(each.startswith("attention") for each in report.kernels)


def windowed_attention(torch, x, bias, mask):
    scores = (x * 0.2) @ x.transpose(-1, -2) + bias
    scores = (scores.view(-1, 2, 3, 24, 24) + mask[None, :, None]).view(-1, 3, 24, 24)
    return scores.softmax(-1) @ x


def attention_by_einsum(torch, x, bias, _):
    x = x.view(2, 2, 3, 24, 32)
    scores = torch.einsum("B G H I D, B G H J D -> B G H I J", x, x) * 0.2 + bias
    return torch.einsum("bghij,bghjd->bghid", scores.softmax(-1), x)


def attention_of_a_scaled_query(torch, x, *_):
    query = (x.transpose(1, 2) * 0.3).transpose(1, 2)
    return torch.nn.functional.scaled_dot_product_attention(query, x, x, scale=0.5)


@pytest.mark.parametrize(
    "spelling", [windowed_attention, attention_by_einsum, attention_of_a_scaled_query]
)
def test_other_spellings_of_attention_are_fused(torch, device, check, spelling):
    def function(x, bias, mask):
        return spelling(torch, x.tanh(), bias, mask)

    shapes = (4, 3, 24, 32), (3, 24, 24), (2, 24, 24)
    inputs = (torch.randn(shape).to(device, torch.half) for shape in shapes)
    report = check(compiled(torch, function), function, *inputs, tolerance=1e-2)
    assert any(each.startswith("attention") for each in report.kernels)
    assert not any(each.startswith(("gemm", "binary")) for each in report.kernels)


@pytest.mark.parametrize(
    "equation",
    [
        "ij,jk->ik",
        "ij,kj->ki",
        "jbi,kbj->kib",
        "ij,ij->ij",
        "ii,ij->ij",
        "ij,jk->i",
        "aij,jk->aik",
        "ij,kl->ik",
    ],
)
def test_einsum_is_right_whether_or_not_it_is_one_matmul(torch, check, equation):
    def function(a, b):
        return torch.einsum(equation, a, b) + 1

    extents = dict(zip("abijkl", range(2, 8), strict=True))
    inputs = (
        torch.randn([extents[each] for each in term]) for term in equation.split("-")[0].split(",")
    )
    left = ["einsum"] * ("ii" in equation)  # The graph takes no diagonals.
    check(compiled(torch, function), function, *inputs, left=left)


@pytest.mark.parametrize("seed", range(12))
def test_transposed_convolutions_of_any_geometry(torch, device, check, seed):
    pick, axes = random.Random(seed), 1 + seed % 2
    strides = [pick.randint(1, 4) for _ in range(axes)]
    groups = pick.choice([1, 1, 2])
    model = getattr(torch.nn, f"ConvTranspose{axes}d")(
        4,
        3 * groups,
        [pick.randint(1, 5) for _ in strides],
        strides,
        [pick.randint(0, 3) for _ in strides],
        [pick.randrange(each) for each in strides],
        groups,
        bias=seed % 3 > 0,
        device=device,
    )
    run = compiled(torch, model, dynamic=seed < 4)
    for extent in (9, 12):
        batch = [2] * (seed % 5 > 0)
        check(run, model, torch.randn(*batch, 4, *[extent, 10][:axes], device=device))


def test_a_run_that_went_ahead_of_the_check_is_repeated_for_other_weights(
    torch, check, monkeypatch
):
    from autokernel.torch._compile.build import Build

    monkeypatch.setattr(Build, "run_if_current", Build.run_ahead)  # As on CUDA.
    first, second, x = convnet(torch), convnet(torch), torch.randn(2, 3, 8, 8)
    run = compiled(torch, lambda model, x: model(x))
    for model in (first, first, second, first, second):
        for _ in range(2):
            check(lambda x, model=model: run(model, x), model, x)
        model[0].weight.data *= 1.5


def test_a_change_to_large_weights_is_noticed(torch, cuda, check):
    model = torch.nn.Conv2d(256, 256, 3, device=cuda)
    run, x = compiled(torch, model), torch.randn(1, 256, 4, 4, device=cuda)
    for _ in range(2):
        check(run, model, x)
        model.weight.data[200, 100, 2, 2] += 1


@pytest.mark.parametrize("size", [1, 3])
def test_large_narrow_filters_are_read_where_they_lie(torch, cuda, check, size):
    nn = torch.nn
    model = nn.Sequential(nn.Conv2d(512, 512, size), nn.BatchNorm2d(512), nn.ReLU())
    model[1].running_var.uniform_(0.5, 2), model[1].running_mean.normal_()
    narrow = {"device": cuda, "dtype": torch.half, "memory_format": torch.channels_last}
    run, x = compiled(torch, model.eval().to(**narrow)), torch.randn(2, 512, 9, 9).to(**narrow)
    for change in (model[0].weight, model[1].running_var, model[0].bias):
        report = check(run, model, x, tolerance=1e-2)
        assert len(report.kernels) == 1, report.kernels
        change.data *= 1.5
    check(run, model, x, tolerance=1e-2)


def test_weights_too_wide_to_unpack_at_once_take_turns(torch, cuda):
    columns, depth = 17000, 4096
    steps = torch.randint(16, (columns, depth // 32, 32), device=cuda, dtype=torch.uint8)
    scales = torch.randn(columns, depth // 32, device=cuda).half() / 256
    x, bias, residual = (
        torch.randn(shape, device=cuda).half()
        for shape in [(1100, depth), columns, (1100, columns)]
    )
    nibbles = steps[..., ::2] | steps[..., 1::2] << 4
    result = torch.ops.autokernel.block_matmul(x, nibbles, scales, None, bias, residual)
    weights = ((steps.half() - 8) * scales[..., None]).view(columns, depth)
    expected = x.float() @ weights.float().T + bias + residual
    torch.testing.assert_close(result.float(), expected, rtol=2e-3, atol=2e-3)


def test_a_matrix_of_weights_may_be_read_in_several_ways(torch, device, check):
    class Tied(torch.nn.Embedding):
        def forward(self, tokens):
            return super().forward(tokens) @ self.weight.T + self.weight[tokens, 3 - tokens]

    model = Tied(4, 4).to(device)
    check(compiled(torch, model), model, torch.arange(4, device=device))


@pytest.mark.parametrize("pack_matrices", [False, True])
def test_results_follow_the_weights(torch, device, check, pack_matrices):
    model, x = convnet(torch).to(device), torch.randn(2, 3, 8, 8, device=device)
    run = compiled(torch, model, pack_matrices=pack_matrices)

    def replace_data():
        for _ in range(2):  # The second may come to lie where the weights first were.
            model[0].weight.data = model[0].weight.data + 1

    changes = [
        lambda: model[-1].weight.mul_(2),
        lambda: model.load_state_dict(convnet(torch).state_dict()),
        replace_data,
        lambda: setattr(model[0], "bias", torch.nn.Parameter(model[0].bias * 3)),
        lambda: (model.train()(x * 5), model.eval()),
        lambda: model[0].weight.data.neg_(),
        lambda: model[0].weight.data[1, 1].add_(1),
        lambda: model[-1].weight.data[1, 2].add_(1),
        lambda: model[-1].bias.data[1].add_(1),
    ]
    if device == "cpu":
        changes.append(model.share_memory)
    for change in [lambda: None, *changes]:
        change()
        for _ in range(5):
            check(run, model, x)


@pytest.mark.parametrize("frozen", [False, True])
def test_weights_that_change_at_every_call_become_inputs(torch, device, check, frozen):
    model, x = torch.nn.Linear(8, 8).to(device), torch.randn(2, 8, device=device)
    run = compiled(torch, model, pack_matrices=True, frozen_weights=frozen)
    networks = []
    for _ in range(8):
        (model.weight if frozen else model.weight.data).add_(1)
        networks += check(run, model, x)._taken
    assert networks[0] is not networks[1]
    assert networks[-2] is networks[-1]


@pytest.mark.parametrize("cause", ["the option", "inference mode"])
def test_weights_that_are_not_constants_may_change_unseen(torch, device, check, cause):
    with torch.inference_mode(cause == "inference mode"), torch.no_grad():
        model, x = torch.nn.Conv1d(8, 8, 3).to(device), torch.randn(2, 8, 5, device=device)
        run = compiled(torch, model, constant_weights=cause != "the option")
        for _ in range(2):
            model.weight.data[1, 2, 0] += 1
            check(run, model, x)


def test_modules_that_share_code_keep_their_own_weights_and_can_be_freed(torch, device, check):
    models, x = [torch.nn.Linear(8, 8).to(device) for _ in "ab"], torch.randn(2, 8, device=device)
    run = compiled(torch, lambda model, x: model(x))
    first, second, again = (
        weakref.ref(*check(lambda x, i=i: run(models[i], x), models[i], x)._taken)
        for i in (0, 1, 0)
    )
    assert first() is again() is not second()
    del models[1]
    gc.collect()
    assert second() is None


def test_outputs_have_pytorchs_strides_and_their_own_memory(torch, device, explain):
    def function(x):
        y = x.exp()
        return y, y.clone(), x.clone(), x.transpose(1, 3) + 1, y.contiguous(), y[:, 1], x[0]

    x = torch.randn(2, 3, 4, 5, device=device).to(memory_format=torch.channels_last)
    run = compiled(torch, function)
    with explain() as report:
        results = run(x)
    for _ in range(8):
        run(torch.randn_like(x))
    assert report.kernels
    torch.testing.assert_close(results, function(x), check_stride=True)
    storages = [each.untyped_storage().data_ptr() for each in (*results, x)]
    assert [storages.index(each) for each in storages] == [0, 1, 2, 3, 4, 0, 6, 6]


def test_writes_reach_inputs_and_every_view(torch, device, check):
    def function(x, y, z):
        row, old = x[1], y.clone()
        x.t()[1:3].mul_(2)
        y[:, 0] = row[:3]
        y[y < 0] = 7
        z[:, torch.arange(-2, 0, device=device)] = x[:, :2]
        doubled = x * 2
        corner = doubled[0, :2]
        doubled += 1
        return row + 1, old, corner, y.add_(1)

    run = compiled(torch, function)
    inputs = torch.randn(3, 3, 4, device=device)
    check(run, function, *(each.clone() for each in inputs))
    x, y, z = (each.clone() for each in inputs)
    assert run(x, y, z)[-1] is y
    assert x._version > 0


def test_inputs_that_overlap_see_each_others_writes(torch, device, explain):
    def function(x, y):
        x.add_(1)
        return y * 2

    def call(run, overlap):
        whole = torch.arange(8.0, device=device)
        return run(whole[:5], whole[3:] if overlap else whole[3:].clone()), whole

    for order in [(False, True), (True, False)]:
        torch._dynamo.reset()
        run = compiled(torch, function)
        with explain() as report:
            for overlap in order:
                torch.testing.assert_close(call(run, overlap), call(function, overlap))
        assert report.kernels


def test_what_it_cannot_take_is_left_to_pytorch_and_listed(torch, device, check):
    def function(x):
        y = x.sin()
        y[::2].add_(1)
        return y.double().cos().float() + torch.special.bessel_j0(y)

    x = torch.randn(4, 5, device=device)
    left = ["add_", "double", "cos", "float", "special_bessel_j0"]
    report = check(compiled(torch, function), function, x, left=left)
    assert "1 x cos: a tensor is of torch.float64 (" in str(report)
    assert all("test_torch_compile.py:" in each.source for each in report.left)
    torch._dynamo.reset()
    with pytest.raises(RuntimeError, match="cannot take add_: it writes to a slice with a step"):
        compiled(torch, function, strict=True)(x)


def test_a_run_that_the_graph_refuses_is_left_to_pytorch(torch, explain):
    run = compiled(torch, lambda x, n: x + n, dynamic=True)
    with explain() as report:
        assert [run(torch.zeros(1), n).item() for n in (5, 1 << 40)] == [5, 1 << 40]
    assert report.networks == len(report.left) == 1
    with pytest.raises(IndexError):
        compiled(torch, torch.nn.Embedding(4, 2))(torch.tensor([4]))


def test_a_graph_that_changes_a_shape_in_place_is_left_to_pytorch(torch, explain):
    x = torch.randn(2, 3)
    with explain() as report:
        result = compiled(torch, lambda x: (x + 1).t_().sum(0))(x)
    torch.testing.assert_close(result, (x + 1).sum(1))
    assert [each.op for each in report.left] == ["the whole graph"]


def test_gradients_are_left_to_pytorch(torch, device, explain):
    model, x = torch.nn.Linear(3, 2).to(device), torch.ones(4, 3, device=device)
    run = compiled(torch, model)
    with torch.enable_grad(), explain() as report, pytest.warns(match="torch.no_grad"):
        run(x).sum().backward()
    assert (model.bias.grad == 4).all()
    assert not report.networks
    with explain() as report:
        run(x)
    assert report.kernels


def test_autocast_is_followed(torch, device, check):
    model = torch.nn.Linear(8, 8).to(device)

    def function(x):
        with torch.autocast(device, enabled=False):
            wide = model(x)
        return wide, model(wide)

    with torch.autocast(device, torch.bfloat16):
        check(compiled(torch, function), function, torch.randn(2, 8).to(device), tolerance=3e-2)


def test_a_wrong_option_is_named(torch):
    with pytest.raises(RuntimeError, match="there is no option 'fast'"):
        compiled(torch, lambda x: x + 1, fast=True)(torch.ones(1))


def test_a_run_follows_the_work_on_the_current_stream(torch, cuda):
    run = compiled(torch, lambda x: x * 2, strict=True)
    for stream in [torch.cuda.current_stream(), torch.cuda.Stream()]:
        with torch.cuda.stream(stream):
            for _ in range(3):
                x = torch.zeros(1 << 20, device=cuda)
                torch.cuda._sleep(1 << 26)
                assert (run(x.fill_(1)) == 2).all()


def test_pytorch_does_the_work_while_a_cuda_graph_is_captured(torch, cuda):
    run, x = compiled(torch, lambda x: x * 2), torch.zeros(8, device=cuda)
    run(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = run(x)
    x.fill_(1)
    graph.replay()
    assert (result == 2).all()
