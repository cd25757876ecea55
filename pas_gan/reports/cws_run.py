"""The report of a Chinese training run, or of an output directory of `pas-gan adapt`."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from pas_gan.cws.adaptation import run_directory
from pas_gan.io.errors import InputError
from pas_gan.reports.page import (
    EpochMetrics,
    create_axes,
    encode_data_url,
    plot_learning_curves,
    read_epoch_metrics,
    render_page,
)

_MAX_WORDS = 1000


def render_report(directory: Path) -> str:
    summary = run_directory.read_json(directory / run_directory.SUMMARY_FILE)
    # The summary of `adapt` names the subdirectory of its training run, if it had one.
    training_directory = directory / summary.get("training_run", "")
    epochs = read_epoch_metrics(training_directory)
    if not epochs and not summary:
        raise InputError(
            "has no finished epoch, and is not an output of `pas-gan adapt`", directory
        )
    lexicon = directory / run_directory.LEXICON_FILE
    words = run_directory.read_lexicon(lexicon) if lexicon.is_file() else None
    features = run_directory.read_json(training_directory / run_directory.FEATURES_FILE).get(
        "features"
    )

    figures = [
        *_plot_training_curves(epochs),
        (
            features and _plot_tsne(features),
            "t-SNE of each sentence's mean features. The shared features of the two domains "
            "should overlap, and the private features should be separate.",
        ),
        (
            "oov_rates" in summary and _plot_oov_rates(summary["oov_rates"]),
            "Out-of-vocabulary rate of the "
            + ("validation" if summary.get("oov_by_gold") else "annotated")
            + " text, for each vocabulary.",
        ),
    ]
    return render_page(
        "cws_run.html",
        title=f"Chinese word segmentation: {directory.resolve().name}",
        tiles=_format_summary(epochs, summary.get("facts", {}), words),
        note=summary.get("note"),
        figures=[(encode_data_url(axes), caption) for axes, caption in figures if axes],
        words=words,
        max_words=_MAX_WORDS,
        changes=summary.get("changes", []),
    )


def _format_summary(
    epochs: EpochMetrics, counts: dict[str, int], words: list | None
) -> dict[str, str]:
    last_epoch = epochs[-1] if epochs else {}
    names = {"f1": "validation F1", "oov_recall": "OOV recall", "iv_recall": "in-vocabulary recall"}
    tiles = {
        name: f"{100 * last_epoch[f'best_validation_{key}']:.1f}"
        for key, name in names.items()
        if f"best_validation_{key}" in last_epoch
    }
    if words is not None:
        counts = counts | {"mined words": len(words)}
    return tiles | {name: f"{count:,}" for name, count in counts.items()}


def _plot_training_curves(epochs: EpochMetrics) -> list[tuple[Axes | None, str]]:
    def plot_curves(prefix: str, y_label: str, **labels: str) -> Axes | None:
        labels = {prefix + key: label for key, label in labels.items()}
        return plot_learning_curves(epochs, labels, y_label)

    scores = plot_curves(
        "validation_", "score", f1="F1", oov_recall="OOV recall", iv_recall="IV recall"
    )
    losses = plot_curves(
        "training_", "loss", loss="all", source_loss="source", target_loss="target"
    )
    accuracy = plot_curves("training_", "accuracy", discriminator_accuracy="discriminator")
    if accuracy:
        accuracy.axhline(0.5, color="#9aa3b2", linestyle="--")
        accuracy.set_ylim(0, 1.02)
    return [
        (scores, "Word scores on the validation text."),
        (losses, "Training losses, per sentence."),
        (accuracy, "Accuracy of the domain discriminator. The dashed line is chance level."),
    ]


def _plot_tsne(features: dict[str, list[list[float]]]) -> Axes:
    from sklearn.manifold import TSNE

    vectors = np.concatenate(list(features.values()))
    perplexity = min(30, len(vectors) / 4)
    points = TSNE(perplexity=perplexity, init="pca", random_state=0).fit_transform(vectors)
    groups = np.split(points, np.cumsum([len(rows) for rows in features.values()]))
    axes = create_axes()
    for name, group in zip(features, groups):
        axes.scatter(group[:, 0], group[:, 1], s=9, alpha=0.7, linewidths=0, label=name)
    axes.set(xticks=[], yticks=[])
    axes.legend(frameon=False, fontsize=8, markerscale=2, loc="upper left", bbox_to_anchor=(1, 1))
    return axes


def _plot_oov_rates(rates: dict[str, float]) -> Axes:
    axes = create_axes()
    names = [name.replace(" and ", " and\n") for name in rates]
    bars = axes.bar(names, [100 * rate for rate in rates.values()], width=0.55)
    axes.bar_label(bars, fmt="%.1f%%")
    axes.set(ylabel="OOV rate (%)")
    axes.margins(y=0.1)
    return axes
