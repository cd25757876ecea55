"""What all reports share: the HTML template engine, figure styles and learning curves."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# The Okabe-Ito palette, which is colour-blind safe.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]

type EpochMetrics = Sequence[Mapping[str, Any]]

_ENVIRONMENT = Environment(
    loader=PackageLoader("pas_gan.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: Any) -> str:
    """Render a file of `templates/`. Every value is escaped unless it is `Markup`.

    A template extends `page.html`, which needs a `title`, and defines the block `content`.
    """
    return _ENVIRONMENT.get_template(template).render(values)


def create_axes(width: float = 5.2, height: float = 3.2) -> Axes:
    axes = Figure(figsize=(width, height), layout="constrained").subplots()
    apply_style(axes)
    return axes


def apply_style(axes: Axes) -> None:
    axes.set_prop_cycle(color=COLORS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eceff4")
    axes.set_axisbelow(True)


def encode_data_url(axes: Axes) -> str:
    image = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    with rc_context({"svg.hashsalt": "pas_gan"}):  # makes the SVG reproducible
        axes.figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def read_epoch_metrics(run_directory: Path) -> list[dict[str, Any]]:
    """Return the metrics of each finished epoch, in order."""
    paths = run_directory.glob("metrics_epoch_*.json")
    epochs = [json.loads(path.read_text("utf-8")) for path in paths]
    return sorted(epochs, key=lambda metrics: metrics["epoch"])


def plot_learning_curves(
    epochs: EpochMetrics, labels: Mapping[str, str], y_label: str
) -> Axes | None:
    """Plot each metric in `labels` and mark the phases. Return `None` if no metric was recorded."""
    labels = {key: label for key, label in labels.items() if any(key in epoch for epoch in epochs)}
    if not labels:
        return None
    axes = create_axes()
    for key, label in labels.items():
        points = [(epoch["epoch"] + 1, epoch[key]) for epoch in epochs if key in epoch]
        axes.plot(*zip(*points), marker="o", markersize=3.5, label=label)
    phases = [list(group) for _, group in groupby(epochs, lambda epoch: epoch.get("phase"))]
    for index, (first, *_) in enumerate(phases if len(phases) > 1 else []):
        boundary = first["epoch"] + 0.5
        axes.axvline(boundary, color="#9aa3b2", linewidth=0.8, linestyle=":")
        height = 1.02 + 0.06 * (index % 2)  # staggered, so that short phases' names do not overlap
        axes.text(
            boundary, height, first["phase"], transform=axes.get_xaxis_transform(), fontsize=8
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="epoch", ylabel=y_label)
    axes.legend(frameon=False, fontsize=8)
    return axes
