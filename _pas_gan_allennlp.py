"""Let AllenNLP 2.10.1 be imported on the current releases of its dependencies.

It imports names that those libraries have removed, before it loads any plugin. So `pas_gan.pth`
imports this module when the interpreter starts. The module only installs an import hook, which
acts on three modules of AllenNLP and on no others.
"""

import sys

# For each module of AllenNLP: the library, the names that it removed, and their replacement.
REMOVED_NAMES = {
    "allennlp.common.push_to_hf": ("huggingface_hub", ("HfFolder", "Repository"), "`hf upload`"),
    "allennlp.training.optimizers": ("transformers", ("AdamW",), "the optimizer type `adamw`"),
}
# Importing this script downloads NLTK data, and then fails because py-rouge needs `pkg_resources`.
# Every `allennlp` command imports it, though only the ORB evaluation script calls its one function.
UNUSABLE_MODULE = "allennlp_models.rc.tools.narrativeqa"


def create_stub_class(name: str, message: str) -> type:
    """Return a class that can be imported and subclassed, and that raises `message` when used."""

    def raise_error(*args: object, **kwargs: object) -> None:
        raise NotImplementedError(message)

    return type(name, (), {"__new__": raise_error, "get_token": raise_error})


class AllenNlpImportHook:
    """A meta path finder, and the loader of a stub in place of `UNUSABLE_MODULE`."""

    def find_spec(self, module_name: str, path: object = None, target: object = None) -> object:
        if module_name == UNUSABLE_MODULE:
            from importlib.machinery import ModuleSpec

            return ModuleSpec(module_name, self)  # type: ignore[arg-type]
        if module_name in REMOVED_NAMES:
            library_name, names, replacement = REMOVED_NAMES[module_name]
            library = __import__(library_name)
            for name in names:
                message = f"{library_name} has removed {name}; use {replacement}"
                vars(library).setdefault(name, create_stub_class(name, message))
        return None

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: object) -> None:
        message = "the NarrativeQA metrics need `pkg_resources`, which setuptools has removed"
        vars(module)["get_metric_score"] = create_stub_class("get_metric_score", message)


sys.meta_path.insert(0, AllenNlpImportHook())  # type: ignore[arg-type]
