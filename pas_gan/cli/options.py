"""The argument parser, and the definitions of the options that several commands share."""

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from pas_gan.cli.encodings import add_encoding_option
from pas_gan.io.files import STANDARD_STREAM, decode_argument
from pas_gan.io.sources import INPUT_FORMATS
from pas_gan.io.terminal import escape_control_characters


class _StoreOnce(Action):
    """Like `store`, but a second occurrence is an error instead of replacing the first."""

    _is_set = False

    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, _: Any = None) -> None:
        if self._is_set:
            raise ArgumentError(self, "may be given only once")
        self._is_set = True
        setattr(args, self.dest, self.const if self.nargs == 0 else value)


class _StoreTrueOnce(_StoreOnce):
    def __init__(self, option_strings: Sequence[str], dest: str, **kwargs: Any) -> None:
        super().__init__(option_strings, dest, nargs=0, const=True, default=False, **kwargs)


class CommandParser(ArgumentParser):
    """A single-use parser that rejects a repeated option, unless its action accumulates."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.register("action", None, _StoreOnce)
        self.register("action", "store", _StoreOnce)
        self.register("action", "store_true", _StoreTrueOnce)

    def error(self, message: str) -> NoReturn:
        super().error(escape_control_characters(message))


def parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def parse_probability(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a number from 0 to 1, not {text!r}")


def add_input_argument(parser: ArgumentParser, name: str, metavar: str) -> None:
    parser.add_argument(
        name,
        metavar=metavar,
        nargs="*",
        default=[STANDARD_STREAM],
        help="a file, a .gz file or a directory (default: standard input)",
    )


def add_output_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, help="the output file (default: standard output)"
    )


def add_user_dictionary_option(parser: ArgumentParser, description: str) -> None:
    parser.add_argument(
        "--user-dict",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help=f"{description}; may be repeated",
    )


def add_record_options(
    parser: ArgumentParser, language: str | None, extra_formats: Sequence[str] = ()
) -> None:
    """Add the options that `resolve_sources` reads. `language` selects the encoding hints."""
    parser.add_argument(
        "--column",
        metavar="NAME",
        type=decode_argument,
        help="the column of CSV, TSV or .xlsx, or the key of JSON Lines, that contains the text",
    )
    parser.add_argument(
        "--sheet",
        metavar="NAME",
        type=decode_argument,
        help="the worksheet of an .xlsx input, if several have the column",
    )
    parser.add_argument(
        "--no-header",
        action="store_true",
        help="a table's first row is data, and its columns are named 1, 2 and so on",
    )
    parser.add_argument(
        "--input-format",
        choices=[*INPUT_FORMATS, *extra_formats],
        help="default: by the file's suffix, or text for an unknown suffix",
    )
    parser.set_defaults(input_formats=[*INPUT_FORMATS, *extra_formats])
    add_encoding_option(parser, language)


def add_worker_options(parser: ArgumentParser, scheduler_help: str = "") -> None:
    """Add the options that `map_in_parallel` reads."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--workers", type=parse_positive_integer, default=1, help="the number of processes"
    )
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help=f"run on this Dask cluster{scheduler_help}"
    )


def add_job_options(
    parser: ArgumentParser, language: str, extra_formats: Sequence[str] = ()
) -> None:
    """Add the options that `resolve_sources` and `execute_job` read."""
    add_input_argument(parser, "files", "FILE")
    add_output_option(parser)
    parser.set_defaults(can_write_workbook=True)
    add_record_options(parser, language, extra_formats)
    add_worker_options(parser, "; -o is then a directory, with one output for each file")
