"""Regular expression fragments for scripts, punctuation, emoticons, URLs and ruby.

They are written for `re`, which scans several times as fast as `regex`.
"""

import re
from typing import Any, cast

HIRAGANA = "ぁ-ゖ"
KATAKANA = "ァ-ヺ"
KANJI = "々〆\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u2e80-\u2fdf\U00020000-\U000323af"
JAPANESE = f"{HIRAGANA}{KATAKANA}ー{KANJI}\uff66-\uff9f"
LATIN = "A-Za-zＡ-Ｚａ-ｚ"
DIGITS = "0-9０-９"
LINE_BREAKS = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"

# In characters. A longer quotation is split into its sentences, and a longer sentence at commas.
MAX_SENTENCE_LENGTH = 250

TERMINATORS = "。｡！？!?"
CLOSING_BY_OPENING_BRACKET = {
    **dict(zip("「『（(【〈《［[｢〔｛‘«", "」』））】〉》］]｣〕｝’»")),
    **dict.fromkeys("（(", "）)"),
    **dict.fromkeys('“”"＂', '”"＂'),
    "〝": "〟〞”",
}
CLOSING_BRACKETS = re.escape("".join(CLOSING_BY_OPENING_BRACKET.values()))

POLITE_ENDING = "(?:です|ます|でした|ました|ません|[まで]しょう|ください|下さい)(?:か|よ?ね|よ)?"

# The name before a turn of a dialogue, with its colon.
SPEAKER_LABEL = r"\w[\w・ \u3000]{0,15}[：:]"

# The match excludes trailing sentence punctuation.
URL_OR_EMAIL = (
    r"(?:https?://|www\.(?=[a-z0-9]))[!#-'*-;=?-Z_a-z~]*[#-&*+\-/-9=@-Z_a-z~]"
    r"|(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63})+"
)

# The reading of the preceding kanji: 書(か)く, or 書《か》く as in Aozora Bunko.
RUBY = f"[(（][{HIRAGANA}]{{1,8}}[)）]|《[{HIRAGANA}{KATAKANA}ー]{{1,20}}》"

_PICTOGRAPHS = (
    "‼⁉⌚⌛⏩-⏺☀-➿⤴⤵⬅-⬇⭐⭕\U0001f000-\U0001f0ff\U0001f1e6-\U0001f1ff\U0001f300-\U0001faff"
)
_EMOJI_MODIFIERS = "\u200d\ufe0e\ufe0f\U000e0020-\U000e007f"
# Stars before a number or a particle are a rating, and ❶ to ➓ are numbers.
_EMOJI = (
    f"(?![❶-➓]|[★☆]{{1,10}}[{DIGITS}]|[★☆]{{1,10}}[がをの]|[★☆][一二三四五ひふ])"
    f"[{_PICTOGRAPHS}](?:(?![❶-➓]|[★☆]\\w)[{_PICTOGRAPHS}{_EMOJI_MODIFIERS}])*"
)

_EYES = "\\^＾_＿´｀`ω∀▽∇Дд□◇≧≦°ﾟ゜;；><＞＜・･˘◡‿´˙ᴗ•◕๑≖￣￢¬⊙◎☆"
_LEFT_ARMS = "ヽヾ＼\\\\٩σΣ∑ﾍ┐"
_RIGHT_ARMS = "ノﾉ／/۶ゞ┌☞ﾞ"
# A kaomoji is a short parenthesized string with an eye character, and no word or number.
_KAOMOJI = (
    f"(?:(?<![{LATIN}])[mｍoｏ]|[{_LEFT_ARMS}]{{0,3}})[(（]"
    f"(?=[^()（）]{{0,12}}[{_EYES}])(?![^()（）]{{0,12}}[{DIGITS}{KANJI}])"
    f"(?![^()（）]{{0,12}}(?:[{HIRAGANA}{KATAKANA}]ー?[{HIRAGANA}{KATAKANA}]|[{LATIN}]{{2}}))"
    f"(?![^()（）]{{0,12}}[{LATIN}][ ・･][{LATIN}])"
    f"[^()（）{LINE_BREAKS}]{{2,14}}[)）]"
    f"(?:[mｍoｏvｖbｂ](?![{LATIN}])|[{_RIGHT_ARMS}]{{1,3}}(?![{KATAKANA}ー\uff66-\uff9d]))?"
)
_UNBRACKETED_KAOMOJI = (
    f"[\\^＾][_＿oｏ.\\-]?[\\^＾][;；]?|[>＞][_＿]?[<＜]|(?<![{LATIN}])(?:orz|T_T)(?![{LATIN}])"
)
_EMOTION_WORD = "(?:爆笑|苦笑|[笑泣汗涙怒喜驚爆照])"
_WORD_END = f"(?![{JAPANESE}{LATIN}{DIGITS}])"
_EMOTION_MARKER = (
    f"[(（]{_EMOTION_WORD}(?:[)）]|{_WORD_END})"
    f"|(?<=[{HIRAGANA}ー〜～！？!?。…])(?<![のをがにはと])(?:笑+|[wｗ]+(?![.．\\-])){_WORD_END}"
    f"|(?<=[{JAPANESE}！？!?。…])[wｗ]{{2,}}(?![{LATIN}{DIGITS}.．])"
)
# Emoji, kaomoji, and markers such as （笑） and www. They often replace a sentence terminator.
EMOTICON = f"{_EMOJI}|{_KAOMOJI}|{_UNBRACKETED_KAOMOJI}|{_EMOTION_MARKER}"


class _LazyPattern:
    def __init__(self, source: str) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(re.compile(self._source), name))
        return method


def compile_lazily(source: str) -> re.Pattern[str]:
    """Defer compilation to first use: `re` takes 1 ms for each character class with `KANJI`."""
    return cast(re.Pattern[str], _LazyPattern(source))


_NONVERBAL_SYMBOL = compile_lazily(f"{URL_OR_EMAIL}|{EMOTICON}|{RUBY}|{SPEAKER_LABEL}|笑+|[wｗ]+")


def is_nonverbal_symbol(symbol: str) -> bool:
    """Whether a token tagged 記号 is an emoticon, a URL, an e-mail, ruby or a speaker label."""
    return _NONVERBAL_SYMBOL.fullmatch(symbol) is not None
