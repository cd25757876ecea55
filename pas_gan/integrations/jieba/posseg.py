"""jieba's `posseg`: words with parts of speech, in jieba's variant of the PKU tag set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pas_gan.cws.inference.segmenter import POS_MODE
from pas_gan.cws.text.batch import WordSpans
from pas_gan.cws.text.characters import simplify
from pas_gan.integrations.jieba.tokenizer import (
    Tokenizer,
    TokenTuple,
    decode_text,
    insert_whitespace,
)
from pas_gan.integrations.jieba.tokenizer import dt as _default_tokenizer

_NON_WORD_FLAG = "x"
_FLAGS_BY_TAG = {"w": _NON_WORD_FLAG, "nx": "eng"} | {
    f"{initial}g": f"{initial.lower()}g" for initial in "ABDMNRTVY"
}
_FLAGS_BY_PARTICLE = {"的": "uj", "了": "ul", "着": "uz", "过": "ug", "得": "ud", "地": "uv"}


@dataclass(unsafe_hash=True, order=True, slots=True)
class pair:
    """A word and its tag. It unpacks like a tuple."""

    word: str
    flag: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def encode(self, arg: str) -> bytes:
        return str(self).encode(arg)


class POSTokenizer:
    """Tags the words of `tokenizer`, whose other methods it also exposes."""

    def __init__(self, tokenizer: Tokenizer | None = None) -> None:
        self.tokenizer = tokenizer or Tokenizer()

    def __getattr__(self, name: str) -> Any:
        if name == "tokenizer":  # unset while unpickling
            raise AttributeError(name)
        return getattr(self.tokenizer, name)

    def cut(
        self, sentence: str | bytes, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[pair]:
        yield from self.lcut(sentence)

    def lcut(self, sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
        text = decode_text(sentence, "cut")
        tagged = dict(self.tokenizer.segmenter.extract_items(text, POS_MODE, _get_tagged_tokens))
        return [
            pair(token[0], convert_tag(token[0], tagged.get(token, _NON_WORD_FLAG)))
            for token in insert_whitespace(text, tagged)
        ]


def convert_tag(word: str, tag: str) -> str:
    """Return jieba's flag for the PKU `tag` of `word`."""
    if tag == "u":
        return _FLAGS_BY_PARTICLE.get(simplify(word), tag)
    return _FLAGS_BY_TAG.get(tag, tag)


def _get_tagged_tokens(spans: WordSpans) -> list[tuple[TokenTuple, str]]:
    items = zip(spans.get_words(), spans.get_offsets(), spans.get_tags())
    return [((word, start, end), tag) for word, (start, end), tag in items]


dt = POSTokenizer(_default_tokenizer)
cut = dt.cut
lcut = dt.lcut
initialize = _default_tokenizer.initialize
