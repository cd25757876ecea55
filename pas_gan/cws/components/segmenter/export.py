"""Copy a base segmenter's weights to a NumPy model file, or to another model."""

from typing import Any

import numpy as np
from allennlp.common.checks import ConfigurationError

from pas_gan.cws.components.segmenter.embedders import CharacterBigramEmbedder, NgramEmbedding
from pas_gan.cws.components.segmenter.model import CrfSegmenter
from pas_gan.cws.components.segmenter.network import GcnnEncoder
from pas_gan.cws.components.segmenter.readers import CHARACTER_NAMESPACE, get_tokens
from pas_gan.cws.dictionary.general import CategoryDictionary
from pas_gan.cws.inference.gcnn_model import DictionaryEmbedding, EmbeddingTable, GcnnModel
from pas_gan.cws.text.characters import simplify


def convert_to_gcnn_file(model: CrfSegmenter) -> GcnnModel | None:
    """`None` unless `model` uses `character_bigram` and `gcnn`, which have NumPy runtimes."""
    embedder, encoder = model.embedder, model.encoder
    if not (isinstance(embedder, CharacterBigramEmbedder) and isinstance(encoder, GcnnEncoder)):
        return None
    characters, bigrams = embedder.network.characters, embedder.network.bigrams
    word_vectors = None
    if (words := embedder.network.words) is not None:
        dictionary = CategoryDictionary(_to_array(words.keys), _to_array(words.categories))
        word_vectors = DictionaryEmbedding(dictionary, _to_array(words.weight))
    return GcnnModel(
        EmbeddingTable(_to_array(characters.keys), _to_array(characters.weight)),
        EmbeddingTable(_to_array(bigrams.keys), _to_array(bigrams.weight)),
        [(_to_array(layer.weight), _to_array(layer.bias)) for layer in encoder.network.layers],
        (_to_array(model.projection.weight), _to_array(model.projection.bias)),
        _to_array(model.crf.transitions),
        model.known_words,
        model.simplifies,
        word_vectors,
    )


def _to_array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def copy_base_weights(base: CrfSegmenter, model: CrfSegmenter) -> None:
    """Initialise `model` from `base`. Layer sizes must match; vocabularies may differ."""
    if model.simplifies and not base.simplifies and _has_traditional_vocabulary(base):
        raise ConfigurationError(
            "the base segmenter was trained on Traditional text with simplify=false; "
            "set simplify=false"
        )
    if base.simplifies and not model.simplifies:
        raise ConfigurationError(
            "the base segmenter was trained with simplify=true, but this model has simplify=false"
        )
    base_state, state = base.state_dict(), model.state_dict()
    del base_state["lexicon_codes"]
    modules = dict(model.named_modules())
    for name, module in base.named_modules():
        if isinstance(module, NgramEmbedding) and name in modules:
            base_state[f"{name}.weight"] = module.get_vectors(modules[name].keys)
    for name, weight in base_state.items():
        if name not in state:
            raise ConfigurationError(f"the base segmenter has {name}, which this model lacks")
        if state[name].shape != weight.shape:
            raise ConfigurationError(
                f"the base segmenter has {name} of shape {tuple(weight.shape)}, "
                f"expected {tuple(state[name].shape)}"
            )
    for name in state:
        if name.startswith("encoder.") and name not in base_state:
            raise ConfigurationError(f"the base segmenter has no {name}, which this model needs")
    model.load_state_dict(state | base_state)


def _has_traditional_vocabulary(model: CrfSegmenter) -> bool:
    """Whether over 5% of the characters are variants. Simplified text has a few too."""
    characters = get_tokens(model.vocab, CHARACTER_NAMESPACE)
    return 20 * sum(simplify(character) != character for character in characters) > len(characters)
