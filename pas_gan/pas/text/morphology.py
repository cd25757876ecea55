"""Morphological analysis: normalize a sentence, tag it, and restore the original surfaces."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from operator import itemgetter

from pas_gan.pas.document.sentence import Morpheme, Sentence
from pas_gan.pas.document.symbols import EMOTICON, JAPANESE, RUBY, URL_OR_EMAIL, compile_lazily
from pas_gan.pas.text import mecab
from pas_gan.pas.text.normalization import NOUN_PLACEHOLDER, NormalizedText, normalize_text
from pas_gan.pas.text.splitting import TextSpan, split_sentences
from pas_gan.pas.text.user_dictionary import UserDictionary, WordMatch

_SYMBOL = Morpheme("", "", "", "特殊", "0", "記号", "0", "*", "0", "*", "0")
_SYMBOL_OR_CHARACTER = compile_lazily(f"(?P<symbol>{URL_OR_EMAIL}|{EMOTICON}|{RUBY})|(?s:.)")
_FINAL_PUNCTUATION = "！？…‥"
# Counters that fuse with their numeral or have several readings: はつか, ふたり, はたち, さんがい.
_IRREGULAR_COUNTERS = "日人月歳才階軒足羽把分組"
# A counter that starts with one of these changes after some numerals: にほん, さんぼん, ろっぽん.
_ALTERNATING_KANA = "はひふへほばびぶべぼぱぴぷぺぽ"
_JAPANESE = compile_lazily(f"[{JAPANESE}]")


def tokenize_text(text: str, text_id: str = "1") -> Iterator[Sentence]:
    """Split `text` into unparsed sentences, with ids `{text_id}-1`, `{text_id}-2` and so on."""
    for number, span in enumerate(split_sentences(text), start=1):
        yield tokenize_sentence(f"{text_id}-{number}", span)


def tokenize_sentence(
    sentence_id: str, span: TextSpan, user_dictionary: UserDictionary | None = None
) -> Sentence:
    """Return an unparsed sentence: it has morphemes, but no phrases."""
    return Sentence(
        sentence_id, analyze_morphemes(span.text, user_dictionary), [], offset=span.offset
    )


def analyze_morphemes(text: str, user_dictionary: UserDictionary | None = None) -> list[Morpheme]:
    """Return morphemes whose surfaces concatenate to `text`. Their numeric tag ids are not set.

    Lemmas and readings use the dictionary's orthography. A surface keeps everything that occurs
    inside its word, such as ruby or a line break.
    """
    morphemes = _tag_original_text(text)
    if user_dictionary and (matches := user_dictionary.find_matches(text)):
        offsets = accumulate((len(morpheme.surface) for morpheme in morphemes), initial=0)
        by_start = dict(zip(offsets, morphemes))
        words = [
            word
            for word in user_dictionary.select_words(text, matches, morphemes)
            if not word.is_tagged_by(by_start.get(word.start))
        ]
        if words:
            morphemes = _tag_with_user_words(text, words)
    return _remove_numeral_readings(morphemes)


def _remove_numeral_readings(morphemes: list[Morpheme]) -> list[Morpheme]:
    """Replace a reading that depends on its neighbor by the lemma, as for an unknown word.

    The dictionary's reading of a numeral or a counter is arbitrary: ４/月/１/日 is しがつついたち.
    """
    for index in [i for i, morpheme in enumerate(morphemes) if morpheme.detailed_pos == "数詞"]:
        if (numeral := morphemes[index]).reading != numeral.lemma:
            morphemes[index] = numeral._replace(reading=numeral.lemma)
        for counter in morphemes[index + 1 : index + 2]:
            is_counter = counter.detailed_pos.endswith("助数辞") or len(counter.lemma) == 1
            varies = (
                counter.lemma[0] in _IRREGULAR_COUNTERS or counter.reading[0] in _ALTERNATING_KANA
            )
            if is_counter and varies and counter.pos in ("名詞", "接尾辞"):
                morphemes[index + 1] = counter._replace(reading=counter.lemma)
    return morphemes


def _tag_with_user_words(text: str, words: Sequence[WordMatch]) -> list[Morpheme]:
    """Tag `text` with a placeholder for each of `words`, so that their neighbors are retagged."""
    # For each character of the masked text: the word that it replaces, or else None.
    owners: list[WordMatch | None] = []
    parts, previous_end = [], 0
    for word in words:
        # A space keeps the placeholder from forming one token with a Latin word or a symbol.
        follows_japanese = word.start > previous_end and _JAPANESE.match(text, word.start - 1)
        left = "" if follows_japanese else " "
        right = "" if _JAPANESE.match(text, word.end) else " "
        parts += [text[previous_end : word.start], left + NOUN_PLACEHOLDER + right]
        owners += [None] * len(parts[-2]) + [word] * len(parts[-1])
        previous_end = word.end
    owners += [None] * (len(text) - previous_end)

    morphemes: list[Morpheme] = []
    end, previous_word = 0, None
    for morpheme in _tag_original_text("".join(parts) + text[previous_end:]):
        start, end = end, end + len(morpheme.surface)
        for owner, group in groupby(zip(owners[start:end], morpheme.surface), itemgetter(0)):
            surface = "".join([character for _, character in group])
            if owner is None:
                is_whole = surface == morpheme.surface
                morphemes.append(morpheme if is_whole else _copy_tags(morpheme, surface))
            elif owner != previous_word and not surface.isspace():
                morphemes.append(owner.create_morpheme(text[owner.start : owner.end]))
                previous_word = owner
    return morphemes


def _tag_original_text(text: str) -> list[Morpheme]:
    if (normalized := normalize_text(text)) is not None:
        tagged = _tag_sentence("".join(normalized.characters).translate(mecab.TO_FULL_WIDTH))
        return _restore_surfaces(tagged, normalized, text)
    full_width_text = text.translate(mecab.TO_FULL_WIDTH)
    morphemes = _tag_sentence(full_width_text)
    if full_width_text != text:
        end = 0
        for index, morpheme in enumerate(morphemes):
            start, end = end, end + len(morpheme.surface)
            if text[start:end] != morpheme.surface:
                morphemes[index] = Morpheme(text[start:end], *morpheme[1:])
    return morphemes


def _tag_sentence(full_width_text: str) -> list[Morpheme]:
    """Tag with a temporary 。: MeCab was trained with one, and mistags the last word without it."""
    body = full_width_text.rstrip(_FINAL_PUNCTUATION)
    if not body[-1:].isalpha():
        return mecab.tag_text(full_width_text)
    morphemes = mecab.tag_text(body + "。")
    if morphemes.pop().surface != "。":
        return mecab.tag_text(full_width_text)
    return morphemes + [_copy_tags(_SYMBOL, mark) for mark in full_width_text[len(body) :]]


def _restore_surfaces(
    tagged: list[Morpheme], normalized: NormalizedText, text: str
) -> list[Morpheme]:
    """Map the morphemes of `normalized` back to the characters of `text`."""
    starts, ends, placeholders = normalized.starts, normalized.ends, normalized.placeholders
    morphemes: list[Morpheme] = []
    normalized_end = previous_end = 0
    for morpheme in tagged:
        normalized_start, normalized_end = normalized_end, normalized_end + len(morpheme.surface)
        start, end = starts[normalized_start], ends[normalized_end - 1]
        if start == end or morpheme.surface.isspace():
            continue
        if start > previous_end:
            morphemes += _tokenize_removed_text(text, previous_end, start)
        surface, previous_end = text[start:end], end
        if "\u3000" in morpheme.surface or surface != surface.strip():
            morphemes += _split_on_whitespace(morpheme, surface)
        elif surface == morpheme.surface:
            morphemes.append(morpheme)
        elif placeholders and not placeholders.isdisjoint(range(normalized_start, normalized_end)):
            word = "".join(unicodedata.normalize("NFKC", surface).split()).translate(
                mecab.TO_FULL_WIDTH
            )
            morphemes.append(Morpheme(surface, word, word, *morpheme[3:]))
        else:
            morphemes.append(Morpheme(surface, *morpheme[1:]))
    return morphemes + _tokenize_removed_text(text, previous_end, len(text))


def _tokenize_removed_text(text: str, start: int, end: int) -> list[Morpheme]:
    """Tokenize text that normalization removed. Each invisible character counts as whitespace."""
    return [
        _copy_tags(_SYMBOL, part[0]) if part["symbol"] else _create_whitespace(part[0])
        for part in _SYMBOL_OR_CHARACTER.finditer(text, start, end)
    ]


def _split_on_whitespace(symbols: Morpheme, surface: str) -> list[Morpheme]:
    """MeCab makes one token of a sequence of unknown symbols, including any spaces in it."""
    return [
        _create_whitespace(part) if part.isspace() else _copy_tags(symbols, part)
        for part in re.findall(r"\s|\S+", surface)
    ]


def _copy_tags(template: Morpheme, surface: str) -> Morpheme:
    word = "".join(surface.split()).translate(mecab.TO_FULL_WIDTH)
    return Morpheme(surface, word, word, *template[3:])


def _create_whitespace(surface: str) -> Morpheme:
    return Morpheme(surface, surface, "\u3000", "特殊", "1", "空白", "6", "*", "0", "*", "0")
