"""Unpacks the headers and static libraries of conda-forge packages, without what they depend on."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

from rattler import Client, Gateway, Subdir
from rattler.package_streaming import download_and_extract

KEPT = ("include", "lib/*.a", "lib/cmake", "share/cmake")


async def fetch(spec: str, platform: Subdir, prefix: Path) -> None:
    found = await Gateway().query(["conda-forge"], [platform], [spec], recursive=False)
    records = [record for group in found for record in group]
    if not records:
        raise SystemExit(f"conda-forge has no {spec} for {platform}")
    newest = max(records, key=lambda record: (record.version, record.build_number))
    with tempfile.TemporaryDirectory() as name:
        unpacked = Path(name)
        await download_and_extract(Client(), newest.url, unpacked, newest.sha256)
        for source in (each for pattern in KEPT for each in unpacked.glob(pattern)):
            target = prefix / source.relative_to(unpacked)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, dirs_exist_ok=True)
            else:
                shutil.copy(source, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    parser.add_argument(
        "--native", action="store_true", help="take this machine's builds; headers suit any"
    )
    options = parser.parse_args()
    platform = Subdir.current() if options.native else Subdir("linux-64")
    for spec in options.specs:
        print(f"== Unpacking {spec} into {options.prefix}", flush=True)
        asyncio.run(fetch(spec, platform, options.prefix))


if __name__ == "__main__":
    main()
