"""Lemmatization of a predicate that consists of several morphemes."""

import unicodedata
from collections.abc import Sequence

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.semantics.orthography import normalize_lemma


def build_word_set(words: str) -> frozenset[str]:
    """`words` is separated by spaces."""
    return frozenset(words.split())


HONORIFIC_PREFIXES = frozenset(["お", "ご", "御"])
# After お or ご and a stem, these only mark politeness: the lemma of お送りいただく is 送る.
_POLITE_VERBS = build_word_set(
    "する できる 出来る いたす 致す なさる くださる 下さる いただく 頂く いただける 頂ける "
    "申し上げる 申しあげる 申す 願う ねがう 願える"
)
# Stems whose honorific prefix is part of the lemma.
_LEXICALIZED_HONORIFIC_STEMS = build_word_set(
    "願い ねがい すすめ 勧め 薦め ススメ 世話 詫び 覧 邪魔 馳走"
)
_POTENTIAL_VERBS = frozenset(["できる", "出来る"])
# These follow a stem without deriving a new lemma, unlike 始める, すぎる or やすい.
_AUXILIARIES = _POLITE_VERBS - {"する"} | build_word_set(
    "ます たい たがる ない 無い ある ございます そうだ かねる れる られる せる させる いい 良い "
    "よい がる さす しめる まい"
)
# The adjective ない is treated as the negation of ある.
NEGATIVE_EXISTENTIALS = build_word_set("ない 無い")
# Each て form, and the verbs with which it forms one lexical verb.
TE_COMPOUNDS = {
    **dict.fromkeys(
        ["連れて", "つれて", "持って", "もって", "ついて"], build_word_set("いく 行く くる 来る")
    ),
    "やって": build_word_set("くる 来る"),
}
_VERB_AND_ADJECTIVE_POS = ("動詞", "形容詞")
_STEM_FORMS = frozenset(["語幹", "基本連用形", "ダ列基本連用形"])
# The last kana of a continuative form, and the corresponding dictionary-form ending.
_DICTIONARY_ENDINGS = dict(zip("いきぎしちにびみり", "うくぐすつぬぶむる")) | {
    kana: f"{kana}る" for kana in "えけげせぜてでねべめれ"
}
_PLAIN_FORMS = {
    "ございます": "ある",
    "ござる": "ある",
    "おる": "いる",
    "いたす": "する",
    "致す": "する",
}


def lemmatize_predicate(words: Sequence[Morpheme]) -> tuple[str, str, int]:
    """Return the lemma, its normalized spelling, and the index of its last morpheme in `words`.

    `words` has no punctuation.
    """
    if unknown_noun := _lemmatize_unknown_noun(words):
        lemma, last = unknown_noun
        return lemma, lemma, last
    lemma, last = _lemmatize_honorific_form(words) or _lemmatize_plain_form(words)
    lemma = unicodedata.normalize("NFKC", lemma)
    return lemma, normalize_lemma(lemma, words[: last + 1]), last


def _lemmatize_unknown_noun(words: Sequence[Morpheme]) -> tuple[str, int] | None:
    """Join stems that end in a noun and a copula, as ぼったくり is split into ぼっ, たく and り."""
    for index, word in enumerate(words):
        if word.pos == "判定詞" and index > 2 and words[index - 1].inflection == "*":
            noun = "".join([word.surface for word in words[:index]])
            return unicodedata.normalize("NFKC", f"{noun}だ"), index - 1
        is_noun = index > 1 and word.pos in ("名詞", "接尾辞") and word.inflection == "*"
        if not is_noun and word.inflection not in _STEM_FORMS:
            break
    return None


def _lemmatize_plain_form(words: Sequence[Morpheme]) -> tuple[str, int]:
    stem = ""
    for index, (word, following) in enumerate(zip(words, [*words[1:], None])):
        if (
            stem
            and word.surface in "はも"
            and following
            and following.lemma in ("する", *_POTENTIAL_VERBS)
        ):
            return _join_lemma(stem, words[index - 1], following), index + 1
        if (
            stem
            and word.pos in ("助詞", "判定詞", "助動詞")
            and not _is_idiom_particle(word, following)
        ):
            return f"{stem}だ", index - 1
        if word.inflection == "*":
            is_honorific_prefix = (
                word.lemma in HONORIFIC_PREFIXES and following and following.pos == "形容詞"
            )
            stem += "" if is_honorific_prefix else word.lemma
        elif following and _is_compound_stem(word, following):
            stem += word.surface
        else:
            return _join_lemma(stem, words[index - 1], word), index
    # A bare verbal noun (サ変名詞) is lemmatized as its する verb, as in headlines.
    return stem + ("する" if words[-1].detailed_pos == "サ変名詞" else "だ"), len(words) - 1


