import base64
from email.message import EmailMessage

import pytest

from pas_gan.io.errors import InputError
from pas_gan.io.html_text import extract_visible_text
from pas_gan.io.reading import read_batches
from pas_gan.io.sources import find_sources

# ①髙ｱ as Windows encodes it in ISO-2022-JP, followed by あ.
WINDOWS_JIS = b'\x1b$B-!|b\x1b(I1\x1b$B$"\x1b(B'


@pytest.fixture
def read_record(tmp_path):
    def write_and_read(data, name="a.eml", **options):
        (tmp_path / name).write_bytes(data)
        (batch,) = read_batches(find_sources([tmp_path / name], **options))
        (record,) = batch.iter_records()
        return record

    return write_and_read


def encode_word(charset, data):
    return f"=?{charset}?B?{base64.b64encode(data).decode()}?="


@pytest.mark.parametrize(
    ("subtype", "charset", "body"),
    [
        ("plain", "iso-2022-jp", "届きました。\n箱が<割れ>ています。\n"),
        ("html", "utf-8", "<style>p{}</style><p>届き<b>ました</b>。</p>箱が&lt;割れ>ています。"),
    ],
)
def test_mail_is_one_record_without_attachments(read_record, subtype, charset, body):
    mail = EmailMessage()
    mail["Subject"] = "返品の件"
    mail.set_content(body, subtype=subtype, charset=charset, cte="base64")
    mail.add_attachment("添付", filename="note.txt")
    record = read_record(mail.as_bytes())
    assert record.text == "届きました。\n箱が<割れ>ています。"
    assert record.fields["subject"] == "返品の件"


@pytest.mark.parametrize(
    ("charset", "data", "expected"),
    [
        ("Shift_JIS", "①②".encode("cp932"), "①②"),
        ("x-sjis", "㈱".encode("cp932"), "㈱"),
        ("ISO-2022-JP", WINDOWS_JIS, "①髙ｱあ"),
        ("EUC-JP", b"\xad\xa1\xa4\xa2", "①あ"),
        ("gb2312", "陶喆".encode("gbk"), "陶喆"),
    ],
)
def test_vendor_extensions_are_decoded_in_body_and_subject(read_record, charset, data, expected):
    headers = f"Subject: Re: {encode_word(charset, data)}\r\n"
    headers += f"Content-Type: text/plain; charset={charset}\r\n\r\n"
    record = read_record(headers.encode() + data + b"\r\n" + data)
    assert record.text == f"{expected}\n{expected}"
    assert record.fields["subject"] == f"Re: {expected}"


@pytest.mark.parametrize(
    ("raw_value", "expected"),
    [
        ("=?utf-8?q?x=0Ay?= <x@example.org>", "x y <x@example.org>"),
        ("=?utf-8?q?=E9=9B?=\r\n =?utf-8?q?=AA?= <x@example.org>", "雪 <x@example.org>"),
        ("内田 <x@example.org>", "内田 <x@example.org>"),
        ("=?unknown?q?x?= <", "=?unknown?q?x?= <"),
    ],
)
def test_unusual_address_headers_are_read(read_record, raw_value, expected):
    assert read_record(f"From: {raw_value}\r\n\r\n本文".encode()).fields["from"] == expected


def test_flowed_lines_are_joined(read_record):
    mail = "Content-Type: text/plain; format=flowed; delsp=yes\n\n荷物が届き \nました。\n-- \n林"
    assert read_record(mail.encode()).text == "荷物が届きました。\n-- \n林"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("拝啓\n", "not a mail"),
        ("Content-Type: text/plain; charset=ascii\n\n雪", "the body cannot be decoded as ascii"),
        ("Content-Type: text/plain; charset=iso-2022-jp\n\n雪", "the body cannot be decoded"),
    ],
)
def test_invalid_mail_reports_the_file(read_record, content, message):
    with pytest.raises(InputError, match=f"a.eml: {message}"):
        read_record(content.encode())


def test_html_file_is_one_record_of_visible_text(read_record):
    page = "<title>日記</title><p>弟は<b>手紙</b>を書いた。</p>"
    record = read_record(page.encode("cp932"), "a.HTML", encoding="cp932")
    assert (record.text, record.fields["title"]) == ("弟は手紙を書いた。", "日記")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<ul><li>朝<li>夜</ul>雨<br>雪", "朝\n夜\n雨\n雪"),
        ("<table><tr><th>色<td>青</table>", "色\n青"),
        ("<p>手紙を\r\n  <i>書いた</i> in\n time", "手紙を書いた in time"),
        ("<pre>朝\n夜</pre>", "朝\n夜"),
        ("<ruby>雪<rp>(<rt>ゆき<rp>)</ruby>だ", "雪だ"),
        ("雪<!-- 注 --><script>a<b</script><i hidden>隠</i><i style='display: none'>隠", "雪"),
        pytest.param("<span>" * 3000 + "雪", "雪", id="deep nesting"),
        ("", ""),
    ],
)
def test_visible_text(markup, expected):
    assert extract_visible_text(markup) == expected


def build_multipart(subtype, *parts):
    body = "".join(f"--b\nContent-Type: {header}\n\n{text}\n" for header, text in parts)
    return f"Content-Type: multipart/{subtype}; boundary=b\n\n{body}--b--\n".encode()


def test_inline_text_after_an_image_is_part_of_the_body(read_record):
    parts = [("text/plain", "前"), ("image/png", "x"), ("text/html", "<p>後")]
    attachment = ("text/plain; name=note.txt", "添付")
    assert read_record(build_multipart("mixed", *parts, attachment)).text == "前\n後"


@pytest.mark.parametrize(("plain_text", "expected"), [(" ", "本文"), ("平文", "平文")])
def test_html_alternative_replaces_only_an_empty_plain_body(read_record, plain_text, expected):
    data = build_multipart("alternative", ("text/plain", plain_text), ("text/html", "<p>本文"))
    assert read_record(data).text == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Content-Type: multipart/mixed; boundary=b\n\ntext", "no MIME boundary"),
        (b"Content-Transfer-Encoding: base64\n\n5oi/6Ze05", "truncated base64"),
        (b"Content-Type: application/pkcs7-mime\n\nAAAA", "S/MIME or PGP"),
        (build_multipart("encrypted", ("application/pgp-encrypted", "")), "S/MIME or PGP"),
    ],
)
def test_unreadable_body_is_an_error(read_record, data, message):
    with pytest.raises(InputError, match=rf"a\.eml: .*{message}"):
        read_record(data)


def test_web_archive_gives_its_root_page(read_record):
    data = build_multipart("related", ("text/html", "<p>本文"), ("text/html", "<p>広告"))
    assert read_record(data, "a.mhtml").text == "本文"


def test_self_closing_xhtml_element_does_not_contain_the_page(read_record):
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><title/><script src="a/b"/><p>本文</p>'
    assert read_record(page.encode(), "a.xhtml").text == "本文"


@pytest.mark.parametrize(
    ("name", "prefix"), [("a.txt", ""), ("a.html", "<p>"), ("a.eml", "To: a\n\n")]
)
def test_iso_2022_jp_is_not_read_as_utf_8(read_record, name, prefix):
    data = f"{prefix}本文".encode("iso-2022-jp")
    with pytest.raises(InputError, match="--encoding"):
        read_record(data, name)
    assert read_record(data, name, encoding="iso-2022-jp").text == "本文"


def test_utf_8_text_can_contain_a_jis_escape_sequence(read_record):
    assert read_record("本文\x1b$B".encode(), "a.txt").text == "本文\x1b$B"
