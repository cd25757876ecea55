"""A stub of the document model that returns the predictions which a test specifies."""

from pas_gan import Analyzer
from pas_gan.pas.document.document import Link, Mention, NamedEntity, Prediction
from pas_gan.pas.document.schema import DOCUMENT_SCHEMA
from pas_gan.pas.inference.parser import Parser

PARSER = Parser.load()


class ScriptedModel:
    """Phrases are identified by prefix. A referent is the nearest matching phrase, or an exophor.

    Each script maps a phrase to `{case: referent}`, or to `{case: (referent, probability)}`.
    `owners` maps a phrase to a referent, and `entities` maps a string to its entity type.
    """

    def __init__(
        self,
        predicates,
        event_nouns=None,
        coreference=None,
        schema=DOCUMENT_SCHEMA,
        owners=None,
        entities=None,
    ):
        self.schema = schema
        self.scripts = (
            predicates,
            event_nouns or {},
            coreference or {},
            {name: {"ノ": value} for name, value in (owners or {}).items()},
        )
        self.entities = entities or {}
        self.documents = []

    def predict(self, documents):
        self.documents += documents
        return [self._predict_document(document) for document in documents]

    def _predict_document(self, document):
        sentences = [*document.context, *document.sentences]
        if not sentences[0].phrases:
            sentences = PARSER.parse(sentences)
        mentions, predictions = [], []
        for sentence in sentences:
            phrases = [
                (sentence.text[start:end], i)
                for i, (start, end) in enumerate(sentence.get_phrase_spans())
            ]
            mentions += [(text, Mention(sentence, index)) for text, index in phrases]
            predicates, nouns, coreference, bridging = (
                {
                    index: {
                        case: self._create_link(value, mentions) for case, value in frame.items()
                    }
                    for text, index in phrases
                    for name, frame in script.items()
                    if text.startswith(name)
                }
                for script in self.scripts
            )
            links = {index: frame["="] for index, frame in coreference.items()}
            owners = {index: frame["ノ"] for index, frame in bridging.items()}
            entities = [
                NamedEntity(entity_type, start, start + len(name))
                for name, entity_type in self.entities.items()
                if (start := sentence.text.find(name)) >= 0
            ]
            entities.sort(key=lambda entity: entity.start)
            predictions.append(
                Prediction(sentence, self.schema, predicates, nouns, links, owners, entities)
            )
        return predictions[len(document.context) :]

    def _create_link(self, value, mentions):
        name, probability = value if isinstance(value, tuple) else (value, 0.99)
        if name in self.schema.exophors:
            return Link(name, probability)
        return Link(
            next(mention for text, mention in reversed(mentions) if text.startswith(name)),
            probability,
        )


def create_scripted_analyzer(*scripts, **options):
    analyzer = Analyzer.load()
    analyzer.model = ScriptedModel(*scripts, **options)
    return analyzer
