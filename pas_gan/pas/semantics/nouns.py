"""The semantic traits of a mention: person or organization, name or pronoun, and gender.

They come from the model's named entities where it has them, and otherwise from JUMAN's tags.
"""

import re
from collections.abc import Sequence
from enum import Flag, auto
from functools import lru_cache

from pas_gan.pas.document.sentence import Morpheme
from pas_gan.pas.semantics.lemmas import build_word_set
from pas_gan.pas.text.mecab import get_system_tagger, run_tagger


class Trait(Flag):
    """`OTHER` is a known noun that denotes neither a person nor a private organization."""

    PERSON = auto()
    ORGANIZATION = auto()
    OTHER = auto()
    NAME = auto()
    PRONOUN = auto()
    MALE = auto()
    FEMALE = auto()


NO_TRAITS = Trait(0)

FIRST_PERSON_PRONOUNS = build_word_set(
    "私 わたし わたくし あたし 僕 ぼく ボク 俺 おれ オレ わし 小生 当方 弊社 当社 我が社 わが社 "
    "当店 当館 当院"
)
SECOND_PERSON_PRONOUNS = build_word_set("あなた 貴方 貴女 君 きみ お前 おまえ あんた 貴社 御社")
THIRD_PERSON_PRONOUNS = {
    "彼": Trait.PERSON | Trait.MALE,
    "彼女": Trait.PERSON | Trait.FEMALE,
    **dict.fromkeys(["同氏", "同容疑者", "同被告", "同選手", "同議員"], Trait.PERSON | Trait.NAME),
    "同社": Trait.ORGANIZATION,
}
_OTHER_PRONOUNS = re.compile(
    "[こそあ](?:れら?|ちら|いつ|の)|ここ|そこ|あそこ|彼女?(?:ら|たち|達)|彼等|(?:私|僕|わたし)(?:たち|達|ら|ども)"
    "|我々|われわれ|自分|(?:私|僕|あなた|自分)?自身|本人|両[者社氏国]|もの|こと|の|ん|やつ"
    "|同(?:[市町村区県府都州国省庁署局店校園館寺駅線誌紙書党団会法案作地島]|大学?|病院|地区|施設|協会|法人|委員会|"
    "番組|作品|製品|サイト|ホテル|チーム|グループ)"
)
_GENDER_ENDINGS = {
    Trait.MALE: re.compile(
        "(?:[父兄弟夫男翁]|父親|息子|男性|男子|男の[子人]|少年|青年|王子|主人|旦那|彼氏|紳士|パパ|"
        "おじ|じい|(?<=..)(?:くん|君))(?:さん|様|さま|ちゃん)?$"
    ),
    Trait.FEMALE: re.compile(
        "(?:[母姉妹妻娘女嫁妃姫嬢]|母親|女性|女子|女の[子人]|女優|女王|女将|[夫婦]人|[主妊]婦|家内|女房|ママ|"
        "おば|ばあ|奥(?=さん|様))(?:さん|様|さま|ちゃん)?$"
    ),
}
# The last character of a Japanese given name.
_GENDER_BY_NAME_ENDING = {
    **dict.fromkeys("郎朗男夫雄太介助輔彦一二三吉平之", Trait.MALE),
    **dict.fromkeys("子恵奈香江代菜花織衣", Trait.FEMALE),
}
_NAME_TAGS = {
    "人名": Trait.PERSON,
    "組織名": Trait.ORGANIZATION,
    "地名": Trait.OTHER,
    "固有名詞": NO_TRAITS,
}
_NAME_ENTITY_TYPES = {
    "PERSON": Trait.PERSON,
    "ORGANIZATION": Trait.ORGANIZATION,
    "LOCATION": Trait.OTHER,
    "ARTIFACT": Trait.OTHER,
}
_PERSON_SUFFIXES = build_word_set("氏 さん 様 さま 君 くん ちゃん 殿 被告")
# The dictionary files these under their literal senses, although they end company names.
_COMPANY_SUFFIXES = build_word_set(
    "社 電機 電気 電器 電子 電力 電鉄 鉄道 交通 航空 運輸 工業 重工 産業 興業 商事 物産 "
    "建設 化学 製薬 製菓 製鉄 食品 自動車 証券 生命 保険 不動産 放送 新聞 出版 通信 ガス "
    "バス 物流 商店 商会 センター グループ ホールディングス"
)
# A public body or a branch, to which 同社 cannot refer.
_NON_COMPANY = re.compile(
    "(?:[省庁署県府都市町村区国党警課]|裁判所|地[裁検]|警察|委員会|大学|学校|政府|"
    "[輸安働生務防]局|[本支]社|支店)$"
)
# A description and then a name, as in 運送会社・青葉.
_COMPANY_APPOSITION = re.compile("(?:会社|企業|メーカー|チェーン|店|大手)[・「『].")
_CATEGORY = re.compile(r"カテゴリ:(\S+)")


