"""Compiles a kernel's LLVM IR for exactly one processor, into an object beside it."""

import argparse
import re
import sys
from pathlib import Path

# Halide can call only functions that return something, so a pass puts this before an intrinsic's
# name, and leaves the result unused.
VOID_CALL = re.compile(r"(?:%[\w.]+ = )?(?:tail )?(call|declare) i32 @void\.(llvm\.[\w.]+)")
# fenced() hides an index from LLVM as a float. Empty assembly does so with no trip through the
# vector unit, where it would wait behind the last tile's epilogue.
FENCE = re.compile(r"call float @llvm\.arithmetic\.fence\.f32\(")
FREE_VECTORS = re.compile(r"%[\w.]+ = (?:tail )?call i32 @free_vectors\(\).*")
CLOBBER = 'call void asm sideeffect "", "' + ",".join(f"~{{zmm{i}}}" for i in range(32)) + '"()'
HALIDES_TARGET = re.compile(r'"(target-cpu|target-features|tune-cpu)"="([^"]*)"')


def retargeted(code: str, processor: str, features: list[str]) -> str:
    def setting(found: re.Match[str]) -> str:
        kept = [each for each in found[2].split(",") if each.startswith("+reserve-")]
        value = ",".join(features + kept) if found[1] == "target-features" else processor
        return f'"{found[1]}"="{value}"'

    if "+i8mm" in features:  # Halide has no smmla, and this stands in for it.
        code = code.replace("llvm.aarch64.neon.udot.v4i32", "llvm.aarch64.neon.smmla.v4i32")
    code = FENCE.sub('call float asm "", "=r,0"(', FREE_VECTORS.sub(CLOBBER, code))
    return HALIDES_TARGET.sub(setting, VOID_CALL.sub(r"\1 void @\2", code))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", help="the folder that holds llvmlite")
    parser.add_argument("target", help="LLVM's processor and further features, with commas between")
    parser.add_argument("code", type=Path)
    arguments = parser.parse_args()
    sys.path.insert(0, arguments.packages)
    from llvmlite import binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    processor, *features = arguments.target.split(",")
    module = llvm.parse_assembly(retargeted(arguments.code.read_text(), processor, features))
    module.verify()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        processor, ",".join(features), opt=3, reloc="pic", codemodel="small"
    )
    arguments.code.with_suffix(".o").write_bytes(machine.emit_object(module))
    arguments.code.unlink()


if __name__ == "__main__":
    main()
