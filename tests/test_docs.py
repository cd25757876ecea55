"""The manual's examples run, its links resolve, and its reference is complete."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from allennlp.common import Registrable

import pas_gan.plugin  # noqa: F401
from pas_gan.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("pas_gan/bundled/*/README.md")),
]
ARCHITECTURE_PAGE = ROOT / "docs" / "architecture.md"
# A command and its output. The command continues after a backslash and on lines that start with >.
CONSOLE_COMMAND = r"^\$ ((?:.*\\\n)*.*(?:\n>(?: .*)?$)*)\n((?:(?!\$ ).*\n)*)"
PROBABILITY = r"(?<![\d.])(?:0\.\d\d+|1\.00+)(?![\d.])"
ALLENNLP_ARGUMENTS = {
    *["self", "kwargs", "vocab", "model", "serialization_dir", "data_path", "frozen"],
    *["dataset_reader", "data_loader", "validation_data_loader", "ddp_accelerator"],
    *["distributed", "local_rank", "world_size"],
}


def get_page_id(page):
    return str(page.relative_to(ROOT))


def read_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def read_examples(page):
    """Return the `console` blocks of `page`, and its `python` blocks that show output, in order."""
    found = re.findall(r"^```(console|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    return [(language, code) for language, code in found if language == "console" or "# →" in code]


def read_anchors(page):
    """Return the fragment that GitHub generates for each heading of `page`."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def normalize_output(output):
    """Return the lines of `output` with probabilities masked, because retraining changes them."""
    masked = re.sub(PROBABILITY, "PROBABILITY", output.lstrip("\ufeff").strip("\n"))
    return [line.rstrip() for line in masked.splitlines()]


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    """Run bash scripts in the working directory `tmp_path`, after `pas-gan init`."""
    assert main(["init", str(tmp_path)]) == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run_script(script, check=True):
        result = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
        assert not check or result.returncode == 0, result.stderr[-2000:]
        return result

    return run_script


def test_output_comparison_ignores_only_probabilities():
    expected = normalize_output("| [^姉] 0.78 | 1,3.50 |")
    assert normalize_output("| [^姉] 1.00 | 1,3.50 |") == expected
    assert normalize_output("| [^妹] 0.78 | 1,3.50 |") != expected
    assert normalize_output("| [^姉] 0.78 | 1,3.60 |") != expected
    assert normalize_output("| [^姉] | 1,3.50 |") != expected


@pytest.mark.parametrize("page", list(filter(read_examples, PAGES)), ids=get_page_id)
def test_examples_print_the_documented_output(page, run_script, capsys):
    namespace = {}
    for language, code in read_examples(page):
        if language == "python":
            capsys.readouterr()
            exec(code, namespace)
            expected = "\n".join(re.findall(r"# → ?(.*)", code))
            assert normalize_output(capsys.readouterr().out) == normalize_output(expected)
            continue
        assert code.startswith("$ ")
        for command, expected in re.findall(CONSOLE_COMMAND, code, re.M):
            # Standard error is compared only if the page shows a message.
            shows_message = "pas-gan: " in expected
            result = run_script(re.sub(r"\n> ?", "\n", command), check=not shows_message)
            output = result.stderr + result.stdout if shows_message else result.stdout
            assert normalize_output(output) == normalize_output(expected), command


def test_readme_training_commands_run(run_script, tmp_path):
    blocks = read_code_blocks(ROOT / "README.md", "sh")
    (script,) = [block for block in blocks if "allennlp train" in block]
    run_script(script)
    assert '"zero_f1"' in (tmp_path / "scores.json").read_text()
    assert '"predicates"' in (tmp_path / "out.jsonl").read_text("utf-8")


def test_custom_training_scheme_trains_and_exports(run_script, tmp_path):
    (tmp_path / "entropy.py").write_text(read_code_blocks(ARCHITECTURE_PAGE, "python")[0])
    (tmp_path / "entropy.jsonnet").write_text(read_code_blocks(ARCHITECTURE_PAGE, "jsonnet")[1])
    run_script(read_code_blocks(ARCHITECTURE_PAGE, "sh")[0])
    assert "training_entropy_loss" in (tmp_path / "runs/entropy/metrics.json").read_text()
    assert "寝た" in run_script("echo 猫が寝た。 | pas-gan analyze --model entropy.model").stdout
    assert "zero anaphora" in run_script("pas-gan report runs/entropy").stdout


def test_documented_source_paths_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES if page.name != "CHANGELOG.md")
    package_paths = re.findall(r"`((?:pas|cws|io|cli|parallel)/[\w/.]*)`", text)
    script_paths = re.findall(r"\b(?:benchmarks|recipes|tests|training_config)/[\w/]+\.\w+", text)
    assert package_paths and script_paths
    paths = [*(f"pas_gan/{path}" for path in package_paths), *script_paths]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_registered_name_and_key_is_documented():
    reference = (ROOT / "docs" / "reference" / "components.md").read_text("utf-8")
    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", reference))))
    undocumented = {}
    for registry in Registrable._registry.values():
        for name, (component, _) in registry.items():
            if component.__module__.startswith("pas_gan"):
                has_constructor = "__init__" in vars(component)
                keys = inspect.signature(component.__init__).parameters if has_constructor else ()
                if missing := {name, *keys} - ALLENNLP_ARGUMENTS - documented:
                    undocumented[name] = missing
    assert not undocumented, str(undocumented)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in read_anchors(target), f"{path}#{anchor}"
