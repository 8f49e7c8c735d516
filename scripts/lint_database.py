"""Prints a compilation database in the form that clang-tidy needs."""

import json
import re
import sys
from pathlib import Path


def main() -> None:
    # clang-tidy checks a file once for each entry, and generators share sources.
    distinct = {}
    for entry in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")):
        # Clang cannot read GCC's precompiled header.
        entry["command"] = re.sub(r" -Winvalid-pch -include \S+", "", entry["command"])
        defines = tuple(re.findall(r" -D\S+", entry["command"]))
        distinct[entry["file"], defines] = entry
    json.dump(list(distinct.values()), sys.stdout)


if __name__ == "__main__":
    main()
