"""The start-up hook that lets AllenNLP be imported."""

import subprocess
import sys

import pytest


def run_python(program, *options):
    command = [sys.executable, *options, "-c", program]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_a_process_without_allennlp_is_unaffected():
    program = """
import sys
assert "_pas_gan_allennlp" in sys.modules
assert not {"huggingface_hub", "transformers", "pas_gan"} & sys.modules.keys()
import huggingface_hub
print(hasattr(huggingface_hub, "HfFolder"))
"""
    assert run_python(program).stdout == "False\n"


def test_a_removed_name_raises_an_error_that_names_its_replacement():
    from allennlp.common.push_to_hf import HfFolder
    from allennlp.training.optimizers import HuggingfaceAdamWOptimizer

    with pytest.raises(NotImplementedError, match="use `hf upload`"):
        HfFolder.get_token()
    with pytest.raises(NotImplementedError, match="use the optimizer type `adamw`"):
        HuggingfaceAdamWOptimizer([])


@pytest.mark.end_to_end
def test_every_plugin_loads_without_an_error_or_a_download():
    program = """
import nltk
nltk.download = None
from allennlp.common.plugins import import_plugins
from allennlp.models import Model
import_plugins()
print("crf_tagger" in Model.list_available(), "bidaf" in Model.list_available())
"""
    result = run_python(program)
    assert (result.stdout, "could not be loaded" in result.stderr) == ("True True\n", False)
