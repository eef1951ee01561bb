"""Measures by session, as an image that a page can hold."""

import base64
import io
import math
from collections.abc import Mapping
from itertools import cycle

from matplotlib.figure import Figure

from eval_lab.report.measures import Measure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#999999", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"]
_MARKERS = "osD^v"
_SPREAD = 0.3  # of a session's width, so that equal values do not hide each other


def by_session(
    measures: Mapping[str, Measure], labels: Mapping[str, str], sessions: int, top: float
) -> str:
    """A panel for each measure and a line for each system, as a data URL."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, len(measures), sharey=True)
    numbers = range(1, sessions + 1)
    for panel, (name, measure) in zip(panels, measures.items(), strict=True):
        styles = zip(labels, cycle(_COLOURS), cycle(_MARKERS))
        for index, (system, colour, marker) in enumerate(styles):
            shift = _SPREAD * ((index + 0.5) / len(labels) - 0.5)
            found = [measure.in_session(number).of(system) for number in numbers]
            values, lows, highs = zip(*(e[:3] if e else [math.nan] * 3 for e in found), strict=True)
            across = [number + shift for number in numbers]
            panel.plot(across, values, color=colour, marker=marker, markersize=5)
            panel.vlines(across, lows, highs, color=colour, alpha=0.5)
        panel.set(title=name.capitalize(), xlabel="Session", xticks=numbers)
        panel.set(xlim=(0.6, sessions + 0.4), ylim=(-0.05 * top, 1.05 * top))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", alpha=0.2)
    names = [label.replace("$", r"\$") for label in labels.values()]  # or it would be mathematics
    figure.legend(panels[0].lines, names, loc="outside lower center", ncols=2, frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
