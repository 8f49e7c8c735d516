"""Draws the benchmark's ratios: each group's geometric mean, and its range over the shapes."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path, help="an .svg or .png file")
    parser.add_argument("results", type=Path, nargs="+", help="the programs' --json files")
    arguments = parser.parse_args()

    rows = []
    for path in arguments.results:
        results = json.loads(path.read_text())
        for name, group in results["groups"].items():
            if not any(word in name for word in (" vs our ", "prepared", "start: ")):
                notes = results["notes"]
                rows.append((f"{name} · {notes.get(name.split()[0], notes['device'])}", group))
    rows.sort(key=lambda row: "models" not in row[0])

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "autokernel", "font.size": 9})
    figure, axes = plt.subplots(figsize=(9, 0.9 + 0.22 * len(rows)), layout="constrained")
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
