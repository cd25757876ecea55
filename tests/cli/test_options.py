"""No command silently drops a repeated option."""

from argparse import SUPPRESS
from pathlib import Path

import pytest

from pas_gan import Segmenter
from pas_gan.cli.encodings import get_encoding
from pas_gan.cli.main import COMMANDS, create_parser, main
from pas_gan.cli.options import parse_probability


def get_actions(command):
    (subparsers,) = create_parser(command)._get_positional_actions()
    return subparsers.choices[command]._actions


def parse_command(command, *options, omitted=None):
    """Parse `options` together with the command's required arguments, except `omitted`."""
    required = [
        argument
        for action in get_actions(command)
        if action.required and omitted not in action.option_strings
        for argument in [*action.option_strings[:1], "required"]
    ]
    return create_parser(command).parse_args([command, *required, *options])


OPTIONS = [
    pytest.param(command, action, option, id=f"{command} {option}")
    for command in COMMANDS
    for action in get_actions(command)
    for option in action.option_strings
    if action.default != SUPPRESS  # --help exits at once
]
ACCUMULATING = {"--user-dict", "--labelled", "--source", "--teacher", "--idf-from", "--stop-words"}


@pytest.mark.parametrize(("command", "action", "option"), OPTIONS)
def test_repeated_option_accumulates_or_is_rejected(command, action, option, capsys):
    candidates = list(
        action.choices or (["0", "1"] if action.type is parse_probability else ["1", "2"])
    )
    values = [[], []] if action.nargs == 0 else [candidates[:1], candidates[1:2]]
    first, second = [option, *values[0]], [action.option_strings[-1], *values[1]]
    for once in (first, second):
        parse_command(command, *once, omitted=option)
    if option in ACCUMULATING:
        args = parse_command(command, *first, *second)
        assert getattr(args, action.dest) == [Path("1"), Path("2")]
    else:
        with pytest.raises(SystemExit, match="2"):
            parse_command(command, *first, *second, omitted=option)
        assert "may be given only once" in capsys.readouterr().err


def test_encodings_accumulate_for_distinct_files_only(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        (tmp_path / name).touch()
    options = ["--encoding", "a=gbk", "--encoding", "big5", "--encoding", "b=utf-16"]
    args = parse_command("segment", *options)
    assert [get_encoding(args, name) for name in "abc"] == ["gbk", "utf-16", "big5"]
    with pytest.raises(SystemExit, match="2"):
        parse_command("segment", *options, "--encoding", "./a=big5")
    assert "the encoding of ./a may be given only once" in capsys.readouterr().err


def test_adapt_uses_every_word_list_and_labelled_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["青瓷小碗盏", "竹编茶盘垫"]
    sentences = [["窗外", "下着小雨", "。"], ["他们", "走过石桥", "。"]]
    (tmp_path / "raw").write_text("今天的风很大。\n", "utf-8")
    options = []
    for index, (word, sentence) in enumerate(zip(words, sentences)):
        (tmp_path / f"words{index}").write_text(word, "utf-8")
        (tmp_path / f"labelled{index}").write_text(" ".join(sentence), "utf-8")
        options += ["--user-dict", f"words{index}", "--labelled", f"labelled{index}"]
    assert main(["adapt", "raw", *options, "-o", "model"]) == 0
    adapted, bundled = Segmenter.load("model"), Segmenter.load()
    for expected in [*([word] for word in words), *sentences]:
        assert adapted.cut("".join(expected)) == expected != bundled.cut("".join(expected))
