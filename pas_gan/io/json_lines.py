"""Read and write JSON Lines, for the commands and for `allennlp predict`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pas_gan.io.errors import InputError
from pas_gan.io.files import BYTE_ORDER_MARK
from pas_gan.io.lines import Block
from pas_gan.io.records import Batch, JsonObjects, Source
from pas_gan.io.tables import find_column_index

# In tabular output, the limit on the mean number of keys that an object lacks.
MAX_MISSING_KEYS = 1000

_OBJECT_START = re.compile(r'\s*\{\s*"')
# A program that truncates UTF-16 text can leave half of a surrogate pair.
_SURROGATE = re.compile("[\ud800-\udfff]")

_decode_json = json.JSONDecoder(strict=False).raw_decode
encode_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def read_objects(source: Source, blocks: Iterator[Block]) -> Iterator[JsonObjects]:
    """Parse one object per line. `source.column` is the key of the text."""
    for block in blocks:
        line_numbers, objects, text_keys = [], [], []
        may_contain_surrogates = "\\ud" in block.text or "\\uD" in block.text
        for line_number, line in enumerate(block.text.split("\n"), block.first_line):
            if not (line := line.strip()):
                continue
            item = _parse_object(line, source, line_number)
            key = source.column
            if key is None or key not in item:
                key = list(item)[find_column_index(list(item), source, line_number)]
            text = item[key]
            if not isinstance(text, str) and text is not None:
                message = f"the value of {key!r} must be a string or null, not {text!r:.40}"
                raise InputError(message, source.name, line_number)
            if may_contain_surrogates and text:
                item[key] = _SURROGATE.sub("\ufffd", text)
            line_numbers.append(line_number)
            objects.append(item)
            text_keys.append(key)
        if objects:
            yield JsonObjects(source, block.is_input_idle, line_numbers, objects, text_keys)


def _parse_object(line: str, source: Source, line_number: int) -> dict[str, Any]:
    try:
        item, end = _decode_json(line)
    except (ValueError, RecursionError) as error:
        cause = f"invalid JSON ({getattr(error, 'msg', error)})"
    else:
        if isinstance(item, dict) and end == len(line):
            return item
        cause = "not one JSON object"
    if line.startswith("["):
        cause = "this is a JSON array, which `jq -c '.[]'` converts"
    message = f"{cause}; JSON Lines has one complete object on each line"
    raise InputError(message, source.name, line_number)


class KeyCounter:
    """Keeps tabular output linear in the input, although it has a column for every distinct key."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._object_count = 0
        self._field_count = 0

    def validate_batch(self, batch: Batch) -> Batch:
        """Return `batch`, or raise an `InputError` at the line that exceeds `MAX_MISSING_KEYS`."""
        if isinstance(batch, JsonObjects):
            for line_number, item in zip(batch.line_numbers, batch.objects):
                self._keys.update(item)
                self._object_count += 1
                self._field_count += len(item)
                if len(self._keys) - self._field_count / self._object_count > MAX_MISSING_KEYS:
                    raise InputError(
                        f"the objects up to this line have {len(self._keys):,} distinct keys, so "
                        f"a table would have over {MAX_MISSING_KEYS:,} empty cells per row; "
                        "use --format jsonl",
                        batch.source.name,
                        line_number,
                    )
        return batch


def parse_input(line: str) -> dict[str, Any]:
    """Parse a predictor's input line: a JSON object, or plain text for `{"text": ...}`."""
    line = line.removeprefix(BYTE_ORDER_MARK).rstrip("\r\n")
    if not _OBJECT_START.match(line):
        return {"text": line}
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON ({error.msg}): {line[:60]!r}") from None


def format_output(result: dict[str, Any]) -> str:
    return encode_json(result) + "\n"
