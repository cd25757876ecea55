"""Archives store their readers as `pas_gan.plugin.NAME`, and their other types by name."""

import subprocess
import sys

RELEASED_READERS = [
    "CwsBmesReader",
    "CwsRawReader",
    "CwsTaggedReader",
    "HeldOutErrorsReader",
    "KnpDocumentsReader",
    "KnpParsesReader",
    "KwdlcKnpReader",
    "MadeZerosReader",
    "RawCorpusReader",
    "RawDocumentsReader",
    "SwappedArgumentsReader",
    "TaughtDocumentsReader",
    "TeacherLabelledReader",
]

LIST_UNREGISTERED = """
import importlib, pkgutil
from allennlp.common import Registrable
import pas_gan.plugin

def get_registered_classes():
    classes = (cls for registry in Registrable._registry.values() for cls, _ in registry.values())
    return {cls for cls in classes if cls.__module__.startswith("pas_gan.")}

registered = get_registered_classes()
for module in pkgutil.walk_packages(pas_gan.__path__, "pas_gan."):
    importlib.import_module(module.name)
print(get_registered_classes() - registered)
"""


def test_plugin_exports_every_released_reader():
    from allennlp.data import DatasetReader

    from pas_gan import plugin

    for name in RELEASED_READERS:
        assert issubclass(getattr(plugin, name), DatasetReader)


def test_plugin_registers_every_component():
    assert subprocess.check_output([sys.executable, "-c", LIST_UNREGISTERED]) == b"set()\n"