def _is_idiom_particle(particle: Morpheme, following: Morpheme | None) -> bool:
    """True for に in 気になる, if that is parsed as one base phrase."""
    return (
        particle.surface in "にをが"
        and following is not None
        and following.pos in _VERB_AND_ADJECTIVE_POS
    )


def _is_compound_stem(word: Morpheme, following: Morpheme) -> bool:
    if word.surface in TE_COMPOUNDS:
        return following.lemma in TE_COMPOUNDS[word.surface]
    # The 未然形 and 基本連用形 of a vowel-stem verb are identical, so either tag may occur.
    is_vowel_stem = word.inflection == "未然形" and word.inflection_type == "母音動詞"
    if word.inflection not in _STEM_FORMS and not is_vowel_stem:
        return False
    if word.pos == "形容詞" and following.lemma in _POLITE_VERBS:
        return True
    # A verb stem can function as a noun: 休みです, 迷いなく.
    if following.pos == "判定詞":
        return word.pos == "動詞"
    if following.lemma in NEGATIVE_EXISTENTIALS and word.inflection_type.startswith("子音動詞"):
        return word.lemma != "ある"
    return following.lemma not in _AUXILIARIES and following.pos in (
        *_VERB_AND_ADJECTIVE_POS,
        "接尾辞",
        "名詞",
    )


def _join_lemma(stem: str, previous: Morpheme, word: Morpheme) -> str:
    """Join `stem`, whose last morpheme is `previous`, and the lemma of the inflected `word`."""
    lemma = (
        "ある" if word.lemma in NEGATIVE_EXISTENTIALS else _PLAIN_FORMS.get(word.lemma, word.lemma)
    )
    if not stem or previous.pos in ("助詞", "接頭辞"):
        return stem + (f"{lemma[:-2]}じる" if word.inflection_type == "ザ変動詞" else lemma)
    if (
        word.lemma in ("ます", "たい") and stem[-1] in _DICTIONARY_ENDINGS
    ):  # a verb stem tagged as a noun
        return stem[:-1] + _DICTIONARY_ENDINGS[stem[-1]]
    if word.lemma == "そうだ":
        return f"{stem[:-1]}い" if stem.endswith(("良さ", "よさ")) else f"{stem}だ"
    if lemma == "ある":
        return f"{stem}がある"
    if word.lemma in _POLITE_VERBS and previous.inflection == "*":
        return stem + ("できる" if word.lemma in _POTENTIAL_VERBS else "する")
    return stem + lemma


def _lemmatize_honorific_form(words: Sequence[Morpheme]) -> tuple[str, int] | None:
    """Return `None` unless `words` is an honorific prefix, a stem and a polite verb."""
    if words[0].surface in ("ご覧", "御覧", "ごらん") and any(
        "動詞" in word.inflection_type for word in words
    ):
        return "ご覧になる", 0
    if words[0].surface not in HONORIFIC_PREFIXES:
        return None
    for index, word in enumerate(words[2:], start=2):
        is_respectful = word.surface == "に" and any(
            following.lemma in ("なる", "なれる") for following in words[index + 1 : index + 2]
        )
        if is_respectful or word.lemma in _POLITE_VERBS:
            break
        if word.pos not in ("名詞", "動詞") and word.lemma != "せる":
            return None
    else:
        return None
    last, stem = words[index - 1], "".join([word.surface for word in words[1:index]])
    if stem in _LEXICALIZED_HONORIFIC_STEMS:
        lemma = words[0].surface + stem + ("になる" if is_respectful or stem == "覧" else "する")
    elif last.inflection == "基本連用形" and last.pos == "動詞":
        lemma = stem.removesuffix(last.surface) + last.lemma
    elif last.inflection.startswith("タ系"):
        return None
    elif words[0].surface == "お" and stem[-1] in _DICTIONARY_ENDINGS:
        lemma = stem[:-1] + _DICTIONARY_ENDINGS[stem[-1]]
    else:
        lemma = stem + ("できる" if words[index].lemma in _POTENTIAL_VERBS else "する")
    return lemma, index - 1
