"""The `autokernel-compare` command."""

import importlib.util
import sys


def main() -> int:
    if importlib.util.find_spec("onnxruntime") is None:
        print("autokernel-compare needs ONNX Runtime: pip install onnxruntime", file=sys.stderr)
        return 2
    from .command import run

    return run()
