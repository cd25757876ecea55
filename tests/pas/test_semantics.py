"""The linguistic rules: predicate features, events, argument spans, chains and insertions."""

import pytest

from pas_gan import Analyzer
from tests.pas.predicted import create_scripted_analyzer

ANALYZER = Analyzer.load()

# Each row has a sentence, the lemma of its last predicate, and its non-default features.
LAST_PREDICATES = """
店は返金してくれなかった。 返金する negated past
荷物は届きましたか？ 届く past question
窓が割られました。 割る past passive
母は弟に皿を洗わせた。 洗う past causative
弟は野菜を食べさせられた。 食べる past causative_passive
賃金は支払われなかった。 支払う negated past passive
私は辛い物が食べられない。 食べる negated
その箱を開けるな。 開ける negated imperative
早く宿題をしなさい。 宿題をする imperative
今すぐ逃げろ！ 逃げる imperative
領収書を送ってください。 送る request
写真は撮らないでください。 撮る negated request
必ず返してくださーい。 返す request
内容をご確認ください。 確認する request
資料をお送りいただけますか？ 送る request
少し手伝ってくれませんか。 手伝う request
駅で待ってね。 待つ request
修理をお願いします。 お願いする request
駐車場をご利用いただけます。 利用する
明日こちらから連絡させていただきます。 連絡する
ご来店をお待ちしております。 待つ
先生は映画をご覧になりました。 ご覧になる past
新しい靴が買いたい。 買う wish
早く直してほしい。 直す request
店を閉めざるを得なかった。 閉める past obligation
税金を納めなければなりません。 納める obligation
もう帰らなきゃ。 帰る obligation
書類を出す必要がある。 出す obligation
ここで泳いではいけない。 泳ぐ negated obligation
約束は守るべきだ。 守る obligation
明日は雪が降るかもしれません。 降る
これは偽物ではないでしょうか。 偽物だ question
その日は出席することができなかった。 出席する negated past
私は船に乗ったことがない。 乗る negated past
犬が逃げようとした。 逃げる past
ここに座ってもいいですか。 座る question
住所を教えていただいてもよろしいでしょうか。 教える request
量が多くて飲みきれなかった。 飲みきれる negated past
朝食はご予約になりますか。 予約する question
ご意見をお聞かせください。 聞かせる request
この皿は手作りです。 手作りだ
個室をご希望されますか。 希望する question
すぐに空室をお調べします。 調べる
時計が動かなくなった。 動く negated past
部屋は静かではありませんでした。 静かだ negated past
彼は医者でした。 医者だ past
在庫がありません。 ある negated
在庫がない。 ある negated
誠に申し訳ございません。 申し訳ない
この鍋は洗いやすかったです。 洗いやすい past
音が大きすぎる。 大きすぎる
急に雨が降り始めた。 降り始める past
空が暗くなった。 暗くなる past
パソコンを再起動した。 再起動する past
ﾃﾞｰﾀをｺﾋﾟｰした。 コピーする past
その件は判断しかねます。 判断する negated
"""

FIRST_PREDICATES = """
雨が降れば、試合は延びる。 降る conditional
駅に着いたら電話する。 着く conditional
ボタンを押すと、扉が開く。 押す conditional
新品ではないから、安い。 新品だ negated
店が直してくれるから、安心だ。 直す
彼が勝つと思う。 勝つ
傘を持たずに出かけた。 持つ negated
彼が来るかどうか知らない。 来る question
"""


def list_features(predicate):
    flags = [name for name in ("negated", "past") if getattr(predicate, name)]
    names = [str(predicate.voice), str(predicate.mood)]
    return [
        predicate.lemma,
        *flags,
        *[name for name in names if name not in ("active", "statement")],
    ]


@pytest.mark.parametrize(
    ("row", "index"),
    [(row, -1) for row in LAST_PREDICATES.strip().splitlines()]
    + [(row, 0) for row in FIRST_PREDICATES.strip().splitlines()],
)
def test_predicate_features(row, index):
    text, *expected = row.split()
    assert list_features(ANALYZER.analyze(text).predicates[index]) == expected


@pytest.mark.parametrize(
    ("text", "lemmas"),
    [
        ("地震によって塀が倒れた。", ["倒れる"]),
        ("総会において予算について争った。", ["争う"]),
        ("彼は医師として働く。", ["働く"]),
        ("この店は極端に安い。", ["安い"]),
        ("猫が速く走った。", ["走る"]),
        ("海が青く、空が広い。", ["青い", "広い"]),
        ("薬を飲む必要がある。", ["飲む"]),
    ],
)
def test_particles_adverbs_and_auxiliaries_are_not_events(text, lemmas):
    assert [predicate.lemma for predicate in ANALYZER.analyze(text).predicates] == lemmas


