"""`pas-gan keywords`: TF-IDF keywords of Chinese text."""

import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from pas_gan.cli.encodings import get_word_list_encoding
from pas_gan.cli.execution import (
    execute_job,
    map_in_parallel,
    resolve_output_format,
    resolve_sources,
)
from pas_gan.cli.options import add_job_options, parse_positive_integer
from pas_gan.cli.segment import add_segmenter_options, load_segmenter
from pas_gan.cws.inference.keyword_output import SUFFIXES_BY_FORMAT, KeywordJob
from pas_gan.cws.inference.keywords import (
    DEFAULT_KEYWORD_COUNT,
    IdfTable,
    KeywordExtractor,
    read_stop_words,
)
from pas_gan.cws.inference.models import find_model_file
from pas_gan.cws.inference.pos_tagger import load_bundled_tagger
from pas_gan.cws.inference.segmenter import Segmenter
from pas_gan.cws.text.corpus import TaggedWord
from pas_gan.io.errors import InputError
from pas_gan.io.reading import read_batches
from pas_gan.io.records import Source
from pas_gan.parallel.job import open_job_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--top",
        type=parse_positive_integer,
        default=DEFAULT_KEYWORD_COUNT,
        metavar="N",
        help="the maximum number of keywords in each result (default: %(default)s)",
    )
    parser.add_argument(
        "--per-file",
        action="store_true",
        help="one result for each file, instead of one for each line, row or object",
    )
    tables = parser.add_mutually_exclusive_group()
    tables.add_argument(
        "--idf", type=Path, metavar="FILE", help="a saved IDF table, or one in jieba's format"
    )
    tables.add_argument(
        "--idf-from",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="compute IDF from this file or directory, which is read like the input, with each "
        "line, row or object as a document; may be repeated",
    )
    parser.add_argument(
        "--stop-words",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="words to exclude, one on each line; may be repeated",
    )
    parser.add_argument(
        "--tags",
        type=lambda text: re.findall(r"[^\s,，、]+", text),
        default=[],
        metavar="TAG,...",
        help="only these parts of speech (default: all but numbers and function words)",
    )
    add_segmenter_options(parser)
    parser.add_argument(
        "--format",
        choices=SUFFIXES_BY_FORMAT,
        help="space-separated keywords (default), JSON with weights, or the input's rows with a "
        "column of keywords (xlsx is the default for -o NAME.xlsx)",
    )
    add_job_options(parser, "Chinese")


def run_command(args: Namespace) -> None:
    resolve_output_format(args, default="text")
    sources = resolve_sources(args, args.files)
    idf_sources = resolve_sources(args, args.idf_from) if args.idf_from else []
    if pipes := {s.name for s in sources if not s.is_file} & {s.name for s in idf_sources}:
        raise InputError("a pipe cannot be both the input and --idf-from", min(pipes))
    stop_words = frozenset[str]().union(
        *(read_stop_words(path, get_word_list_encoding(args, path)) for path in args.stop_words)
    )
    segmenter = load_segmenter(args)
    _validate_tags(args.tags, segmenter)
    idf_table = (
        IdfTable.load(args.idf, get_word_list_encoding(args, args.idf)) if args.idf else None
    )
    if idf_sources:
        texts = (text for batch in read_batches(idf_sources) for text in batch.get_texts())
        idf_table = segmenter.compute_idf(texts)
    extractor = KeywordExtractor(idf_table, stop_words, frozenset(args.tags))
    job = KeywordJob(segmenter, extractor, args.top, args.format)
    if args.per_file:
        _write_file_results(args, job, sources)
        return
    model_paths = [find_model_file(args.model), args.idf, *args.user_dict, *args.stop_words]
    model_paths += [source.path for source in idf_sources]
    execute_job(args, job, sources, SUFFIXES_BY_FORMAT[args.format], model_paths)


def _validate_tags(tags: Sequence[str], segmenter: Segmenter) -> None:
    tagger = segmenter.tagger or load_bundled_tagger()
    known_tags = {*tagger.tag_names, *segmenter.user_dictionary.tags.values()}
    if unknown_tags := [tag for tag in tags if tag not in known_tags]:
        listed = " ".join(sorted(known_tags))
        raise InputError(f"--tags: there is no tag {unknown_tags[0]!r}; the tags are {listed}")


def _write_file_results(args: Namespace, job: KeywordJob, sources: Sequence[Source]) -> None:
    with open_job_output(args.output, args.format == "xlsx") as output:
        output.write(job.format_file_header())
        batches = read_batches(sources, progress=not output.isatty())
        results = map_in_parallel(args, job.count_words, batches)
        for source, group in groupby(results, itemgetter(0)):
            word_counts: Counter[TaggedWord] = Counter()
            for _, batch_counts in group:
                word_counts.update(batch_counts)
            output.write(job.format_file_result(source.name, word_counts))
