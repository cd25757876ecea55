"""`pas-gan segment`: word segmentation of Chinese text."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pas_gan.cli.encodings import get_word_list_encoding
from pas_gan.cli.execution import execute_job, resolve_output_format, resolve_sources
from pas_gan.cli.options import add_job_options, add_user_dictionary_option
from pas_gan.cws.inference.models import find_model_file
from pas_gan.cws.inference.output import JOBS_BY_FORMAT
from pas_gan.cws.inference.segmenter import (
    CHARACTER_SEARCH_MODE,
    DEFAULT_MODE,
    POS_MODE,
    SEARCH_MODE,
    Segmenter,
)
from pas_gan.io.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_segmenter_options(parser)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--search",
        action="store_true",
        help="add the subwords of long words, and probable alternative segmentations",
    )
    modes.add_argument("--pos", action="store_true", help="add parts of speech, as word/tag")
    parser.add_argument(
        "--single-characters",
        action="store_true",
        help="with --search: also add every Han character",
    )
    parser.add_argument(
        "--tagger", type=Path, metavar="FILE", help="with --pos: an exported tagger"
    )
    parser.add_argument(
        "--format",
        choices=JOBS_BY_FORMAT,
        help="space-separated words (default), JSON with offsets, or the input's rows with a "
        "column of words (xlsx is the default for -o NAME.xlsx); one result for each text",
    )
    add_job_options(parser, "Chinese")


def add_segmenter_options(parser: ArgumentParser) -> None:
    """Add the options that `load_segmenter` reads."""
    parser.add_argument(
        "--model", type=Path, help="a model file, an output directory of `adapt`, or an archive"
    )
    add_user_dictionary_option(parser, "a word list or a jieba dictionary")
    parser.add_argument(
        "--force-words",
        action="store_true",
        help="never split a --user-dict word, regardless of its context",
    )


def load_segmenter(args: Namespace, tagger: Path | None = None) -> Segmenter:
    if args.force_words and not args.user_dict:
        raise InputError("--force-words needs --user-dict")
    segmenter = Segmenter.load(args.model, tagger=tagger)
    for path in args.user_dict:
        segmenter.add_words(path, get_word_list_encoding(args, path), args.force_words)
    return segmenter


def run_command(args: Namespace) -> None:
    if args.tagger and not args.pos:
        raise InputError("--tagger needs --pos")
    if args.single_characters and not args.search:
        raise InputError("--single-characters needs --search")
    resolve_output_format(args, default="text")
    segmenter = load_segmenter(args, args.tagger)
    search_mode = CHARACTER_SEARCH_MODE if args.single_characters else SEARCH_MODE
    mode = search_mode if args.search else POS_MODE if args.pos else DEFAULT_MODE
    job = JOBS_BY_FORMAT[args.format](segmenter, mode)
    model_paths = [find_model_file(args.model), args.tagger, *args.user_dict]
    execute_job(args, job, resolve_sources(args, args.files), job.suffix, model_paths)
