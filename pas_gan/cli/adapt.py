"""`pas-gan adapt`: adapt the Chinese segmenter to a domain."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from pas_gan.cli.encodings import get_encoding, get_word_list_encoding
from pas_gan.cli.execution import map_in_parallel, resolve_sources
from pas_gan.cli.options import add_record_options, add_worker_options
from pas_gan.cws.adaptation.inputs import (
    read_corrections,
    read_source_corpora,
    read_user_dictionaries,
    sample_chinese_lines,
)
from pas_gan.cws.adaptation.pipeline import AdaptationJob, adapt_segmenter
from pas_gan.cws.adaptation.run_directory import (
    OUTPUT_FILES,
    REPORT_FILE,
    validate_output_directory,
)
from pas_gan.io.archives import require_allennlp
from pas_gan.io.errors import InputError
from pas_gan.io.output import open_output
from pas_gan.io.protection import protect_outputs, restrict_permissions
from pas_gan.io.reading import read_text_lines
from pas_gan.io.terminal import get_logger
from pas_gan.reports.cws_run import render_report

logger = get_logger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    repeatable: dict[str, Any] = {"type": Path, "action": "append", "default": []}
    parser.add_argument(
        "raw", metavar="RAW", nargs="+", help="text of your domain: files or directories"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="the output directory, to pass to `segment --model`",
    )
    parser.add_argument(
        "--labelled",
        metavar="FILE",
        help="segmented sentences that the model must reproduce; may be repeated",
        **repeatable,
    )
    parser.add_argument(
        "--user-dict",
        metavar="FILE",
        help="a word list to store in the model; may be repeated",
        **repeatable,
    )
    parser.add_argument(
        "--force-words",
        action="store_true",
        help="never split a --user-dict word, regardless of its context",
    )
    add_record_options(parser, "Chinese")
    add_worker_options(parser)
    teacher_options = parser.add_argument_group("more accurate teachers, which need AllenNLP")
    exclusive_options = teacher_options.add_mutually_exclusive_group()
    exclusive_options.add_argument(
        "--source",
        metavar="FILE",
        help="a segmented corpus to train DAAT on; may be repeated",
        **repeatable,
    )
    exclusive_options.add_argument(
        "--teacher",
        metavar="MODEL",
        help="a trained neural model; repeat it for an ensemble, the most accurate first",
        **repeatable,
    )
    teacher_options.add_argument(
        "--encoder",
        metavar="NAME",
        help="a pretrained encoder, or its directory, to fine-tune on --source",
    )
    teacher_options.add_argument(
        "--mixed-precision",
        action="store_true",
        help="train faster on a GPU, or on a CPU with bfloat16",
    )


def run_command(args: Namespace) -> None:
    output_directory = args.output
    validate_output_directory(output_directory)
    if args.force_words and not args.user_dict:
        raise InputError("--force-words needs --user-dict")
    if args.encoder and not args.source:
        raise InputError("--encoder needs --source, a segmented corpus to fine-tune it on")
    if args.source:
        require_allennlp()
    sources = resolve_sources(args, args.raw)
    restrict_permissions([*args.labelled, *args.user_dict, *args.source], output_directory)

    is_local_encoder = args.encoder and Path(args.encoder).is_dir()
    with protect_outputs(*(output_directory / name for name in OUTPUT_FILES)):
        job = AdaptationJob(
            corrections=read_corrections(args.labelled, partial(get_encoding, args)),
            source_sentences=read_source_corpora(args.source, partial(get_encoding, args)),
            user_entries=read_user_dictionaries(
                args.user_dict, partial(get_word_list_encoding, args)
            ),
            raw_lines=sample_chinese_lines(read_text_lines(sources)),
            force_words=args.force_words,
            encoder=str(Path(args.encoder).resolve()) if is_local_encoder else args.encoder,
            teacher_paths=args.teacher,
            mixed_precision=args.mixed_precision,
            mapper=partial(map_in_parallel, args),
        )
    adapt_segmenter(job, output_directory)
    report_path = output_directory / REPORT_FILE
    with open_output(report_path) as output:
        output.write(render_report(output_directory))
    logger.info("done: pas-gan segment --model %s; see %s", output_directory, report_path)
