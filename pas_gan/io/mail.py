"""Read a saved mail (`.eml`) as one record: its body, with its main headers as other fields."""

import codecs
import email
import email.policy
import re
from collections.abc import Iterator
from email.errors import HeaderParseError, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import EmailMessage
from typing import Any

from pas_gan.io.errors import InputError
from pas_gan.io.files import BYTE_ORDER_MARK, open_decompressed, reject_jis_escapes
from pas_gan.io.html_text import extract_visible_text
from pas_gan.io.lines import ProgressCallback
from pas_gan.io.records import JsonObjects, Source

_HEADER_NAMES = ("message-id", "date", "from", "to", "subject")
_BODY_KEY = "body"
_OPAQUE_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")

_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_WORD_RUN = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")

# Mail clients write the name of a standard charset and use its vendor extensions.
_CODEC_SUPERSETS = {
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
}
_JIS_CODECS = ("iso2022_jp_ext", "euc_jp")
_JIS_ERROR_HANDLER = "pas_gan.windows_jis"


def read_mail(source: Source, on_progress: ProgressCallback) -> Iterator[JsonObjects]:
    with open_decompressed(source.path) as file:
        data = file.read()
    on_progress(len(data))
    data = data.removeprefix(codecs.BOM_UTF8)
    message: Any = email.message_from_bytes(data, policy=email.policy.default)
    if data.strip() and not message.keys():
        raise InputError("not a mail: it has no header", source.name)
    # The parsed headers reject some addresses, and decode charsets without their extensions.
    headers = {name.lower(): value for name, value in reversed(list(message.raw_items()))}
    fields = {name: _decode_header(headers.get(name, ""), source) for name in _HEADER_NAMES}
    fields[_BODY_KEY] = _extract_body(message, source)
    yield JsonObjects(source, False, [1], [fields], [_BODY_KEY])


def _extract_body(part: Any, source: Source) -> str:
    """Return the text that a mail client displays for `part`, without attachments."""
    content_type = part.get_content_type()
    if content_type in _OPAQUE_TYPES:
        raise InputError("the body is S/MIME or PGP data; save the mail decrypted", source.name)
    if content_type in ("text/plain", "text/html"):
        return _decode_body(part, source)
    if part.get_content_maintype() != "multipart":
        return ""
    if not part.is_multipart():
        raise InputError(f"the {content_type} body contains no MIME boundary", source.name)
    children = [child for child in part.iter_parts() if not child.is_attachment()]
    if content_type == "multipart/alternative":
        children.sort(key=lambda child: child.get_content_type() != "text/plain")
        return next(filter(None, (_extract_body(child, source) for child in children)), "")
    if content_type == "multipart/related":
        roots = [child for child in children if child["content-id"] == part.get_param("start", "")]
        children = (roots or children)[:1]
    # An inline image divides the body into several parts. A later part with a name is a file.
    children[1:] = [child for child in children[1:] if not child.get_filename()]
    return "\n".join(filter(None, (_extract_body(child, source) for child in children)))


def _decode_header(raw_value: str, source: Source) -> str:
    data = re.sub("[\r\n]", "", raw_value).encode("ascii", "surrogateescape")
    text = _ENCODED_WORD_RUN.sub(_decode_encoded_words, data.decode(source.encoding, "replace"))
    return " ".join(text.splitlines()).strip()


def _decode_encoded_words(match: re.Match[str]) -> str:
    """Decode adjacent RFC 2047 words together, since a character can be split between two."""
    try:
        parts = decode_header(match[0])
        return "".join(_decode_bytes(data, charset or "ascii") for data, charset in parts)
    except HeaderParseError, LookupError, ValueError:
        return match[0]  # RFC 2047, section 6.2: an undecodable word is displayed unchanged


def _decode_body(body: EmailMessage, source: Source) -> str:
    charset = body.get_content_charset(source.encoding)
    data: Any = body.get_payload(decode=True)
    if any(isinstance(defect, InvalidBase64LengthDefect) for defect in body.defects):
        raise InputError("the body is truncated base64 data", source.name)
    try:
        text = _decode_bytes(data, charset)
    except LookupError, ValueError:
        hint = "" if body.get_content_charset() else "; specify its encoding with --encoding"
        raise InputError(f"the body cannot be decoded as {charset}{hint}", source.name) from None
    if not body.get_content_charset():
        reject_jis_escapes(text, source.name, charset)
    text = re.sub("\r\n?", "\n", text).lstrip(BYTE_ORDER_MARK)
    if body.get_content_subtype() == "html":
        return extract_visible_text(text)
    if str(body.get_param("format")).lower() == "flowed":
        # RFC 3676: a trailing space marks a soft line break, except in the signature separator.
        deletes_space = str(body.get_param("delsp")).lower() == "yes"
        text = re.sub(r"(?m)(?<!^--) \n(?=[^>\n])", "" if deletes_space else " ", text)
    return text.rstrip()


def _decode_bytes(data: bytes, charset: str) -> str:
    # `x-` marks an unregistered name, and `*` precedes a language tag.
    codec = codecs.lookup(charset.lower().removeprefix("x-").partition("*")[0]).name
    codec = _CODEC_SUPERSETS.get(codec, codec)
    return data.decode(codec, _JIS_ERROR_HANDLER if codec in _JIS_CODECS else "strict")


def _decode_windows_jis(error: UnicodeError) -> tuple[str, int]:
    """Decode a character that Windows adds to JIS X 0208, such as ① or 髙, through CP932.

    Python has no codec for these variants of ISO-2022-JP and EUC-JP (CP50221 and CP51932).
    """
    assert isinstance(error, UnicodeDecodeError)
    first_code = 0xA1 if error.encoding == "euc_jp" else 0x21
    indices = [byte - first_code for byte in error.object[error.start : error.start + 2]]
    if len(indices) < 2 or not all(0 <= index < 94 for index in indices):
        raise error
    lead, trail = divmod(indices[0] * 94 + indices[1], 188)
    shift_jis = [lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)]
    return bytes(shift_jis).decode("cp932"), error.start + 2


codecs.register_error(_JIS_ERROR_HANDLER, _decode_windows_jis)
