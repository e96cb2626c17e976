"""Draws the chart of docs/benchmarks.md from that page's own table, so that each figure is written once."""

import re

from benchmarks.harness import ROOT

PAGE, CHART = ROOT / "docs" / "benchmarks.md", ROOT / "docs" / "lists.svg"


def leads():
    """Each row's label in the table of personal lists, and Medley's lead over the peer in percent."""
    section = PAGE.read_text().split("## Personal lists")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| ([\d.]+) \| ([\d.]+) \|", section, re.MULTILINE)
    return {label: 100 * (float(ours) / float(theirs) - 1) for label, ours, theirs in rows}


def lists():
    import matplotlib.pyplot as plt

    by_label = leads()
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "medley", "font.size": 9}):
        figure, axes = plt.subplots(figsize=(7.5, 0.9 + 0.26 * len(by_label)), layout="constrained")
        bars = axes.barh(list(by_label), list(by_label.values()), color="#3b6ea5")
        axes.bar_label(bars, fmt="%+.0f%%", padding=3)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.invert_yaxis()
        axes.margins(x=0.1)
        axes.set_xlabel("Medley's nDCG@10 above the best peer's, in percent")
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(left=False)
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


PARTS = [lists]
