"""Holds each folder's includes to the table in docs/architecture.md."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PUBLIC = "include/"


def allowed_includes() -> dict[str, list[str]]:
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\S+/)` \|.*\|(.*)\|$", page, re.MULTILINE)
    return {folder: [folder, *re.findall(r"`(\S+?)`", others)] for folder, others in rows}


def owner(path: str, names: list[str]) -> str:
    return max((name for name in names if path.startswith(name)), key=len, default="")


def main() -> None:
    allowed = allowed_includes()
    names = [name for each in allowed.values() for name in each]
    problems = []
    for top in sorted({folder.split("/")[0] for folder in allowed}):
        for path in sorted((ROOT / top).rglob("*.[ch]*")):
            if path.suffix not in (".c", ".cpp", ".h", ".hpp"):
                continue
            name = path.relative_to(ROOT).as_posix()
            folder = owner(name, list(allowed))
            if not folder:
                problems.append(f"{name} is in no folder of the table")
                continue
            for header in re.findall(r'^#include "(\S+)"', path.read_text("utf-8"), re.MULTILINE):
                is_ours = (ROOT / header).exists()
                target = PUBLIC if header.startswith("autokernel/") else owner(header, names)
                if (is_ours or target == PUBLIC) and target not in allowed[folder]:
                    problems.append(f"{name} may not include {header}")
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
