import importlib.util
import os

import pytest

import autokernel as ak

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def lack(what, why):
    """Skips the test, unless AUTOKERNEL_TEST_REQUIRE lists what is missing."""
    if what in os.environ.get("AUTOKERNEL_TEST_REQUIRE", "").split(","):
        pytest.fail(f"{what}: {why}")
    pytest.skip(f"{what}: {why}")


def find_backend(target):
    name, _, kind = target.partition("_")
    for device in ak.devices():
        if (
            device.backend == name
            and device.available
            and kind in ("", "gpu" if device.is_gpu else "cpu")
        ):
            return f"{name}:{device.number}"
    lack(target, "no such device")


@pytest.fixture(params=["cpu", "opencl_cpu", "opencl_gpu", "cuda"])
def backend(request):
    return find_backend(request.param)


@pytest.fixture
def run(backend):
    """Calls an op on each back end, with no fallback, and checks where it ran."""

    def call(op, *inputs, **options):
        result = op(*inputs, backend=backend, fallback=False, **options)
        assert ak.last_report().backend == backend.partition(":")[0]
        return result

    return call


@pytest.fixture(scope="session")
def torch():
    if importlib.util.find_spec("torch") is None:
        lack("torch", "PyTorch is not installed")
    importlib.import_module("autokernel.torch")
    return importlib.import_module("torch")


@pytest.fixture
def cuda(torch):
    if not torch.cuda.is_available():
        lack("cuda", "PyTorch has no CUDA device")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def user_ops():
    if "AUTOKERNEL_TEST_OPS" not in os.environ:
        lack("user_ops", "AUTOKERNEL_TEST_OPS does not name libuser_ops.so")
    return ak.load_ops(os.environ["AUTOKERNEL_TEST_OPS"])


@pytest.fixture(autouse=True)
def provider_under_test(monkeypatch):
    """The wheel's, unless AUTOKERNEL_TEST_PROVIDER names another, such as a sanitized one."""
    if path := os.environ.get("AUTOKERNEL_TEST_PROVIDER"):
        monkeypatch.setattr(ak.onnxruntime, "library_path", lambda: path)


@pytest.fixture
def metal_stand_in(monkeypatch):
    if "AUTOKERNEL_TEST_METAL" not in os.environ:
        lack("metal_stand_in", "AUTOKERNEL_TEST_METAL does not name libmetal_stand_in_macos.so")
    monkeypatch.setenv("AUTOKERNEL_METAL_LIBRARY", os.environ["AUTOKERNEL_TEST_METAL"])