@pytest.mark.parametrize(
    "text", ["この水を飲むな。", "請求書を再発行していただけますか。", "窓を閉めろ。"]
)
def test_reader_is_subject_of_directive(text):
    analysis = ANALYZER.analyze(text)
    assert analysis.predicates[-1].arguments["ガ"].text == "読者"
    assert analysis.to_knp().count('target="読者"') == 1


def test_directive_keeps_overt_subject():
    assert (
        ANALYZER.analyze("田中さんが運んでください。").predicates[0].arguments["ガ"].text
        == "田中さん"
    )


def test_clause_final_noun_is_predicate():
    nouns = {"包装": {"ガ": "店"}, "丁寧": {"ガ": "包装"}}
    analysis = create_scripted_analyzer({}, nouns).analyze("店の包装が丁寧。")
    assert [predicate.lemma for predicate in analysis.predicates] == ["丁寧だ"]
    assert [noun.text for noun in analysis.event_nouns] == ["包装"]


def test_author_mentions_share_a_chain_but_unspecified_exophors_do_not():
    links = {"私": "著者", "僕": "著者", "客": "不特定:人", "人": "不特定:人"}
    analyzer = create_scripted_analyzer(
        {}, {}, {name: {"=": referent} for name, referent in links.items()}
    )
    chains = analyzer.analyze("私は客に会った。僕は人を待った。").chains
    assert [[mention.text for mention in chain] for chain in chains] == [
        ["著者", "私", "僕"],
        ["不特定:人", "客"],
        ["不特定:人", "人"],
    ]


def test_insertion_follows_subject_and_skips_shared_topic():
    frames = {"焼いて": {"ガ": "父", "ヲ": "魚"}, "あげた": {"ガ": "父", "ヲ": "魚", "ニ": "猫"}}
    analysis = create_scripted_analyzer(frames).analyze("父は魚を焼いて、猫にあげた。")
    assert analysis.restore(insert="all") == "父は魚を焼いて、［魚を］猫にあげた。"


@pytest.mark.parametrize(
    ("text", "case", "members", "full_text"),
    [
        ("郵便配達員が小包を置いた。", "ガ", ["郵便配達員"], "郵便配達員"),
        ("厚生労働省に報告した。", "ニ", ["厚生労働省"], "厚生労働省"),
        ("先週買った白い掃除機を捨てた。", "ヲ", ["掃除機"], "先週買った白い掃除機"),
        ("鍵と財布と赤い手帳を忘れた。", "ヲ", ["鍵", "財布", "手帳"], "赤い手帳"),
        ("ビタミンDを摂った。", "ヲ", ["ビタミンD"], "ビタミンD"),
        ("小説『山』を読んだ。", "ヲ", ["小説『山』", "山"], None),
        ("「青空」を歌った。", "ヲ", ["青空"], "青空"),
        ("記者が山田議員（52）を訪ねた。", "ヲ", ["山田議員"], "山田議員"),
        ("妹がケーキ🎂を焼いた。", "ヲ", ["ケーキ"], "ケーキ"),
        ("父がiPhone 15を買った。", "ヲ", ["iPhone 15"], "iPhone 15"),
    ],
)
def test_argument_covers_entire_compound(text, case, members, full_text):
    argument = ANALYZER.analyze(text).predicates[-1].arguments[case]
    if full_text is None:
        assert argument.text in members
    else:
        assert ([m.text for m in argument.members], argument.full_text) == (members, full_text)


def test_link_to_compound_part_resolves_to_entire_compound():
    analysis = create_scripted_analyzer({"笑った": {"ガ": "宅配"}}).analyze("宅配業者が笑った。")
    subject = analysis.predicates[0].arguments["ガ"]
    assert (subject.text, subject.kind) == ("宅配業者", "overt")


def test_predicate_text_has_balanced_brackets():
    (predicate,) = ANALYZER.analyze("あれは『山』だった。").predicates
    assert (predicate.text, predicate.lemma) == ("『山』だった", "山だ")


def test_rules_run_in_pipeline_and_leave_prediction_unmodified():
    (sentence,) = create_scripted_analyzer({"閉めろ": {"ガ": "著者", "ヲ": "窓"}}).analyze(
        "窓を閉めろ。"
    )
    ((event, arguments),) = sentence.interpretation.events
    assert (event.features.mood, arguments["ガ"].source) == ("imperative", "読者")
    assert sentence.prediction.predicates[event.phrase]["ガ"].referent == "著者"
