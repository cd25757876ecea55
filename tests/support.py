"""Helpers shared by several test directories."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from pas_gan.bundled import FIXTURES, TRAINING_CONFIG

SAMPLE = FIXTURES / "ja" / "kwdlc"
SAMPLE_DEV = SAMPLE / "knp" / "sample-dev.knp"

# A prefix for the `changes` of a Japanese config, which makes the model tiny.
TINY = "size:: {layers: 1, encoder: 12, path: 6, scorer: 12}} + {"

_TAGS = {
    "名": "名詞 6 普通名詞 1 * 0 * 0",
    "助": "助詞 9 格助詞 1 * 0 * 0",
    "動": "動詞 2 * 0 母音動詞 1 基本形 2",
    "連用": "動詞 2 * 0 母音動詞 1 基本連用形 8",
    "形": "形容詞 3 * 0 イ形容詞アウオ段 18 基本形 2",
    "語幹": "形容詞 3 * 0 ナ形容詞 21 語幹 1",
    "判": "判定詞 4 * 0 判定詞 25 基本形 2",
    "さ": "接尾辞 14 名詞性述語接尾辞 1 * 0 * 0",
    "記": "特殊 1 記号 5 * 0 * 0",
}


def build_knp(*phrases, sid="s"):
    """Build KNP from phrases such as `("猫/名 が/助", 1)`, with `rel` tags as a third item."""
    lines = [f"# S-ID:{sid}"]
    for words, head, *tags in phrases:
        lines += [f"* {head}D", " ".join([f"+ {head}D", *tags])]
        for word, tag in (word.rsplit("/", 1) for word in words.split()):
            lines.append(f"{word} {word} {word} {_TAGS[tag]} NIL")
    return "\n".join([*lines, "EOS", ""])


def build_rel_tag(case, target, mode="", sid="s"):
    mode = f' mode="{mode}"' if mode else ""
    if isinstance(target, int):
        return f'<rel type="{case}"{mode} target="語" sid="{sid}" id="{target}"/>'
    return f'<rel type="{case}"{mode} target="{target}"/>'


def generate_random_heads(rng, size):
    """Return a dependency forest with crossing arcs, leftward arcs and sometimes several roots."""
    order = rng.sample(range(size), size)
    heads = [-1] * size
    for index, phrase in enumerate(order[1:], start=1):
        if rng.random() < 0.93:
            heads[phrase] = rng.choice(order[max(0, index - 2) : index])
    return heads


def write_config(directory, name, arguments="", changes=""):
    """Write a one-line config that calls the shipped config `name`."""
    path = Path(directory) / f"{name}.jsonnet"
    shipped_path = json.dumps(str(TRAINING_CONFIG / f"{name}.jsonnet"))
    path.write_text(f"(import {shipped_path})({arguments}) + {{{changes}}}", encoding="utf-8")
    return path


def train_tiny_model(directory, name, arguments="", changes="", **options):
    """Train a shipped config at a tiny size, and return its serialization directory."""
    from allennlp.commands.train import train_model_from_file

    run_directory = Path(directory) / "run"
    train_model_from_file(
        write_config(directory, name, arguments, TINY + changes), run_directory, **options
    )
    return run_directory


def create_distributed_config():
    """Return a config's `distributed` key, for two CPU processes and a free port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"distributed: {{cuda_devices: [-1, -1], primary_port: {probe.getsockname()[1]}}}"


def run_allennlp(*arguments, env=None, **options):
    """Run the `allennlp` command, and assert that it succeeds."""
    environment = os.environ | {"PYTHONPATH": str(TRAINING_CONFIG.parent)} | (env or {})
    command = [sys.executable, "-m", "allennlp", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, env=environment, timeout=300, **options)
    assert result.returncode == 0, result.stderr.decode()[-2000:]


def read_metrics(run_directory):
    return json.loads((Path(run_directory) / "metrics.json").read_text())


def start_pas_gan(*arguments, **options):
    """Start the command in the background, with its standard error piped."""
    command = [sys.executable, "-m", "pas_gan", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, **options)


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run_pas_gan(*arguments, stdin=b"", env=None, **options):
    """Run the command in a subprocess, and capture its output."""
    return subprocess.run(
        [sys.executable, "-m", "pas_gan", *map(str, arguments)],
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        capture_output=True,
        env=os.environ | (env or {}),
        **options,
    )
