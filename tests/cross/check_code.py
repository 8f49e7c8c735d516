"""Usage: check_code.py x18|gemm|INSTRUCTION OBJDUMP OBJECT...

Checks the AArch64 machine code of kernels; for a dot product's instruction, that of x86-64 too.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

# With fewer independent sums, four FMA pipes of four cycles each would wait.
LEAST_TILE_VECTORS = 16
LEAST_DOT_VECTORS = 8
LONGEST_LOOP_BYTES = 8192

BRANCH = re.compile(r"(b|b\.\w+|cbn?z|tbn?z|j\w+)\s.*?\b([0-9a-f]+) <")
VECTOR_FMA = re.compile(r"fmla\s+(v\d+)\.4s")
OTHER_ARITHMETIC = re.compile(r"(fmul|fadd|fmadd|bl)\s")
FRAME_SET_UP = re.compile(r"(mov|add)\s+x29, sp")
VECTOR_OPERAND = re.compile(r"\w+\s+[{qdsv]")
DOT_SUM = re.compile(r"\bv\d+|mm\d+$")
VECTOR_STORE = re.compile(r"st[rp]\s+q|vmov\w+\s+%[xyz]mm\d+,.*\(")


def sections(objdump: str, path: str) -> Iterator[dict[int, str]]:
    """Each section's instructions, by address."""
    command = [objdump, "--disassemble", "--no-show-raw-insn", path]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for section in listing.split("Disassembly of section")[1:]:
        lines = re.findall(r"^ *([0-9a-f]+):\s+(.*)$", section, re.MULTILINE)
        # x29 is the stack under another name in a function with a frame, and else any register.
        frame = "[sp" if FRAME_SET_UP.search(section) else "[x29"
        yield {int(address, 16): text.replace("[x29", frame) for address, text in lines}


def inner_loops(code: dict[int, str]) -> Iterator[list[str]]:
    """The runs of instructions whose one branch goes back to their start."""
    for end, text in code.items():
        branch = BRANCH.match(text)
        if branch and int(branch[2], 16) < end:
            if end - int(branch[2], 16) > LONGEST_LOOP_BYTES:
                continue
            body = [code[at] for at in range(int(branch[2], 16), end) if at in code]
            if not any(BRANCH.match(each) for each in body):
                yield body


def x18_faults(objdump: str, path: str) -> Iterator[str]:
    code = [text for section in sections(objdump, path) for text in section.values()]
    if not code:
        yield "has no code"
    yield from (f"uses x18: {text}" for text in code if re.search(r"\b[xw]18\b", text))


def gemm_faults(objdump: str, path: str) -> Iterator[str]:
    def fmas(loop: list[str]) -> list[str]:
        return [found[1] for found in map(VECTOR_FMA.match, loop) if found]

    loops = [loop for code in sections(objdump, path) for loop in inner_loops(code) if fmas(loop)]
    tile = max((len(set(fmas(loop))) for loop in loops), default=0)
    if tile < LEAST_TILE_VECTORS:
        yield f"its widest loop has FMAs on {tile} vectors"
    for loop in loops:
        # The loops of a ragged last strip may reload a pointer, but no loop may spill a vector.
        whole = len(set(fmas(loop))) == tile
        for text in loop:
            if "[sp" in text and (whole or VECTOR_OPERAND.match(text)):
                yield f"spills: {text}"
            if whole and OTHER_ARITHMETIC.match(text):
                yield f"is not all FMAs: {text}"
        if whole and 2 * len(fmas(loop)) < len(loop):
            yield f"has only {len(fmas(loop))} FMAs in a loop of {len(loop)} instructions"


def dot_faults(instruction: str, objdump: str, path: str) -> Iterator[str]:
    def dots(loop: list[str]) -> list[str]:
        """The registers that they add to, which x86-64 names last."""
        found = (DOT_SUM.search(text) for text in loop if instruction in text.split()[:2])
        return [each[0] for each in found if each]

    loops = [loop for code in sections(objdump, path) for loop in inner_loops(code)]
    tile = max(loops, key=lambda loop: len(dots(loop)), default=[])
    if len(set(dots(tile))) < LEAST_DOT_VECTORS:
        yield f"its widest loop has {instruction} on {len(set(dots(tile)))} vectors"
    if 3 * len(dots(tile)) < len(tile):
        yield f"has only {len(dots(tile))} {instruction} in a loop of {len(tile)} instructions"
    yield from (f"spills: {text}" for text in tile if VECTOR_STORE.match(text))


def main() -> int:
    check, objdump, *paths = sys.argv[1:]
    faults_in = {"x18": x18_faults, "gemm": gemm_faults}.get(check, partial(dot_faults, check))
    faults = [f"{path} {fault}" for path in paths for fault in faults_in(objdump, path)]
    print(*faults[:40], f"{len(faults)} faults in {len(paths)} objects", sep="\n")
    return 1 if faults or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
