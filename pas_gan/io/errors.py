"""Exceptions for invalid input, as opposed to bugs in the program."""

import codecs
from os import PathLike
from typing import Any

COMMON_ENCODINGS = {"Japanese": "cp932, euc-jp", "Chinese": "gb18030, big5"}
_WINDOWS_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gbk", "big5": "cp950"}


class InputError(ValueError):
    """An invalid file or argument. It prints as `path:line: message`."""

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        location = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{location}: {message}" if location else message)


class EncodingError(InputError):
    """The file `name` cannot be decoded as `encoding`. An encoding is never guessed."""

    def __init__(self, name: str, encoding: str, line: int | None = None) -> None:
        self.name, self.encoding, self.line = name, encoding, line
        super().__init__(self.format_message("--encoding (a reader's `encoding`)"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.encoding, self.line), vars(self)

    def format_message(self, option: str, language: str | None = None) -> str:
        """Recommend `option`, and list the common encodings of `language` (default: of both)."""
        parts = [f"{self.name}: not {self.encoding} text", f"name its encoding with {option}"]
        if superset := _WINDOWS_SUPERSETS.get(codecs.lookup(self.encoding).name):
            parts.append(f"what Windows calls {self.encoding} is {superset}")
        common = [COMMON_ENCODINGS[language]] if language else COMMON_ENCODINGS.values()
        parts.append(f'common ones are {", ".join(common)} and utf-16 (Excel\'s "Unicode Text")')
        if self.line:
            parts.append(f"the first invalid byte is in line {self.line}")
        return "; ".join(parts)
