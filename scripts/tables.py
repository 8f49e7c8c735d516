"""Fills in the tables of docs/performance.md from the results in benchmarks/results.

A table is the lines after a comment `<!-- KIND MACHINE PATTERN -->`, where the pattern chooses groups.
"""

import argparse
import json
import re
import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/performance.md"

Groups = dict[str, list[dict[str, Any]]]


def groups_of(machine: str, pattern: str) -> Groups:
    """Each is named by the pattern's parentheses."""
    groups: Groups = {}
    for path in sorted((ROOT / "benchmarks/results" / machine).glob("*.json")):
        for result in json.loads(path.read_bytes())["results"]:
            if found := re.fullmatch(pattern, result["group"]):
                title = ", ".join(filter(None, found.groups())) or result["group"]
                title = re.sub(r"\bx(\d+)", r"\1 threads", title).replace("1 threads", "1 thread")
                groups.setdefault(title, []).append(result)
    if not groups:
        sys.exit(f"{machine} has no results for {pattern}")
    return groups


def table(rows: Iterable[Sequence[str]]) -> str:
    first, *others = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in (first, ["---"] * len(first), *others))


def summary(results: list[dict[str, Any]]) -> str:
    ratios = [each["ratio"] for each in results]
    return f"{statistics.geometric_mean(ratios):.2f} ({min(ratios):.2f})"


def by_case(groups: Groups, cell: Callable[[dict[str, Any]], str]) -> list[list[str]]:
    def case(result: dict[str, Any]) -> str:
        return re.sub(" n[nt]$", "", result["name"])

    rows = [["", *groups]]
    for name in dict.fromkeys(case(each) for group in groups.values() for each in group):
        cells = (
            " / ".join(cell(each) for each in group if case(each) == name)
            for group in groups.values()
        )
        rows.append([name, *cells])
    return rows


def ratios(groups: Groups) -> str:
    rows = by_case(groups, lambda result: f"{result['ratio']:.2f}")
    return table([*rows, ["**Mean (least)**", *map(summary, groups.values())]])


def figures(groups: Groups) -> str:
    def cell(result: dict[str, Any]) -> str:
        numbers = (
            f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in result["rates"].values()
        )
        return f"{' / '.join(numbers)} {result['unit']}"

    return table(by_case(groups, cell))


def means(groups: Groups) -> str:
    return table([["", "Mean (least)"], *([name, summary(each)] for name, each in groups.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page would change")
    arguments = parser.parse_args()
    kinds = {"ratios": ratios, "figures": figures, "means": means}

    def filled(found: re.Match[str]) -> str:
        return found[1] + kinds[found[2]](groups_of(found[3], found[4]))

    old = PAGE.read_text("utf-8")
    new = re.sub(r"(<!-- (\w+) (\S+) (.+) -->\n\n)(?:\|.*\n)*", filled, old)
    if new == old:
        return
    if arguments.check:
        sys.exit(f"{PAGE.name} differs from the results; run `make figures`")
    PAGE.with_suffix(".tmp").write_text(new, "utf-8")
    PAGE.with_suffix(".tmp").replace(PAGE)


if __name__ == "__main__":
    main()
