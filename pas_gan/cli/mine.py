"""`pas-gan mine`: extract domain terms from raw Chinese text."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from pas_gan.cli.execution import map_in_parallel, resolve_sources
from pas_gan.cli.options import (
    add_input_argument,
    add_output_option,
    add_record_options,
    add_worker_options,
    parse_positive_integer,
)
from pas_gan.cws.adaptation.inputs import filter_chinese_lines
from pas_gan.cws.adaptation.run_directory import format_lexicon
from pas_gan.cws.inference.models import load_category_dictionary, load_teacher
from pas_gan.cws.mining.miner import SCORERS, Miner
from pas_gan.cws.mining.pseudo_labels import predict_boundaries
from pas_gan.cws.mining.terms import TermMiner
from pas_gan.io.output import open_output
from pas_gan.io.reading import read_text_lines
from pas_gan.io.terminal import get_logger

logger = get_logger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add_input_argument(parser, "raw", "RAW")
    parser.add_argument(
        "--model", type=Path, help="the base segmenter: an archive, or a run's base.model"
    )
    parser.add_argument(
        "--format",
        choices=["table", "jieba"],
        default="table",
        help="a ranked table with the scores (default), or a jieba user dictionary",
    )
    parser.add_argument(
        "--scorer",
        choices=["term", *SCORERS],
        default="term",
        help="the domain's terms (default), all new words, or the paper's formula",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=Miner.threshold,
        help="the minimum p_val (default: %(default)s)",
    )
    parser.add_argument(
        "--min-count",
        type=parse_positive_integer,
        help="the minimum frequency (default: 2, or 2 per million characters)",
    )
    add_output_option(parser)
    add_record_options(parser, "Chinese")
    add_worker_options(parser)


def run_command(args: Namespace) -> None:
    lines = filter_chinese_lines(read_text_lines(resolve_sources(args, args.raw)))
    teacher = load_teacher(args.model)
    with open_output(args.output) as output:
        probabilities = predict_boundaries(teacher, lines, partial(map_in_parallel, args))
        words = _create_miner(args).mine_words(probabilities, teacher.known_words)
        if args.format == "jieba":
            # Without a frequency, jieba chooses one that prevents the word from being split.
            output.writelines(f"{word.word}\n" for word in words)
        else:
            output.writelines(format_lexicon(words))
    logger.info("mined %d words", len(words))


def _create_miner(args: Namespace) -> Miner:
    settings: dict[str, Any] = {"threshold": args.threshold, "min_count": args.min_count}
    if args.scorer == "term":
        return TermMiner(general_dictionary=load_category_dictionary(), **settings)
    return Miner(SCORERS[args.scorer](), **settings)
