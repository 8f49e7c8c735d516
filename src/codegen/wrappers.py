"""Writes the built-in ops' schemas, their list, and their C, C++ and Python functions.

Each op's `op.json` is the one source of them. docs/architecture.md describes its fields.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from source_text import c_string, write_if_changed

NOTICE = "Generated from each op's op.json."


@dataclass(frozen=True)
class Parameter:
    kind: str  # "input", "output" or "attribute".
    name: str
    summary: str
    flags: tuple[str, ...] = ()
    default: int | float | str | None = None

    @property
    def is_optional(self) -> bool:
        return "optional" in self.flags

    @property
    def c_type(self) -> str:
        if self.kind != "attribute":
            return "const ak_tensor*"
        return {"int": "int32_t", "float": "float", "str": "const char*"}[self.python_type]

    @property
    def python_type(self) -> str:
        return type(self.default).__name__

    @property
    def c_default(self) -> str:
        if isinstance(self.default, str):
            return c_string(self.default)
        return repr(self.default).replace("inf", "HUGE_VAL")

    def c_attribute(self, value: str) -> str:
        fields = {
            "int": f"AK_ATTRIBUTE_INT, {value}, 0, NULL",
            "float": f"AK_ATTRIBUTE_FLOAT, 0, {value}, NULL",
            "str": f"AK_ATTRIBUTE_STRING, 0, 0, {value}",
        }
        return f"{{{c_string(self.name)}, {fields[self.python_type]}}}"


class Op:
    def __init__(self, folder: Path):
        declared = json.loads((folder / "op.json").read_bytes())

        def parameters(kind: str) -> list[Parameter]:
            each: list[dict[str, Any]] = declared.get(f"{kind}s", [])
            return [Parameter(kind, flags=tuple(p.pop("flags", ())), **p) for p in each]

        self.folder, self.name, self.summary = folder, folder.name, declared["summary"]
        self.own: list[str] = declared.get("own", [])
        self.inputs, self.attributes = parameters("input"), parameters("attribute")
        self.outputs = parameters("output")
        by_name = {p.name: p for p in [*self.inputs, *self.attributes, *self.outputs]}
        self.call = [by_name[name] for name in declared.get("call", by_name)]

    def before_a_required_one(self, parameter: Parameter) -> bool:
        later = self.call[self.call.index(parameter) + 1 :]
        return any(p.kind == "input" and not p.is_optional for p in later)


def schema(op: Op) -> str:
    def enumerators(parameters: list[Parameter]) -> str:
        return ", ".join("k" + p.name.title().replace("_", "") for p in parameters)

    def operands(parameters: list[Parameter]) -> str:
        def flags(p: Parameter) -> str:
            return " | ".join(f"AK_OPERAND_{flag.upper()}" for flag in p.flags) or "0"

        rows = (f"{{{c_string(p.name)}, {c_string(p.summary)}, {flags(p)}}}" for p in parameters)
        return ",\n      ".join(rows)

    rows = (f"{{{p.c_attribute(p.c_default)}, {c_string(p.summary)}}}" for p in op.attributes)
    attributes = ",\n      ".join(rows)
    if attributes:
        attributes = f"static constexpr ak_attribute_schema attributes[] = {{{attributes}}};"
    return f"""// {NOTICE}
#pragma once
#include "autokernel/builtins.h"
#include "autokernel/op.hpp"

extern "C" const ak_kernel_list ak_{op.name}_kernels;

namespace autokernel::ops::schema::{op.name} {{
enum Operand : int32_t {{ {enumerators(op.inputs + op.outputs)} }};
enum Attribute : uint8_t {{ {enumerators(op.attributes)} }};
struct Declaration {{
  static constexpr const char* name = {c_string(op.name)};
  static constexpr const char* summary = {c_string(op.summary)};
  static constexpr ak_operand inputs[] = {{{operands(op.inputs)}}};
  static constexpr ak_operand outputs[] = {{{operands(op.outputs)}}};
  {attributes}
}};
}}
"""


def c_signature(op: Op) -> str:
    parameters = "".join(f"{p.c_type} {p.name}, " for p in op.call)
    return f"ak_status ak_{op.name}(ak_context* context, {parameters}ak_report* report)"


def c_definition(op: Op) -> str:
    if "c" in op.own:
        return f'/* {NOTICE} */\n#include "autokernel/builtins.h"\n'
    given = [p.c_attribute(p.name) for p in op.call if p.kind == "attribute"]
    tensors = [p.name if p in op.call else "NULL" for p in op.inputs + op.outputs]
    return f"""/* {NOTICE} */
#include "autokernel/builtins.h"

