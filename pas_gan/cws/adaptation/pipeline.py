"""`pas-gan adapt`: pseudo-label raw text, mine its words, and fine-tune the bundled model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pas_gan.cws.adaptation import run_directory
from pas_gan.cws.adaptation.corrections import fit_corrections, report_conflicts
from pas_gan.cws.adaptation.distillation import (
    DistillationExample,
    Distiller,
    compute_agreement,
    make_examples,
    make_gold_examples,
)
from pas_gan.cws.adaptation.inputs import LabelledSentence, count_han_characters
from pas_gan.cws.adaptation.teachers import load_or_predict_boundaries, train_teacher
from pas_gan.cws.dictionary.matching import Lexicon, normalize_words
from pas_gan.cws.evaluation import build_vocabulary
from pas_gan.cws.inference.models import (
    BUNDLED_BASE_MODEL,
    BUNDLED_NGRAM_MODEL,
    MODEL_FILE_NAME,
    find_model_file,
)
from pas_gan.cws.inference.ngram_model import HashedNgramModel
from pas_gan.cws.inference.segmenter import Segmenter
from pas_gan.cws.mining.annotation import AnnotatedCorpus, annotate_corpus
from pas_gan.cws.mining.miner import MinedWord, Miner
from pas_gan.cws.mining.pseudo_labels import Mapper
from pas_gan.cws.text.batch import CharacterBatch, WordSpans, batch_lines
from pas_gan.io.cache import compute_cache_key
from pas_gan.io.errors import InputError
from pas_gan.io.terminal import get_logger
from pas_gan.io.word_lists import MAX_WORD_LENGTH, Entry

logger = get_logger(__name__)

# Raw text with fewer Han characters is not used.
MIN_HAN_CHARACTERS = 8_000
# The minimum word F1 of the adapted model against its pseudo-labels.
MIN_AGREEMENT = 0.8

# Half the default learning rate, since the initial model is already trained.
_DISTILLER = Distiller(learning_rate=0.15)
# These teachers know more words than the paper's base segmenter, so they need fewer corrections.
_MINER = Miner(threshold=0.35)
_MAX_CORRECTION_COST = 3.0
_LABELLED_WEIGHT = 5.0
_MAX_REPORTED_CHANGES = 100


@dataclass
class AdaptationJob:
    """The inputs of `adapt_segmenter`. `adaptation.inputs` reads them from any number of files.

    corrections: sentences that the model must reproduce.
    user_entries: a user dictionary to store in the model. The last entry for a word applies.
    force_words: whether every match of a user word is a word, whatever the model predicts.
    source_sentences: a segmented corpus, on which, with `corrections`, a teacher is trained.
    encoder: a pretrained encoder to fine-tune as that teacher, instead of training DAAT.
    teacher_paths: trained teachers, the most accurate first. Ignored if one is trained.
    mapper: distributes the teacher's inference.
    """

    raw_lines: list[str]
    corrections: list[LabelledSentence] = field(default_factory=list)
    user_entries: list[Entry] = field(default_factory=list)
    force_words: bool = False
    source_sentences: list[list[str]] = field(default_factory=list)
    encoder: str | None = None
    teacher_paths: list[Path] = field(default_factory=list)
    mixed_precision: bool = False
    mapper: Mapper = map

    @property
    def corrected_sentences(self) -> list[list[str]]:
        return [sentence.words for sentence in self.corrections]

    @property
    def teacher_training_sentences(self) -> list[list[str]]:
        return self.source_sentences + self.corrected_sentences if self.source_sentences else []


def adapt_segmenter(job: AdaptationJob, output_directory: Path) -> None:
    """Write a model, its lexicon and a summary. On failure, the previous outputs are unchanged."""
    job = replace(job, user_entries=_deduplicate_entries(job.user_entries))
    character_count = sum(map(len, job.raw_lines))
    summary: dict[str, Any] = {"facts": {"characters of raw text": character_count}}
    if (han_count := count_han_characters(job.raw_lines)) < MIN_HAN_CHARACTERS:
        summary["note"] = _report_insufficient_text(job, han_count, output_directory)
    job_key = _compute_job_key(job)
    with run_directory.open_stage_directory(output_directory, job_key) as stage_directory:
        rejected_words = run_directory.read_rejected_words(output_directory)
        mined_words: list[MinedWord] = []
        raw_examples: list[DistillationExample] = []
        if han_count >= MIN_HAN_CHARACTERS:
            corpus, archive_path = _annotate_raw_text(job, rejected_words, stage_directory)
            if archive_path:
                summary["training_run"] = str(archive_path.parent.relative_to(output_directory))
            summary |= corpus.summarize_oov_rates()
            mined_words, raw_examples = corpus.mined_words, make_examples(corpus)

        initial_model = HashedNgramModel.load(BUNDLED_NGRAM_MODEL)
        model = _fine_tune_model(initial_model, job, raw_examples, output_directory)
        summary["changes"] = _count_changes(job.raw_lines, initial_model, model)
        model = _add_user_dictionary(model, job, rejected_words)
        run_directory.save_outputs(output_directory, model, mined_words, rejected_words, summary)
    if job.corrections:
        report_conflicts(Segmenter.load(output_directory), job.corrections)


def _deduplicate_entries(entries: list[Entry]) -> list[Entry]:
    return list(dict(zip(normalize_words(entry.word for entry in entries), entries)).values())


def _compute_job_key(job: AdaptationJob) -> str:
    """A hash of everything that the cached stages depend on."""
    settings = [job.raw_lines, job.teacher_training_sentences, job.encoder, job.mixed_precision]
    model_paths = [BUNDLED_BASE_MODEL, BUNDLED_NGRAM_MODEL, *job.teacher_paths]
    return compute_cache_key(settings, list(map(find_model_file, model_paths)))


def _report_insufficient_text(job: AdaptationJob, han_count: int, output_directory: Path) -> str:
    """Log and return a note for the report, or raise if an adapted model would be overwritten."""
    problem = (
        f"{han_count:,} Han characters of raw text are too few to learn from "
        f"(the minimum is {MIN_HAN_CHARACTERS:,})"
    )
    if _has_adapted_model(output_directory):
        raise InputError(f"{problem}, so the existing model is kept", output_directory)
    if job.source_sentences or job.teacher_paths:
        option = "--source" if job.source_sentences else "--teacher"
        raise InputError(f"{problem}, so {option} would have no effect; give more raw text")
    outcome = "is trained on the labelled text only" if job.corrections else "is the bundled one"
    note = f"{problem}, so the model {outcome}."
    logger.warning("%s", note)
    return note


def _has_adapted_model(output_directory: Path) -> bool:
    """Whether the directory has a model that may have been trained on raw text."""
    if not (output_directory / MODEL_FILE_NAME).exists():
        return False
    try:
        return "note" not in run_directory.read_json(output_directory / run_directory.SUMMARY_FILE)
    except InputError:
        return True


def _annotate_raw_text(
    job: AdaptationJob, rejected_words: list[str], stage_directory: Path
) -> tuple[AnnotatedCorpus, Path | None]:
    """The annotated text, and the archive of the teacher if one was trained."""
    archive_path = None
    teacher_paths: list[Path | None] = [*job.teacher_paths] or [None]
    if sentences := job.teacher_training_sentences:
        archive_path = train_teacher(
            sentences, job.raw_lines, stage_directory, job.encoder, job.mixed_precision
        )
        teacher_paths = [archive_path, None] if job.encoder else [archive_path]
    pseudo_labels, known_words = load_or_predict_boundaries(
        teacher_paths, job.raw_lines, stage_directory / "readings.model", job.mapper
    )
    suppressed_words = (entry.word for entry in job.user_entries if entry.frequency == 0)
    excluded_words = [*rejected_words, *suppressed_words]
    if archive_path and not job.encoder:
        # DAAT has already mined the words, and was trained on them.
        mined_words = _read_daat_lexicon(archive_path.parent, excluded_words)
        return AnnotatedCorpus(mined_words, pseudo_labels, known_words, Lexicon(())), archive_path
    new_words = build_vocabulary(job.corrected_sentences) - known_words
    extra_words = [word for word in new_words if len(word) <= MAX_WORD_LENGTH]
    corpus = annotate_corpus(
        pseudo_labels, known_words, _MINER, extra_words, excluded_words, _MAX_CORRECTION_COST
    )
    return corpus, archive_path


def _read_daat_lexicon(serialization_dir: Path, excluded_words: list[str]) -> list[MinedWord]:
    mined_words = run_directory.read_lexicon(serialization_dir / run_directory.LEXICON_FILE)
    excluded_keys = set(normalize_words(excluded_words))
    keys = normalize_words(entry.word for entry in mined_words)
    return [entry for entry, key in zip(mined_words, keys) if key not in excluded_keys]


def _fine_tune_model(
    model: HashedNgramModel,
    job: AdaptationJob,
    raw_examples: list[DistillationExample],
    output_directory: Path,
) -> HashedNgramModel:
    if examples := [*make_gold_examples(job.corrected_sentences, _LABELLED_WEIGHT), *raw_examples]:
        model = _DISTILLER.distil(examples, model)
    if raw_examples and (agreement := compute_agreement(model, raw_examples)) < MIN_AGREEMENT:
        raise InputError(
            f"the new model was not saved: its F1 against the teacher is {100 * agreement:.1f}, "
            f"expected at least {100 * MIN_AGREEMENT:.0f}",
            output_directory,
        )
    return fit_corrections(model, job.corrected_sentences) if job.corrections else model


def _add_user_dictionary(
    model: HashedNgramModel, job: AdaptationJob, rejected_words: list[str]
) -> HashedNgramModel:
    """A rejected word gets frequency 0, unless a user dictionary or a correction contains it."""
    user_words = {entry.word for entry in job.user_entries} | build_vocabulary(
        job.corrected_sentences
    )
    entries = [Entry(word, 0) for word in rejected_words if word not in user_words]
    entries += job.user_entries
    forced_words = [entry.word for entry in entries if job.force_words and entry.frequency != 0]
    return replace(model, forced_words=forced_words, user_entries=entries)


def _count_changes(
    lines: Iterable[str], old_model: HashedNgramModel, new_model: HashedNgramModel
) -> list[tuple]:
    """The most frequent spans that the models segment differently, as (old, new, count)."""
    counts: Counter[tuple] = Counter()
    for batch in map(CharacterBatch.from_lines, batch_lines(lines)):
        old, new = old_model.predict_boundaries(batch), new_model.predict_boundaries(batch)
        segmentations = [WordSpans.from_boundaries(batch, boundaries) for boundaries in (old, new)]
        shared_boundaries = np.flatnonzero(old & new)
        for index in np.unique(shared_boundaries.searchsorted(np.flatnonzero(old != new))):
            start, end = shared_boundaries[index - 1 : index + 1].tolist()
            change = (spans.select_range(start, end).get_words() for spans in segmentations)
            counts[tuple(map(tuple, change))] += 1
    return [(*change, count) for change, count in counts.most_common(_MAX_REPORTED_CHANGES)]
