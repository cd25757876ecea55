"""The report of a Japanese run: learning curves, and Figure 3 of Kurita et al. (2018)."""

from pathlib import Path

from pas_gan.pas.document.schema import CASE_NAMES
from pas_gan.reports.page import (
    encode_data_url,
    plot_learning_curves,
    read_epoch_metrics,
    render_page,
)

_MAIN_METRICS = {
    "all_f1": "all arguments",
    "case_f1": "case analysis",
    "zero_f1": "zero anaphora",
    "in_sentence_f1": "in-sentence zeros",
    "zero_in_text_f1": "zeros in the text",
    "coreference_f1": "coreference",
    "attachment": "attachment",
    "phrase_f1": "base phrases",
    "dependency_f1": "dependencies",
}
_LOSSES = ("generator", "validator", "raw", "distillation", "self_training")


def _get_case_labels(pattern: str) -> dict[str, str]:
    return {f"validation_{pattern.format(case)}": case.upper() for case in CASE_NAMES}


# Each figure's caption, y-axis label, and line labels by metric.
_FIGURES = [
    ("Scores on dev.", "score", {f"validation_{key}": name for key, name in _MAIN_METRICS.items()}),
    (
        "Losses: the training steps' means, and the supervised loss on dev.",
        "loss",
        {f"training_{name}_loss": name.replace("_", "-") for name in _LOSSES}
        | {"validation_loss": "dev"},
    ),
    (
        "AUC of the validator's score and of the generator's probability, as classifiers of "
        "whether the generator's prediction is correct, on dev.",
        "AUC",
        {"validation_validator_auc": "validator", "validation_generator_auc": "generator"},
    ),
    (
        "The fraction of the generator's errors on dev where the validator prefers a gold answer.",
        "fraction",
        {"validation_validator_prefers_right": "all cases"}
        | _get_case_labels("validator_{}_prefers_right"),
    ),
    ("The validator's mean score on dev.", "score", _get_case_labels("validator_{}_score")),
    ("The generator's zero anaphora F1 on dev.", "F1", _get_case_labels("zero_{}_f1")),
    (
        "The validator's accuracy in predicting whether the generator is correct, on dev.",
        "accuracy",
        _get_case_labels("validator_{}_accuracy"),
    ),
    ("The generator's case analysis F1 on dev.", "F1", _get_case_labels("case_{}_f1")),
]


def render_report(directory: Path) -> str:
    epochs = read_epoch_metrics(directory)
    last_epoch = epochs[-1]
    tiles = {
        f"{name}, dev": f"{100 * last_epoch[f'best_validation_{key}']:.1f}"
        for key, name in _MAIN_METRICS.items()
        if f"best_validation_{key}" in last_epoch
    }
    if "best_epoch" in last_epoch:
        tiles["best epoch"] = f"{last_epoch['best_epoch'] + 1} of {len(epochs)}"
    if "training_raw_instances" in last_epoch:
        tiles["raw sentences seen"] = f"{last_epoch['training_raw_instances']:,}"
    figures = [
        (encode_data_url(axes), caption)
        for caption, y_label, labels in _FIGURES
        if (axes := plot_learning_curves(epochs, labels, y_label))
    ]
    title = f"Japanese analysis: {directory.resolve().name}"
    return render_page("pas_run.html", title=title, tiles=tiles, figures=figures)
