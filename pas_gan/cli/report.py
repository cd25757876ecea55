"""`pas-gan report`: render a training run as an HTML page."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pas_gan.cli.options import add_output_option
from pas_gan.cws.adaptation import run_directory
from pas_gan.io.errors import InputError
from pas_gan.io.output import open_output
from pas_gan.io.protection import restrict_permissions, validate_inputs
from pas_gan.reports import cws_run, pas_run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "directory", metavar="RUN", type=Path, help="the output of `allennlp train` or `adapt`"
    )
    add_output_option(parser)


def run_command(args: Namespace) -> None:
    directory = args.directory
    is_chinese = run_directory.is_chinese_run(directory)
    if not (directory / "metrics_epoch_0.json").is_file() and not is_chinese:
        raise InputError("not the directory of a training run with a finished epoch", directory)
    files = [path for path in directory.iterdir() if path.suffix != ".html"]
    validate_inputs(*files)
    # A Chinese report quotes these files. Others, such as lock files, may be private by default.
    quoted_files = [path for path in files if path.suffix in (".json", ".tsv")]
    restrict_permissions([directory, *quoted_files], args.output)
    with open_output(args.output) as output:
        output.write((cws_run if is_chinese else pas_run).render_report(directory))
