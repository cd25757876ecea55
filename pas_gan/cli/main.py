"""The entry point: dispatch to a subcommand, and report every expected failure in one line."""

import logging
import os
import re
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from pas_gan import __version__
from pas_gan.cli.encodings import format_encoding_error
from pas_gan.cli.options import CommandParser
from pas_gan.io.errors import EncodingError, InputError
from pas_gan.io.output import get_descriptor
from pas_gan.io.protection import preserve_permissions, protect_outputs
from pas_gan.io.table_output import is_workbook_path
from pas_gan.io.terminal import escape_control_characters, escape_log_record

COMMANDS = {
    "analyze": "find the predicates and arguments of Japanese text",
    "vectors": "train Japanese word vectors on raw text",
    "segment": "segment Chinese text into words",
    "keywords": "extract the keywords of Chinese text",
    "mine": "extract the domain terms of raw Chinese text",
    "adapt": "adapt the Chinese segmenter to raw text of your domain",
    "score": "score any tool's output against a gold file",
    "report": "render a training run as one HTML page",
    "export": "convert an AllenNLP archive to a model file for fast inference",
    "init": "copy the training configs and samples to a directory",
}

# Windows has no SIGHUP.
_EXIT_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# torch and ONNX Runtime raise other exceptions than `MemoryError`, with these messages.
_OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|bad.alloc", re.IGNORECASE)


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        args = create_parser(argv[0]).parse_args(argv)
        _configure_logging()
        _run_command(args)
    except BrokenPipeError:
        _flush_or_discard_stdout()
        return 141
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        return _report_error(str(error))
    except OSError as error:
        _flush_or_discard_stdout()
        location = f"{error.filename}: " if error.filename else ""
        return _report_error(f"{location}{error.strerror or error}")
    except Exception as error:
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
            return _report_error("out of memory; use fewer --workers, less text or more memory")
        raise
    return 0


def create_parser(command_name: str) -> ArgumentParser:
    """Create the parser. Only `command_name` is imported, to keep the start-up time low."""
    parser = CommandParser(
        prog="pas-gan",
        description="Japanese predicate-argument analysis and Chinese word segmentation.",
    )
    parser.add_argument("--version", action="version", version=f"pas-gan {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == command_name:
            command = import_module(f"pas_gan.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run_command=command.run_command)
    return parser


def _run_command(args: Namespace) -> None:
    output = getattr(args, "output", None)
    if is_workbook_path(output) and "can_write_workbook" not in args:
        message = "only `analyze`, `segment` and `keywords` write .xlsx; choose another -o"
        raise InputError(message, output)
    descriptor = get_descriptor(output)
    protected_output = str(output) if descriptor is None else descriptor
    try:
        with _exit_on_signals(), protect_outputs(protected_output), preserve_permissions():
            args.run_command(args)
    except EncodingError as error:
        raise InputError(format_encoding_error(args, error)) from None


def _report_error(message: str) -> int:
    print(f"{_get_message_prefix()}{escape_control_characters(message)}", file=sys.stderr)
    return 1


def _get_message_prefix() -> str:
    """On a terminal, the prefix first erases any progress bar."""
    return "\r\x1b[Kpas-gan: " if os.name == "posix" and sys.stderr.isatty() else "pas-gan: "


def _configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(escape_log_record)
    handler.setFormatter(logging.Formatter(f"{_get_message_prefix()}%(message)s"))
    logger = logging.getLogger("pas_gan")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Raise `SystemExit` on a signal, so that partial files are removed.

    A signal that is already ignored, as under `nohup`, stays ignored.
    """
    numbers = [number for number in _EXIT_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]

    def handle_signal(received: int, _: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)  # a closing terminal sends SIGHUP twice
        sys.exit(128 + received)

    previous_handlers = {number: signal.signal(number, handle_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _flush_or_discard_stdout() -> None:
    """Prevent Python from reporting the same write error again when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
