#!/usr/bin/env bash
# Usage: check_wheel.sh BUILD_DIRECTORY
# Makes that folder's wheel, installs it with what tests/python needs, and checks that it is portable.
source "$(dirname "$0")/common.sh"
build=$(cd "$1" && pwd)
home="$build/python"
oldest="$build/onnxruntime-1.24"

if [ ! -x "$home/bin/pytest" ]; then
  if command -v micromamba >/dev/null; then
    "$checkout/scripts/conda-packages.sh" "$home" python=3.12 pip pytorch-cpu
  else
    echo "No micromamba, so no PyTorch. To test with it, install it into $home." >&2
    python3 -m venv "$home"
  fi
fi
pip=("$home/bin/python" -m pip --disable-pip-version-check install --quiet --no-compile)
"${pip[@]}" auditwheel patchelf numpy opencv-python-headless pytest pytest-xdist -r "$checkout/examples/classify/requirements.txt"
[ -d "$oldest" ] || "${pip[@]}" --no-deps --target "$oldest" 'onnxruntime==1.24.*'
"$checkout/scripts/install-wheel.sh" "$home/bin/python" "$build"

PATH="$home/bin:$PATH" auditwheel repair "$build"/wheel/*.whl --wheel-dir "$temporary/repaired" 2>"$work/log" ||
  refuse "$(cat "$work/log")"
wheel=("$temporary"/repaired/*.whl) tags='*manylinux*'
if "$home/bin/python" -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then tags="*-cp312-abi3-$tags"; fi
# shellcheck disable=SC2053  # It is a pattern.
[[ ${wheel[0]} == $tags ]] || refuse "${wheel[0]} does not match $tags"
if grep -qaF autokernel.libs/ "${wheel[0]}"; then refuse "the wheel needs more than the system's libraries"; fi
