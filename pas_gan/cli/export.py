"""`pas-gan export`: convert an AllenNLP archive to a model file.

The command calls the model's method `export(archive, ...)`, and then `save(path)` on the result.
The method declares the inputs that it needs among `raw`, `dev`, `dev_documents`, `encoding` and
`mapper`. It raises `InputError` if the exported model disagrees with the archive.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from pas_gan.cli.encodings import get_encoding
from pas_gan.cli.execution import map_in_parallel, resolve_sources
from pas_gan.cli.options import add_record_options, add_worker_options, parse_positive_integer
from pas_gan.io.archives import load_archive
from pas_gan.io.errors import InputError
from pas_gan.io.output import validate_output_path
from pas_gan.io.protection import validate_inputs
from pas_gan.io.reading import read_text_lines


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "archive", metavar="ARCHIVE", type=Path, help="a run's model.tar.gz, or its directory"
    )
    parser.add_argument(
        "raw", metavar="RAW", nargs="*", help="for a segmenter: text to distil it on"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="the model file to write")
    parser.add_argument(
        "--dev",
        type=Path,
        help="for a Japanese model: annotated KNP for calibration and to check quantisation",
    )
    parser.add_argument(
        "--dev-documents",
        type=parse_positive_integer,
        metavar="N",
        help="for a document model: use only N documents of --dev (default: all)",
    )
    add_record_options(parser, language=None)
    add_worker_options(parser)


def run_command(args: Namespace) -> None:
    if args.dev_documents and not args.dev:
        raise InputError("--dev-documents needs --dev")
    validate_output_path(args.output)
    validate_inputs(args.archive, args.dev)
    inputs = {
        "raw": read_text_lines(resolve_sources(args, args.raw)) if args.raw else None,
        "dev": args.dev,
        "dev_documents": args.dev_documents,
        "encoding": get_encoding(args, args.dev),
        "mapper": partial(map_in_parallel, args),
    }
    archive = load_archive(args.archive)
    if not hasattr(archive.model, "export"):
        name = type(archive.model).__name__
        raise InputError(f"its model, {name}, has no method `export`", args.archive)
    parameters = signature(archive.model.export).parameters
    _validate_export_inputs(inputs, parameters, args.archive)
    arguments = {name: value for name, value in inputs.items() if name in parameters and value}
    archive.model.export(archive, **arguments).save(args.output)


def _validate_export_inputs(
    inputs: dict[str, Any], parameters: Mapping[str, Parameter], archive: Path
) -> None:
    descriptions = {"raw": "raw text", "dev": "--dev", "dev_documents": "--dev-documents"}
    for name, description in descriptions.items():
        if inputs[name] and name not in parameters:
            raise InputError(f"this model is exported without {description}", archive)
        if not inputs[name] and name in parameters and parameters[name].default is Parameter.empty:
            raise InputError(f"this model needs {description} to be exported", archive)
