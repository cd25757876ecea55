"""`pas-gan analyze`: predicate-argument analysis of Japanese text."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from pas_gan.cli.encodings import get_word_list_encoding
from pas_gan.cli.execution import execute_job, resolve_output_format, resolve_sources
from pas_gan.cli.options import add_job_options, add_user_dictionary_option, parse_probability
from pas_gan.io.errors import InputError
from pas_gan.io.files import decode_argument
from pas_gan.io.sources import FIELD_FORMATS
from pas_gan.io.table_output import is_workbook_path
from pas_gan.io.word_lists import read_entries
from pas_gan.pas.inference.analyzer import BUNDLED_ANALYZER, Analyzer
from pas_gan.pas.inference.lines import DOCUMENT_UNITS
from pas_gan.pas.inference.parser import BUNDLED_PARSER
from pas_gan.pas.inference.streaming import AnalysisJob, SummaryJob
from pas_gan.pas.output import restoring, summary
from pas_gan.pas.output.formats import FORMATS
from pas_gan.pas.semantics.participants import Participants, is_valid_name

_SUMMARY_FORMAT = "summary"


def add_arguments(parser: ArgumentParser) -> None:
    add_job_options(parser, "Japanese", extra_formats=["knp"])
    parser.add_argument(
        "--format",
        choices=[*FORMATS, _SUMMARY_FORMAT],
        help="default: table, or xlsx for -o NAME.xlsx. "
        "summary counts events over all records: "
        "its top rows as text, every row with -o NAME.csv or NAME.xlsx, "
        "and one CSV file for each input with --scheduler",
    )
    parser.add_argument(
        "--document",
        choices=DOCUMENT_UNITS,
        help="the document unit of plain text (default: a line, with its wrapped continuations)",
    )
    parser.add_argument(
        "--min-probability",
        type=parse_probability,
        metavar="P",
        help="omit arguments with a lower probability "
        f"(default: 0; {restoring.DEFAULT_MIN_PROBABILITY} for --format restored, and "
        f"{summary.DEFAULT_MIN_PROBABILITY} for summary)",
    )
    parser.add_argument(
        "--insert",
        choices=restoring.INSERTION_MODES,
        help="what --format restored inserts: what a sentence lacks and the text names "
        "(default), or all omitted arguments",
    )
    parser.add_argument("--author", type=_parse_name, metavar="NAME", help="the referent of 著者")
    parser.add_argument("--reader", type=_parse_name, metavar="NAME", help="the referent of 読者")
    add_user_dictionary_option(
        parser, "a list of product names and other terms, each of which is one word"
    )
    parser.add_argument("--model", type=Path, help="an exported model (default: bundled)")
    parser.add_argument(
        "--encoder",
        metavar="DIRECTORY",
        help="a local copy of the model's pretrained encoder (default: download it by name)",
    )
    parser.add_argument("--parser", type=Path, help="an exported parser (default: bundled)")


def run_command(args: Namespace) -> None:
    if args.insert and args.format != "restored":
        raise InputError("--insert requires --format restored")
    args.is_summary = args.format == _SUMMARY_FORMAT
    if args.is_summary:
        args.format = _select_summary_format(args)
    resolve_output_format(args, default="table")
    sources = resolve_sources(args, args.files)
    user_words = [
        entry
        for path in args.user_dict
        for entry in read_entries(path, get_word_list_encoding(args, path))
    ]
    has_fields = any(source.format in FIELD_FORMATS for source in sources)
    job = (SummaryJob if args.is_summary else AnalysisJob)(
        Analyzer.load(args.model, args.parser, user_words=user_words, encoder=args.encoder),
        args.format,
        args.document,
        args.min_probability,
        has_record_input=has_fields and not args.is_summary,
        participants=Participants(args.author, args.reader),
        inserts_all=args.insert == "all",
    )
    suffix = f".summary.{args.format}" if args.is_summary else FORMATS[args.format].suffix
    model_paths = args.model or BUNDLED_ANALYZER, args.parser or BUNDLED_PARSER
    execute_job(args, job, sources, suffix, [*model_paths, *args.user_dict])


def _select_summary_format(args: Namespace) -> str:
    """A cluster writes one summary for each input, as CSV so that they can be added up."""
    if is_workbook_path(args.output):
        return "xlsx"
    is_csv = str(args.output).lower().removesuffix(".gz").endswith(".csv")
    return "csv" if is_csv or args.scheduler else "table"


def _parse_name(argument: str) -> str:
    if not is_valid_name(name := decode_argument(argument)):
        raise ArgumentTypeError(f"expected a name on one line, not {name!r}")
    return name