{c_signature(op)} {{
  const ak_tensor* const tensors[] = {{{", ".join(tensors)}}};
  const ak_attribute attributes[] = {{{", ".join([*given, "{0}"])}}};
  const ak_arguments arguments = {{sizeof arguments, {len(op.inputs)}, {len(op.outputs)},
      {len(given)}, tensors, tensors + {len(op.inputs)}, attributes, NULL}};
  return ak_call(context, ak_{op.name}_op(), &arguments, report);
}}
"""


def c_declaration(op: Op) -> str:
    notes = "".join(f" * {p.name}: {p.summary}\n" for p in op.call)
    text = f"/* {op.summary}\n{notes} */\nconst ak_op* ak_{op.name}_op(void);\n"
    return text if "c" in op.own else f"{text}{c_signature(op)};\n"


def cpp_function(op: Op) -> str:
    parameters, arguments = [], []
    for index, p in enumerate(op.call):
        if p.kind == "attribute":
            is_trailing = all(later.kind == "attribute" for later in op.call[index:])
            default = f" = static_cast<{p.c_type}>({p.c_default})" if is_trailing else ""
            parameters.append(f"{p.c_type} {p.name}{default}")
            arguments.append(p.name)
        elif p.is_optional:
            parameters.append(f"const std::optional<Tensor>& {p.name}")
            arguments.append(f"{p.name} ? &*{p.name} : nullptr")
        else:
            parameters.append(f"const Tensor& {p.name}")
            arguments.append(f"&{p.name}")
    return f"""inline Report {op.name}(const Context& context, {", ".join(parameters)}) {{
  return detail::reported(ak_{op.name}, context, {", ".join(arguments)});
}}
"""


def python_function(op: Op) -> str:
    def name(p: Parameter) -> str:
        return "x" if p.name == "input" else p.name

    def declared(p: Parameter) -> str:
        if p.kind == "input":
            return f"{name(p)}: Array | None = None" if p.is_optional else f"{name(p)}: Array"
        default = (
            repr(p.default).replace("inf", "math.inf")
            if p.python_type == "float"
            else repr(p.default)
        )
        ending = "" if op.before_a_required_one(p) else f" = {default}"
        return f"{p.name}: {p.python_type}{ending}"

    parameters = ", ".join(declared(p) for p in op.call if p.kind != "output")
    arguments = [name(p) for p in op.inputs]
    arguments += [f"{p.name}={p.name}" for p in op.call if p.kind == "attribute"]
    notes = "".join(f"\n{name(p)}: {p.summary}" for p in op.call if p.kind != "output")
    manual = f"{op.summary}\n{notes}"
    return f"""def {op.name}({parameters}, **options: Any) -> Any:
    {manual!r}
    return BUILTINS[{op.name!r}]({", ".join(arguments)}, **options)
"""


def write_c_and_cpp(ops: list[Op], folder: Path) -> None:
    headers = folder / "include" / "autokernel"
    own = {"h": "", "hpp": ""}
    for op in ops:
        write_if_changed(folder / "schemas" / f"{op.name}.h", schema(op))
        write_if_changed(folder / "functions" / f"{op.name}.c", c_definition(op))
        for suffix in own:
            if (source := op.folder / f"api.{suffix}").exists():
                write_if_changed(headers / "ops" / f"{op.name}.{suffix}", source.read_text("utf-8"))
                own[suffix] += f'#include "autokernel/ops/{op.name}.{suffix}"\n'
    declarations = "\n".join(map(c_declaration, ops))
    write_if_changed(
        headers / "builtins.h",
        f"""/* {NOTICE} Every `report` may be null. */
#ifndef AUTOKERNEL_BUILTINS_H
#define AUTOKERNEL_BUILTINS_H
#include "autokernel/options.h"
{own["h"]}
#ifdef __cplusplus
extern "C" {{
#endif

{declarations}
#ifdef __cplusplus
}}
#endif
#endif
""",
    )
    functions = "\n".join(cpp_function(op) for op in ops if "c++" not in op.own)
    write_if_changed(
        headers / "builtins.hpp",
        f"""// {NOTICE}
#pragma once
#include "autokernel/builtins.h"
#include "autokernel/handles.hpp"
{own["hpp"]}
namespace autokernel {{

{functions}
}}
""",
    )
    additions = "".join(
        f"  if (status == AK_OK) status = ak_registry_add(registry, ak_{op.name}_op());\n"
        for op in ops
    )
    write_if_changed(
        folder / "builtins.c",
        f"""/* {NOTICE} */
#include "autokernel/builtins.h"

ak_status ak_registry_add_builtins(ak_registry* registry) {{
  ak_status status = AK_OK;
{additions}  return status;
}}
""",
    )


def write_python(ops: list[Op], path: Path) -> None:
    plain = [op for op in ops if "python" not in op.own]
    functions = "\n\n".join(map(python_function, plain))
    order = {op.name: [p.name for p in op.call if p.kind != "output"] for op in ops}
    write_if_changed(
        path,
        f'''"""{NOTICE}"""

import math
from typing import Any

from ._arrays import Array
from ._op import BUILTINS

__all__ = {[op.name for op in plain]!r}

# The order in which each op's typed functions take its inputs and attributes.
CALL_ORDER: dict[str, list[str]] = {order!r}


{functions}''',
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", type=Path, help="the folder that holds each op's")
    parser.add_argument("--native", type=Path, help="a folder for the C and C++")
    parser.add_argument("--python", type=Path, help="a file for the Python")
    arguments = parser.parse_args()
    ops = [Op(path.parent) for path in sorted(arguments.ops.glob("*/op.json"))]
    if arguments.native:
        write_c_and_cpp(ops, arguments.native)
    if arguments.python:
        write_python(ops, arguments.python)


if __name__ == "__main__":
    main()
