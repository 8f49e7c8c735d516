#!/usr/bin/env bash
# Installs the Python package from a git URL into a bare environment. To be quick, it builds one op,
# for the CPU, and does not optimise.
source "$(dirname "$0")/common.sh"

python3 -m venv "$temporary/env"
url=$(git_url | sed 's|^file://|&localhost|')  # After a name, pip 23 takes no URL without a host.
SKBUILD_CMAKE_BUILD_TYPE=None \
  CMAKE_ARGS="-DAUTOKERNEL_OPS=add -DAUTOKERNEL_TYPES=f32 -DAUTOKERNEL_BACKENDS=cpu" \
  "$temporary/env/bin/pip" install "autokernel[onnxruntime] @ git+$url"
cd "$work"
"$temporary/env/bin/autokernel" verify --backend cpu
"$temporary/env/bin/python" - <<'PYTHON'
import autokernel, numpy

ones = numpy.ones((2, 2), numpy.float32)
assert autokernel.onnxruntime.library_path()
assert (autokernel.add(ones, ones) == 2).all()
try:
    autokernel.gemm(ones, ones)
except RuntimeError as error:
    assert "AUTOKERNEL_OPS" in str(error)
else:
    raise AssertionError("gemm was built")
PYTHON
