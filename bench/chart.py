"""Draws each model's ratio to its fastest agreeing peer, sorted, as bars that start at 1x."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

GAIN, LOSS = "#2a78b5", "#d1492e"


def draw(panels: dict[str, dict[str, float]], path: Path) -> None:
    """`panels` has the models' ratios under each title. The first one gives the order."""
    first = next(iter(panels.values()))
    names = sorted({n for ratios in panels.values() for n in ratios}, key=lambda n: first.get(n, 0))
    every = [ratio for ratios in panels.values() for ratio in ratios.values()]
    ticks = [0.25, 0.5, 1, 2, 4, 8, 16]
    with matplotlib.rc_context({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "veery"}):
        figure = Figure((8, 1 + 0.19 * len(names)), layout="constrained")
        row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (title, ratios) in zip(row, panels.items(), strict=True):
            for name, ratio in ratios.items():
                color = GAIN if ratio >= 1 else LOSS
                bars = axes.barh(names.index(name), ratio - 1, 0.7, left=1, color=color)
                axes.bar_label(bars, [f"{ratio:.2f}"], padding=2, fontsize=8)
            axes.axvline(1, color="black", linewidth=0.8)
            axes.set_title(f"{title}: geometric mean {geometric_mean(ratios.values()):.2f}x")
            axes.set_xscale("log")
            axes.minorticks_off()
            axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
            axes.set_yticks(range(len(names)), names)
            axes.set_xlim(min(*every, 1) / 1.25, max(*every, 2) * 1.3)
            axes.set_ylim(-0.7, len(names) - 0.3)
            axes.tick_params(left=False)
            axes.grid(axis="x", color="0.88")
            axes.set_axisbelow(True)
            axes.spines[["left", "right", "top"]].set_visible(False)
        figure.supxlabel("Fastest agreeing peer's time over Veery's; under 1x is a loss", size=9)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
