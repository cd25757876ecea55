"""Rules that correct the tagger's person names, and merge each surname with its given name."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pas_gan.cws.dictionary.matching import Match
from pas_gan.cws.text.batch import WordSpans
from pas_gan.cws.text.characters import from_codes
from pas_gan.cws.text.corpus import PERSON_TAG, SURNAME_TAG

_ONOMATOPOEIA_TAG = "o"

# Common surnames, except those that are words which can precede 某 "a certain", such as 向 and 任.
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖萧田董袁潘蒋蔡余杜叶程苏魏吕丁"
    "沈姚卢姜崔钟谭陆汪范金石廖贾夏韦傅白邹孟熊秦邱江尹薛闫阎段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武"
    "戴莫孔汤康易乔赖文施洪樊兰殷颜倪温牛季俞章鲁葛伍申尤毕聂焦柳邢岳齐梅庄辛祝涂谷祁舒耿牟卜詹苗"
    "凌纪靳盛童欧甄曲裴席翁霍柯阮柴蒲邬滕饶艾穆卓古吉缪褚娄窦戚岑宫冉郁桑荆瞿"
)
_COMPOUND_SURNAMES = (
    "欧阳|司马|诸葛|上官|慕容|司徒|皇甫|夏侯|令狐|尉迟|公孙|长孙|宇文|轩辕|南宫|独孤|端木|申屠|淳于|"
    "赫连|呼延|闻人|澹台|钟离|拓跋|纳兰|完颜|司空|万俟|鲜于"
)

# Patterns over normalised text. An anonymised name starts with a literal, which is scanned fastest.
_ANONYMOUS_GIVEN_NAME = re.compile(f"某(?:(?<=[{_SURNAMES}]某)|(?<=(?:{_COMPOUND_SURNAMES})某))某?")
_COMPOUND_SURNAME = re.compile(_COMPOUND_SURNAMES)
_LAUGHTER = re.compile("[啊哇]?[哈呵嘿嘻]{2,}")


def apply_name_rules(spans: WordSpans, blocked_matches: Sequence[Match] = ()) -> WordSpans:
    """Return the tagged `spans` with full names as words, except for `blocked_matches`."""
    assert spans.tag_indices is not None
    names = list(spans.tag_names)
    output_names = [PERSON_TAG if name == SURNAME_TAG else name for name in names]
    if SURNAME_TAG not in names or PERSON_TAG not in names:
        return replace(spans, tag_names=output_names)
    surname_tag, person_tag = names.index(SURNAME_TAG), names.index(PERSON_TAG)
    text, tags = from_codes(spans.batch.normalized_codes), spans.tag_indices.copy()
    starts, ends = spans.starts, spans.ends

    # For the last word of each name, the index of its first word.
    first_indices: dict[int, int] = {}
    for index in (tags == person_tag).nonzero()[0].tolist():
        start, end = starts.item(index), ends.item(index)
        if _ONOMATOPOEIA_TAG in names and _LAUGHTER.fullmatch(text, start, end):
            tags[index] = names.index(_ONOMATOPOEIA_TAG)
        elif index and ends.item(index - 1) == start:
            if end - start <= 2 and _COMPOUND_SURNAME.fullmatch(text, start - 2, start):
                first = index - 1 - (starts.item(index - 1) == start - 1)
                if starts.item(first) == start - 2 and first not in first_indices:
                    first_indices[index] = first
                    continue
            if tags.item(index - 1) == surname_tag:
                first_indices[index] = index - 1
    for match in _ANONYMOUS_GIVEN_NAME.finditer(text):
        index = int(starts.searchsorted(match.start(), "right")) - 1
        if not match.start() < ends.item(index) <= match.end():
            continue
        is_separate = starts.item(index) == match.start()
        surname_start = starts.item(index - is_separate)
        if match.start() == surname_start + 1 or _COMPOUND_SURNAME.fullmatch(
            text, surname_start, match.start()
        ):
            tags[index] = person_tag
            if is_separate:
                first_indices[index] = index - 1

    blocked = {match[1:] for match in blocked_matches}
    merged = [
        index
        for last, first in first_indices.items()
        if (starts.item(first), ends.item(last)) not in blocked
        for index in range(first + 1, last + 1)
    ]
    if not merged:
        return replace(spans, tag_indices=tags, tag_names=output_names)
    is_start = np.ones(len(starts) + 1, bool)
    is_start[merged] = False
    return replace(
        spans,
        starts=starts[is_start[:-1]],
        ends=ends[is_start[1:]],
        tag_indices=tags[is_start[1:]],
        tag_names=output_names,
    )
