"""The `--encoding [FILE=]NAME` option, and the hint that follows a decoding error."""

import codecs
import os
import re
import shlex
from argparse import Action, ArgumentError, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from pas_gan.io.errors import EncodingError
from pas_gan.io.files import STANDARD_STREAM, StrPath, get_display_name

_DEFAULT_ENCODING = "utf-8"


class _EncodingAction(Action):
    """Accepts one default encoding, and one encoding for each path."""

    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, _: Any = None) -> None:
        path, _, encoding = value.rpartition("=")
        if not path:
            if args.encoding is not None:
                raise ArgumentError(self, "NAME may be given only once; use FILE=NAME for others")
            args.encoding = encoding
            return
        if path != STANDARD_STREAM and not os.path.exists(path):
            raise ArgumentError(self, f"{value}: there is no file {path}")
        if (real_path := Path(os.path.realpath(path))) in args.encodings_by_path:
            raise ArgumentError(self, f"the encoding of {path} may be given only once")
        args.encodings_by_path = args.encodings_by_path | {real_path: encoding}


def add_encoding_option(parser: ArgumentParser, language: str | None) -> None:
    """`language` is a key of `COMMON_ENCODINGS`, or `None` if the command reads both languages."""
    parser.set_defaults(encodings_by_path={}, language=language)
    parser.add_argument(
        "--encoding",
        action=_EncodingAction,
        metavar="[FILE=]NAME",
        help="the encoding of the text (default: utf-8); repeat FILE=NAME for files or directories",
    )


def get_encoding(args: Namespace, path: StrPath | None) -> str:
    """Return the encoding of a text file: from `FILE=NAME`, else from `NAME`, else UTF-8."""
    return _find_path_encoding(args, path) or _get_default_encoding(args)


def get_word_list_encoding(args: Namespace, path: StrPath) -> str:
    """Return the encoding of a word list, to which only `FILE=NAME` applies."""
    return _find_path_encoding(args, path) or _DEFAULT_ENCODING


def _get_default_encoding(args: Namespace) -> str:
    return _DEFAULT_ENCODING if args.encoding is None else args.encoding


def _find_path_encoding(args: Namespace, path: StrPath | None) -> str | None:
    if path is not None and args.encodings_by_path:
        for file in (Path(os.path.realpath(path)), Path(os.path.abspath(path))):
            for candidate in (file, *file.parents):
                if candidate in args.encodings_by_path:
                    return args.encodings_by_path[candidate]
    return None


def format_encoding_error(args: Namespace, error: EncodingError) -> str:
    """Return the error's message, with the form of `--encoding` that applies to its file."""
    if "encoding" not in args:
        return f"{error.name}: not {error.encoding} text"
    word_lists = [*getattr(args, "user_dict", ()), *getattr(args, "stop_words", ())]
    word_lists.append(getattr(args, "idf", None))
    is_word_list = error.name in map(get_display_name, filter(None, word_lists))
    uses_default = not is_word_list and not _find_path_encoding(args, error.name)
    if error.name == get_display_name(STANDARD_STREAM) or (uses_default and args.encoding is None):
        return error.format_message("--encoding NAME", args.language)
    # If --encoding NAME did not apply to this file, NAME is probably the one that was meant.
    name = _get_default_encoding(args)
    if args.encoding is None or _is_same_encoding(name, error.encoding):
        name = "NAME"
    value = f"{error.name}={name}"
    # `shlex.quote` alone would also quote every non-ASCII path.
    quoted_value = value if re.fullmatch(r"[\w@%+=:,./-]+", value) else shlex.quote(value)
    return error.format_message(f"--encoding {quoted_value}", args.language)


def _is_same_encoding(first: str, second: str) -> bool:
    try:
        return codecs.lookup(first).name == codecs.lookup(second).name
    except LookupError:
        return False
