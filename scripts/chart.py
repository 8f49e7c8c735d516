"""Draws the benchmark's ratios: each group's geometric mean, and its range over the shapes."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

# Groups that are not ratios to the fastest peer, or that only add detail.
LEFT_OUT = (
    " vs our ",
    " vs a ",
    " vs Halide's",
    " eager",
    "prepared",
    "start: ",
    " matmul",
    ", avx",
    " loading",
    "first result",
    " memory",
    " vs built-in",
    " vs autoschedulers",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path, help="an .svg or .png file")
    parser.add_argument("results", type=Path, nargs="+", help="the programs' --json files")
    arguments = parser.parse_args()

    rows = []
    for path in arguments.results:
        results = json.loads(path.read_text())
        for name, group in results["groups"].items():
            if not any(word in name for word in LEFT_OUT):
                rows.append((f"{name} · {results['notes']['device']}", group))
    rows.sort(key=lambda row: "models" not in row[0] and "chat" not in row[0])

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "autokernel", "font.size": 9})
    figure, axes = plt.subplots(figsize=(10, 0.9 + 0.22 * len(rows)))
    # Viewers set the text in fonts of their own, which may be wider.
    figure.set_layout_engine("constrained", rect=(0.03, 0, 0.97, 1))
    for place, (_, group) in enumerate(rows):
        colour = "#1a7f5a" if group["mean"] >= 1 else "#c2571a"
        axes.plot(
            [group["least"], group["most"]], [place, place], color=colour, alpha=0.35, linewidth=4
        )
        axes.plot(group["mean"], place, "o", color=colour)
        axes.annotate(
            f"{group['mean']:.2f}", (1.01, place), xycoords=axes.get_yaxis_transform(), va="center"
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(rows)), [label for label, _ in rows])
    axes.set_ylim(len(rows), -1)
    axes.set_xlabel("Our speed over the fastest peer's: mean and range")
    temporary = arguments.chart.with_name("new." + arguments.chart.name)
    figure.savefig(temporary, metadata={"Date": None})
    temporary.replace(arguments.chart)


if __name__ == "__main__":
    main()
