"""A spaCy tokenizer, registered as `pas_gan.ChineseTokenizer.v1`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched, pairwise
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from pas_gan.cws.dictionary.user import UserDictionary
from pas_gan.cws.inference.output import build_results
from pas_gan.cws.inference.segmenter import DEFAULT_MODE, POS_MODE, Segmenter
from pas_gan.io.files import StrPath
from pas_gan.io.records import validate_texts

# The PKU tags, and those of jieba's user dictionaries, for each universal part of speech.
_TAGS_BY_POS = {
    "ADJ": "a b z Ag Bg",
    "ADP": "p f",
    "ADV": "d ad vd Dg",
    "CCONJ": "c",
    "INTJ": "e o",
    "NOUN": "n vn an s t q j Ng Tg",
    "NUM": "m Mg",
    "PART": "u y h k Yg",
    "PRON": "r Rg",
    "PROPN": "nr ns nt nz nrt nrfg",
    "PUNCT": "w",
    "SPACE": "_SP",
    "VERB": "v i l Vg",
}
_POS_BY_TAG = {tag: pos for pos, tags in _TAGS_BY_POS.items() for tag in tags.split()}


class ChineseTokenizer:
    """Sets `tag_` and `pos_` if `tags` is true. A saved pipeline stores the user dictionary."""

    def __init__(self, vocab: Vocab, segmenter: Segmenter, tags: bool = False) -> None:
        self.vocab = vocab
        self.segmenter = segmenter
        self.tags = tags

    def __call__(self, text: str) -> Doc:
        return next(self.pipe([text]))

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        """Yield a `Doc` for each of `texts`, which are segmented `batch_size` at a time."""
        mode = POS_MODE if self.tags else DEFAULT_MODE
        for group in batched(validate_texts(texts, "pipe", "the tokenizer itself"), batch_size):
            yield from map(self._create_doc, group, build_results(self.segmenter, group, mode))

    def _create_doc(self, text: str, result: dict[str, Any]) -> Doc:
        tags = dict(zip(result["offsets"], result.get("tags", ())))
        word_spans = set(result["offsets"])
        words: list[str] = []
        spaces: list[bool] = []
        token_tags = []
        # spaCy stores one space after a word as a flag, and any other whitespace as a token.
        for span in pairwise(sorted({0, len(text)}.union(*word_spans))):
            token = text[slice(*span)]
            if span not in word_spans and words and token.startswith(" "):
                spaces[-1], token = True, token[1:]
            if token:
                words.append(token)
                spaces.append(False)
                token_tags.append(tags.get(span, "_SP"))
        if not self.tags:
            return Doc(self.vocab, words, spaces)
        universal_tags = [_POS_BY_TAG.get(tag, "X") for tag in token_tags]
        return Doc(self.vocab, words, spaces, tags=token_tags, pos=universal_tags)

    def to_bytes(self, **_: object) -> bytes:
        return self.segmenter.user_dictionary.to_bytes()

    def from_bytes(self, data: bytes, **_: object) -> ChineseTokenizer:
        self.segmenter.user_dictionary = UserDictionary.from_bytes(data)
        return self

    def to_disk(self, path: StrPath, **_: object) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: StrPath, **_: object) -> ChineseTokenizer:
        return self.from_bytes(Path(path).read_bytes())


@spacy.registry.tokenizers("pas_gan.ChineseTokenizer.v1")
def create_tokenizer(
    model: str | None = None,
    user_words: str | list[str] | None = None,
    force: bool = False,
    tags: bool = False,
) -> Callable[[Language], ChineseTokenizer]:
    """Return the factory of a tokenizer that wraps a `Segmenter`.

    # Parameters

    model : `str`, optional (default = `None`)
        The `path` of `Segmenter.load`. The default is the bundled model.
    user_words : `str | list[str]`, optional (default = `None`)
        User words, or the path of a word list.
    force : `bool`, optional (default = `False`)
        Whether `user_words` match wherever they occur, instead of being scored in context.
    tags : `bool`, optional (default = `False`)
        Whether to set each token's `tag_` to its PKU tag, and `pos_` to its universal tag.
    """
    segmenter = Segmenter.load(model, user_words or (), force=force)
    return lambda nlp: ChineseTokenizer(nlp.vocab, segmenter, tags)
