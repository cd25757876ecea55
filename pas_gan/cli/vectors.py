"""`pas-gan vectors`: train Japanese word vectors."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from pas_gan.cli.execution import resolve_sources
from pas_gan.cli.options import add_output_option, add_record_options, parse_positive_integer
from pas_gan.io.files import StrPath
from pas_gan.pas.knp.corpus import list_corpus_files
from pas_gan.pas.text.vectors import train_vectors

_INTEGER_OPTIONS = {
    "--dimensions": (100, "the dimension of a vector"),
    "--window": (5, "the number of context words on each side"),
    "--min-count": (5, "the frequency below which a word gets no vector"),
    "--epochs": (5, "the number of power iterations of the SVD"),
    "--workers": (1, "the number of threads for the SVD"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "raw", metavar="RAW", nargs="+", help="Japanese text or KNP: files, directories or splits"
    )
    add_output_option(parser)
    add_record_options(parser, "Japanese", ["knp"])
    for name, (default, description) in _INTEGER_OPTIONS.items():
        parser.add_argument(
            name,
            type=parse_positive_integer,
            default=default,
            help=f"{description} (default: {default})",
        )


def run_command(args: Namespace) -> None:
    sources = resolve_sources(args, [file for path in args.raw for file in _expand_corpus(path)])
    train_vectors(
        sources,
        args.output,
        args.dimensions,
        args.window,
        args.min_count,
        args.epochs,
        args.workers,
    )


def _expand_corpus(path: str) -> Sequence[StrPath]:
    """Expand a split or a corpus directory to its KNP files, excluding its other files."""
    is_corpus = path.endswith(".id") or (Path(path).is_dir() and any(Path(path).rglob("*.knp")))
    return list_corpus_files(path) if is_corpus else [path]
