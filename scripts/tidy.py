"""Runs clang-tidy on the sources given, with the flags of build/. A header is checked by way of
a source that includes it. Files that passed are not checked again until they change."""

import hashlib
import json
import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

HOME = Path("build/lint")
# Without the peer or SDK that one of these needs, it has no flags.
OPTIONAL = (
    "benchmarks/cuda.cpp",
    "src/adapters/onnxruntime/",
    "examples/mobile/",
    "examples/sycl_interop/",
)


def write_database() -> set[str]:
    """Gives each source one entry of its own for each set of definitions, and returns them."""
    distinct = {}
    for entry in json.loads(Path("build/compile_commands.json").read_bytes()):
        # Clang cannot read GCC's precompiled header.
        command = re.sub(r" -Winvalid-pch -include \S+", "", entry["command"])
        sources = [entry["file"]]
        if "/Unity/" in entry["file"]:
            sources = re.findall(r'#include "(.+)"', Path(entry["file"]).read_text("utf-8"))
        for source in sources:
            own = {"file": source, "command": command.replace(entry["file"], source)}
            distinct[source, tuple(re.findall(r" -D\S+", command))] = entry | own
    (HOME / "compile_commands.json").write_text(json.dumps(list(distinct.values())), "utf-8")
    return {os.path.relpath(source) for source, _ in distinct}


def includers_of(header: Path) -> list[Path]:
    pattern = rf"#include [\"<](.*/)?{re.escape(header.name)}[\">]"
    found = subprocess.run(
        ["git", "grep", "--untracked", "-lE", pattern, "--", "*.c", "*.cpp", "*.h", "*.hpp"],
        check=False,
        capture_output=True,
        text=True,
    )

    def includes_this(path: Path) -> bool:
        names = re.findall(r'#include ["<](.+)[">]', path.read_text("utf-8"))
        return any(f"/{header}".endswith(f"/{name}") for name in names)

    return [path for path in map(Path, found.stdout.splitlines()) if includes_this(path)]


def source_for(path: Path, chosen: list[Path]) -> Path | None:
    """One that is checked anyway, if possible."""
    reached = [path]
    for each in reached:
        if each.suffix in (".h", ".hpp"):
            reached += [other for other in includers_of(each) if other not in reached]
        sources = [other for other in reached if other.suffix in (".c", ".cpp")]
        if sources:
            return min(sources, key=lambda source: source not in chosen)
    return None


def passes(source: Path, checked: list[Path], headers: list[str]) -> bool:
    settings = [Path(".clang-tidy"), Path("scripts/lint-requirements.txt")]
    contents = b"".join(path.read_bytes() for path in [*settings, source, *checked])
    stamp = HOME / "passed" / hashlib.sha256(contents).hexdigest()
    if not stamp.exists():
        extra = [f"--extra-arg=-idirafter{folder}" for folder in headers]
        command = ["clang-tidy", "--quiet", "-p", str(HOME), *extra, str(source)]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout, done.stderr, flush=True)
            return False
        stamp.touch()
    return True


def main() -> None:
    (HOME / "passed").mkdir(parents=True, exist_ok=True)
    built = write_database()
    unbuilt = tuple(each for each in OPTIONAL if not any(path.startswith(each) for path in built))
    paths = [Path(name) for name in sys.argv[1:] if not name.startswith(unbuilt)]
    jobs: dict[Path, list[Path]] = {}
    for path in paths:
        if (source := source_for(path, paths)) and not str(source).startswith(unbuilt):
            jobs.setdefault(source, []).append(path)

    # Sources of other projects borrow a neighbour's flags, and need these headers besides.
    cache = Path("build/CMakeCache.txt").read_text("utf-8")
    headers = [os.path.abspath(each) for each in ("include", "build/generated/include")]
    headers += [nanobind.include_dir(), sysconfig.get_path("include")]
    headers += re.findall(r"^ONNXRUNTIME_INCLUDE_DIR:\w*=(.+)", cache, re.MULTILINE)
    print(f"== clang-tidy, on {len(jobs)} sources", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: passes(source, jobs[source], headers), jobs))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