def classify_noun(text: str, words: Sequence[Morpheme], entity_type: str | None = None) -> Trait:
    """`words` are the morphemes of `text`. `entity_type` is that of the last entity in them."""
    if text in THIRD_PERSON_PRONOUNS:
        return THIRD_PERSON_PRONOUNS[text] & ~Trait.NAME | Trait.PRONOUN
    if is_pronoun(text):
        return Trait.PRONOUN
    head, traits = words[-1], get_word_traits(words[-1])
    if entity_type in _NAME_ENTITY_TYPES:
        # A title after the name decides the type: 北山電機社長 is a person.
        is_title = traits == Trait.PERSON and entity_type != "ARTIFACT"
        traits = Trait.NAME | (Trait.PERSON if is_title else _NAME_ENTITY_TYPES[entity_type])
    elif _COMPANY_APPOSITION.search(text) or (
        head.surface in _COMPANY_SUFFIXES and _has_name(words[:-1])
    ):
        traits = Trait.ORGANIZATION | Trait.NAME
    elif len(words) > 1 and head.detailed_pos == "地名":
        # A place name can end the name of a regional company.
        if words[0].detailed_pos == "組織名":
            traits = Trait.ORGANIZATION | Trait.NAME
        elif _has_name(words[:-1]):
            traits = Trait.NAME
    elif head.surface == "氏" or _has_name(words):
        traits |= Trait.NAME
    if Trait.ORGANIZATION in traits and _NON_COMPANY.search(text):
        return traits & ~Trait.ORGANIZATION | Trait.OTHER
    return traits | _infer_gender(text, words) if Trait.PERSON in traits else traits


def _infer_gender(text: str, words: Sequence[Morpheme]) -> Trait:
    for gender, ending in _GENDER_ENDINGS.items():
        if words[-1].detailed_pos != "人名" and ending.search(text):
            return gender
    names = [word.lemma for word in words if word.detailed_pos == "人名"]
    if names and "人名:日本:名:" in _look_up_features(names[-1]):
        return _GENDER_BY_NAME_ENDING.get(names[-1][-1], NO_TRAITS)
    return NO_TRAITS


def is_pronoun(text: str) -> bool:
    """True for a mention that does not identify its entity, such as 彼, 私, それ or 同市."""
    return (
        text in THIRD_PERSON_PRONOUNS
        or text in FIRST_PERSON_PRONOUNS
        or text in SECOND_PERSON_PRONOUNS
        or _OTHER_PRONOUNS.fullmatch(text) is not None
    )


def get_word_traits(word: Morpheme) -> Trait:
    """Return `NO_TRAITS` for a word that the dictionary does not classify."""
    if word.detailed_pos in _NAME_TAGS:
        return _NAME_TAGS[word.detailed_pos] | Trait.NAME
    if word.surface in _PERSON_SUFFIXES:
        return Trait.PERSON
    return _look_up_traits(word.lemma)


def continues_name(previous: Morpheme, word: Morpheme) -> bool:
    """True if two adjacent words of a compound belong to one name, or to a name and its title."""
    if word.detailed_pos == "人名":
        return previous.detailed_pos != "普通名詞" or Trait.PERSON not in get_word_traits(previous)
    if word.detailed_pos == "地名" and previous.detailed_pos != "地名" and _is_region(previous):
        return True
    if previous.detailed_pos not in _NAME_TAGS:
        return False
    if previous.detailed_pos == "組織名" and _is_region(word):
        return True
    if word.surface in _COMPANY_SUFFIXES or "組織名末尾" in _look_up_features(word.lemma):
        return True
    return previous.detailed_pos == "人名" and Trait.PERSON in get_word_traits(word)


def _is_region(word: Morpheme) -> bool:
    return word.detailed_pos == "地名" or word.surface in ("東", "西", "南", "北")


def _has_name(words: Sequence[Morpheme]) -> bool:
    """A katakana or Latin word that is missing from the dictionary is usually a name."""
    return any(
        word.detailed_pos in _NAME_TAGS
        or (
            word.pos == "名詞"
            and ("ァ" <= word.lemma[0] <= "ヺ" or "Ａ" <= word.lemma[0] <= "Ｚ")
            and "代表表記" not in _look_up_features(word.lemma)
        )
        for word in words
    )


@lru_cache(maxsize=1 << 13)
def _look_up_traits(lemma: str) -> Trait:
    features = _look_up_features(lemma)
    categories = match[1].split(";") if (match := _CATEGORY.search(features)) else []
    traits = NO_TRAITS
    if "人" in categories or "人名末尾" in features:
        traits |= Trait.PERSON
    if "組織・団体" in categories or "組織名末尾" in features:
        traits |= Trait.ORGANIZATION
    # An animal can be called 彼 or 彼女, so it conflicts with no pronoun.
    return traits or (Trait.OTHER if categories and "動物" not in categories else NO_TRAITS)


@lru_cache(maxsize=1 << 13)
def _look_up_features(lemma: str) -> str:
    """Return the dictionary's features of `lemma`, or "" if it is not one word there."""
    if not lemma.isalpha():
        return ""
    lines = run_tagger(get_system_tagger(), lemma)
    return lines[0] if len(lines) == 1 else ""
