"""Modal expressions, colloquial forms, light verbs, requests and factuality."""

import pytest

from pas_gan import Analyzer
from tests.pas.predicted import create_scripted_analyzer
from tests.pas.test_semantics import list_features

ANALYZER = Analyzer.load()

# Each row has a sentence with one predicate, its lemma, and its non-default features.
SINGLE_PREDICATES = """
約束を破るわけにはいきません。 破る negated obligation
会議に出ないわけにはいかなかった。 出る past obligation
弟は笑わずにはいられなかった。 笑う past
駅まで歩くしかない。 歩く obligation
徒歩もありなんだろうけど。 ありだ
鍵が回らへん。 回る negated
音が出えへんかった。 出る negated past
バスが来ひん。 来る negated
弟は勉強せえへん。 勉強する negated
理由は知らねえ。 知る negated
この店は高いねえ。 高い
意味がわかんない。 わかる negated
それはたいへんだ。 たいへんだ
壁に触っちゃダメ。 触る negated obligation
酒を飲んじゃだめだよ。 飲む negated obligation
芝生に入ったらあかん。 入る negated obligation
家賃を払わなあかん。 払う obligation
駅に行かんといかん。 行く obligation
冗談がくだらなかった。 くだらない past
排水口が詰まらなかった。 詰まる negated past
あの店はぼったくりです。 ぼったくりだ
夜は音を出さないでほしい。 出す negated request
案内板を増やしてもらいたい。 増やす request
ご返信いただけますと幸いです。 返信する request
料金を下げてはどうでしょうか。 下げる request
明日は休ませていただきたい。 休む wish
ベンチがあるともっと良い。 ある wish
駅が近ければいいのに。 近い wish
傘を買えばよかった。 買う past wish
駐車場がほしい。 ほしい wish
このボタンを押せばいい。 押す obligation
表示を英語にしてください。 英語にする request
焦げ臭がします。 焦げ臭がする
値段が気になった。 気になる past
地図が役に立たなかった。 役に立つ negated past
試合は中止となった。 中止となる past
母はがっかりした。 がっかりする past
後は私がします。 する
それは口実でしかない。 口実だ
予約しておいたほうが良さそう。 予約する obligation
なぜ壊れたんだろう。 壊れる past question
誰かが壊したのだろう。 壊す past
"""

# Each row has a sentence, the lemma of one of its predicates, and whether that is factual.
FACTUALITY = """
棚が倒れた。 倒れる True
棚は倒れなかった。 倒れる True
棚が倒れたそうだ。 倒れる True
棚が倒れそうで怖い。 倒れる False
棚が倒れそうで怖い。 怖い True
棚が倒れるかもしれない。 倒れる False
棚が倒れたらしい。 倒れる False
棚は倒れるでしょう。 倒れる False
棚は倒れましたか。 倒れる False
棚が倒れた場合は交換します。 倒れる False
たぶん棚が倒れる。 倒れる False
犬が逃げようとした。 逃げる False
ここに座ってもいい。 座る False
店は来年開業する予定だ。 開業する False
明日は雪が降ると思う。 降る False
この部屋は狭いと思う。 狭い True
よく電気を使うなと思う。 使う True
雨が降れば、試合は延びる。 延びる False
電源を入れると、煙が出る。 出る True
箱を開けたら、皿が割れていた。 割れる True
栓を抜いて、水を捨ててください。 抜く False
栓を抜いて、水を捨てた。 抜く True
休める場所がほしい。 休める False
休める場所があった。 休める True
家を買うために貯金した。 買う False
客が座れる椅子が必要だ。 座れる False
電車で行くほうが早い。 行く False
店で買うより安い。 買う False
棚が傾いてるっぽい。 傾く False
雪が降ったため遅れた。 降る True
カードが使えるようになった。 使える True
"""


def analyze_events(text):
    (sentence,) = ANALYZER.analyze(text)
    return [event for event, _ in sentence.interpretation.events]


@pytest.mark.parametrize("row", SINGLE_PREDICATES.strip().splitlines())
def test_expression_is_one_predicate(row):
    text, *expected = row.split()
    assert list(map(list_features, ANALYZER.analyze(text).predicates)) == [expected]


@pytest.mark.parametrize("row", FACTUALITY.strip().splitlines())
def test_factuality(row):
    text, lemma, expected = row.split()
    factual = {event.features.lemma: event.features.factual for event in analyze_events(text)}
    assert str(factual[lemma]) == expected


def test_negation_does_not_cross_concessive_clause():
    features = analyze_events("何度ログインしても出来ず諦めた。")[0].features
    assert (features.lemma, features.negated) == ("ログインする", False)


@pytest.mark.parametrize(
    ("text", "mood"),
    [
        ("父は水を使うなと言った。", "imperative"),
        ("随分水を使うなと思った。", "statement"),
        ("試さないと分からない。", "conditional"),
        ("客は「動くな」などと叫んだ。", "imperative"),
        ("火を消すよう部下に指示した。", "request"),
        ("「金がない」と兄は言った。", "statement"),
        ("市は避難するよう求めた。", "request"),
        ("傘があれば助かりました。", "conditional"),
    ],
)
def test_mood_depends_on_head_predicate(text, mood):
    assert analyze_events(text)[0].features.mood == mood


@pytest.mark.parametrize(
    ("text", "normalized", "case"),
    [
        ("予約をした。", "予約する", "ヲ"),
        ("運休となった。", "運休になる", "ト"),
        ("そんな気もする。", "気がする", "ガ"),
        ("本を読んだ。", "読む", None),
    ],
)
def test_light_verb_reports_normalized_form_and_complement_case(text, normalized, case):
    event = analyze_events(text)[-1]
    assert (event.features.normalized, event.complement_case) == (normalized, case)


@pytest.mark.parametrize(
    ("text", "predicate", "frame", "expected"),
    [
        ("棚を直してほしい。", "直して", {"ガ": "著者", "ニ": "読者"}, {"ガ": "読者"}),
        ("私は早く直してほしい。", "直して", {"ガ": "私"}, {"ガ": "読者"}),
        ("息子に読んでほしい。", "読んで", {"ガ": "著者", "ニ": "息子"}, {"ガ": "息子"}),
        ("母に送ってほしい。", "送って", {"ガ": "著者", "ニ": "母"}, {"ガ": "読者", "ニ": "母"}),
        ("雨が止んでほしい。", "止んで", {"ガ": "雨"}, {"ガ": "雨"}),
        ("早く晴れてほしい。", "晴れて", {"ガ": "著者"}, {}),
        ("早く直してほしいと思う。", "直して", {"ガ": "著者"}, {"ガ": "読者"}),
        ("早く直してほしいと頼んだ。", "直して", {"ガ": "著者"}, {}),
        ("早く返品したい。", "返品", {"ガ": "著者"}, {"ガ": "著者"}),
    ],
)
def test_requester_is_not_the_agent(text, predicate, frame, expected):
    arguments = create_scripted_analyzer({predicate: frame}).analyze(text).predicates[0].arguments
    assert {case: argument.text for case, argument in arguments.items()} == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("蓋が閉まらねえ。", "閉まらねえ"), ("蓋が閉まらないねえ。", "閉まらない")],
)
def test_predicate_text_keeps_slurred_negative_but_not_particle(text, expected):
    (predicate,) = ANALYZER.analyze(text).predicates
    assert (predicate.text, text[slice(*predicate.span)]) == (expected, expected)
