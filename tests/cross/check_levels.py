"""Usage: check_levels.py x86|arm OBJDUMP ASSEMBLER ARCHIVE_OR_OBJECT [LEVEL]

Finds instructions that an object's level does not have, by asking GNU as to assemble them for it.
A kernel's level ends its name, and other objects are for the baseline. LEVEL overrides both.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict

# What the runtime checks for each level. Every processor with AVX2 has LZCNT and POPCNT.
AVX2 = "generic64+avx2+fma+f16c+bmi+bmi2+movbe+lzcnt+popcnt"
AVX512 = f"{AVX2}+avx512f+avx512cd+avx512bw+avx512dq+avx512vl"
VBMI = f"{AVX512}+avx512_vnni+avx512vbmi+avx512ifma"
LEVELS = {
    "x86": {
        "baseline": "generic64",
        "avx2": AVX2,
        "avxvnni": f"{AVX2}+avx_vnni",
        "avx512": AVX512,
        "avx512vnni": f"{AVX512}+avx512_vnni",
        "avx512vbmi": VBMI,
        "avx512bf16": f"{VBMI}+avx512_bf16",
        "amx": f"{VBMI}+avx512_bf16+amx_tile+amx_int8+amx_bf16",
    },
    "arm": {
        "baseline": "armv8-a",
        "dotprod": "armv8.2-a+dotprod",
        "i8mm": "armv8.2-a+dotprod+i8mm",
    },
}
EVERYTHING = {"x86": [], "arm": ["-march=all"]}

# The runtime's one object with functions for higher levels, which only their kernels call.
DECLARED = {"permute_bytes": "avx512vbmi"}

# Processors without them run the first three as older instructions. xgetbv follows its own check.
HARMLESS = re.compile(r"tzcnt|endbr64|notrack|xgetbv|(data16 |cs )*nop")

# Instructions that differ only in their addresses are one form.
SIMPLIFY = {
    "x86": r"s/ *#.*//; s/-\?0x[0-9a-f]*(/(/; s/([^)m]*)/(%rax)/",
    "arm": r"s/\s*\/\/.*//; s/\[[xs][^]]*\]/[x0]/",
}


def forms_by_level(family, objdump, path, forced):
    listing = subprocess.Popen(
        [objdump, "--disassemble", "--no-show-raw-insn", "--no-addresses", path],
        stdout=subprocess.PIPE,
    )
    simplified = subprocess.run(
        ["sed", SIMPLIFY[family]],
        stdin=listing.stdout,
        capture_output=True,
        text=True,
        check=True,
        env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"},
    ).stdout
    if listing.wait() != 0:
        sys.exit(f"cannot disassemble {path}")
    forms = defaultdict(dict)
    _, *parts = re.split(r"^(?:.*/)?(\S+): +file format .*", simplified, flags=re.MULTILINE)
    for name, code in zip(parts[::2], parts[1::2], strict=True):
        level = forced or DECLARED.get(name.split(".")[0], name.removesuffix(".o").split("_")[-1])
        for line in set(code.split("\n")):
            if line.startswith("\t") and "<" not in line and not HARMLESS.match(line, 1):
                forms[level if level in LEVELS[family] else "baseline"][line.strip()] = name
    return forms


def refused(assembler, options, instructions):
    with tempfile.TemporaryDirectory() as folder:
        errors = subprocess.run(
            [assembler, *options, "-o", f"{folder}/forms.o"],
            input="\n".join(instructions) + "\n",
            capture_output=True,
            text=True,
            check=False,
        ).stderr
    return {instructions[int(line) - 1] for line in re.findall(r":(\d+): Error", errors)}


def main():
    family, objdump, assembler, path, forced = [*sys.argv[1:], None][:5]
    faults, forms = [], forms_by_level(family, objdump, path, forced)
    for level, found in forms.items():
        outside = refused(assembler, [f"-march={LEVELS[family][level]}"], list(found))
        # Some of what objdump prints is not the assembler's syntax at any level.
        outside -= refused(assembler, EVERYTHING[family], list(outside))
        faults += [f"{found[form]} has {form}, which {level} lacks" for form in sorted(outside)]
        print(f"{level}: {len(found)} different instructions")
    print(*faults[:40], f"{len(faults)} faults", sep="\n")
    return 1 if faults or not forms else 0


if __name__ == "__main__":
    sys.exit(main())
