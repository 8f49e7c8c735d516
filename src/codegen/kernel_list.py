"""Writes an op's list of kernels, with its tuning tables, and the tuner's recipe.

It prints a line for each further kernel that the tables need: its symbol, that of the kernel
that it varies, its types, its target and its variant.
"""

import argparse
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from source_text import c_string, write_if_changed

FORMAT = 1
NAME = r"[a-z][a-z0-9_]*"
SETTING = r"(default\.)?[A-Za-z_][A-Za-z0-9_]*=[-+.A-Za-z0-9_]+"
FORMS = {"target": NAME, "types": NAME, "variant": rf"{NAME}(:{SETTING}(,{SETTING})*)?"}


def entries_of(table: Path) -> Iterator[dict[str, Any]]:
    try:
        document = json.loads(table.read_bytes(), strict=False)
        if document["format"] != FORMAT:
            sys.exit(f"{table} has format {document['format']}; this release reads format {FORMAT}")
        entries = [dict(entry) for entry in document["entries"]]
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"{table} is not a tuning table: {error!r}")
    for entry in entries:
        for field, form in FORMS.items():
            if not re.fullmatch(form, str(entry.get(field, ""))):
                sys.exit(f"{table} has an entry with a bad {field}: {json.dumps(entry)}")
        yield entry


def add_tunings(op: argparse.Namespace, kernels: list[str]) -> list[str]:
    """Appends to `kernels`, and returns the ak_tuning entries."""
    tunings = []
    for table in filter(Path.exists, op.table):
        for entry in entries_of(table):
            variant, target = entry["variant"], entry["target"]
            types = "fixed" if op.fixed_types else entry["types"]  # Only its generator knows them.
            base = variant.partition(":")[0]
            if base not in op.variant:
                print(f"{table} names the variant {base}, which {op.name} lacks", file=sys.stderr)
            kernel = built = f"{op.symbol}_{types}_{base}_{target}"
            if built not in kernels:  # The options left it out.
                continue
            if variant != base:
                digest = hashlib.sha1(variant.encode()).hexdigest()[:10]
                kernel = f"{op.symbol}_{types}_{base}_{digest}_{target}"
            if kernel not in kernels:
                kernels.append(kernel)
                print(kernel, built, types, target, variant)
            conditions = (entry.get(field) for field in ("device", "architecture", "class"))
            texts = ", ".join(c_string(str(text) if text else None) for text in conditions)
            tunings.append(f"{{&{kernel}_kernel, {texts}}}")
    return tunings


def kernel_list(op: argparse.Namespace) -> str:
    def rows(entries: list[str]) -> str:
        return "".join(f"  {entry},\n" for entry in entries)

    kernels = [kernel[0] for kernel in op.kernel]
    tunings = add_tunings(op, kernels)
    omissions = [
        f"{{{c_string(None if types == 'all' else types)}, AK_BACKEND_{backend.upper()}, "
        f"{c_string(reason)}}}"
        for types, backend, reason in op.omission
    ]
    includes = "".join(f'#include "{kernel}.inc"\n' for kernel in kernels + op.helper)
    ascend = f'#include "{op.symbol}_ascend.inc"\n' if op.ascend else ""
    text = f"""#include <autokernel/op.h>
{includes}
static const ak_kernel* const kKernels[] = {{
{rows([f"&{kernel}_kernel" for kernel in kernels])}  nullptr}};
static const ak_omission kOmissions[] = {{
{rows(omissions)}  {{}}}};
static const ak_tuning kTunings[] = {{
{rows(tunings)}  {{}}}};
static const ak_ascend_source kAscend[] = {{
{ascend}  {{}}}};
extern "C" const ak_kernel_list {op.symbol}_kernels = {{
    kKernels, {len(kernels)}, kOmissions, {len(omissions)}, kTunings, {len(tunings)},
    kAscend, sizeof kAscend / sizeof *kAscend - 1}};
"""
    if not op.derived:
        return text
    return f"""{text}
#include <autokernel/derived_op.hpp>
static constexpr char kSummary[] = {c_string(op.summary)};
#include "{op.symbol}.inc"
static constexpr ak_op kOp = autokernel::derived::define_op<kDescription>({op.symbol}_kernels);
extern "C" __attribute__((visibility("default"))) const ak_op* {op.symbol}_op() {{ return &kOp; }}
"""


def recipe(op: argparse.Namespace) -> str:
    kernels = [
        {
            "types": types,
            "variant": variant,
            "target": target,
            "space": space.split(),
            "arguments": arguments,
        }
        for _, types, variant, target, space, *arguments in op.kernel
    ]
    fields = {"format": FORMAT, "symbol": op.symbol, "table": str(op.table[0])} | dict(op.recipe)
    return json.dumps(fields | {"kernels": kernels}, ensure_ascii=False, indent=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--name")
    parser.add_argument("--symbol")
    parser.add_argument("--directory", type=Path)
    parser.add_argument("--summary", default="")
    for flag in ("--derived", "--ascend", "--fixed-types"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--table", type=Path, action="append", help="earlier ones win")
    for option, words in [
        ("--variant", None),
        ("--helper", None),
        ("--omission", 3),
        ("--recipe", 2),
    ]:
        parser.add_argument(option, nargs=words, action="append", default=[])
    parser.add_argument("--kernel", nargs="+", action="append", default=[])
    op = parser.parse_args()
    write_if_changed(op.directory / f"{op.symbol}_kernels.cpp", kernel_list(op))
    write_if_changed(op.directory / "recipe.json.in", recipe(op))


if __name__ == "__main__":
    main()
