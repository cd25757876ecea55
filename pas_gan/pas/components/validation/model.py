"""Adversarial training of a generator against a validator: Kurita et al. (2018), section 3.2."""

from collections.abc import Callable, Collection
from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.nn import InitializerApplicator
from overrides import overrides

from pas_gan.pas.components.slots import Slots
from pas_gan.pas.components.validation.metrics import ValidatorAgreement


@Model.register("adversarial_pas")
class AdversarialPas(Model):
    """The generator-validator model of Kurita, Kawahara and Kurohashi (2018), "Neural Adversarial
    Training for Semi-supervised Japanese Predicate-argument Structure Analysis", section 3.2.

    It adds two losses to the generator's: `validator` trains the validator on labelled text, and
    `raw` trains the generator on the validator's scores for unlabelled text.

    # Parameters

    vocab : `Vocabulary`
    generator : `Model`
        A model with the attribute `schema` and the method `build_slots(outputs, **batch)`.
    validator : `Lazy[Model]`
        A `BaseValidator`. The model supplies its `vocab` and `schema`.
    balance_labels : `bool`, optional (default = `False`)
        Passed to the validator; see `Validator`.
    sample_proposals : `bool`, optional (default = `False`)
        Passed to the validator; see `Validator`.
    skip_null : `bool`, optional (default = `False`)
        Passed to the validator; see `Validator`.
    initializer : `InitializerApplicator`, optional (default = `None`)
        Initialises the parameters, for example with the validator of an earlier run.
    """

    default_predictor = "pas"

    def __init__(
        self,
        vocab: Vocabulary,
        generator: Model,
        validator: Lazy[Model],
        balance_labels: bool = False,
        sample_proposals: bool = False,
        skip_null: bool = False,
        initializer: InitializerApplicator | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.generator = generator
        self.validator = validator.construct(
            vocab=vocab,
            schema=generator.schema,
            balance_labels=balance_labels,
            sample_proposals=sample_proposals,
            skip_null=skip_null,
        )
        self._agreement = ValidatorAgreement(generator.schema)
        if initializer is not None:
            initializer(self)

    def forward(
        self,
        losses: Collection[str] = (),
        proposal: dict[str, Any] | None = None,
        **batch: Any,
    ) -> dict[str, Any]:
        """The input is either a reader's `batch` or one `proposal` from `propose`. `losses` names
        the losses that the current training step uses."""
        if proposal is not None:
            return {"validator_loss": self.validator.loss(**proposal)}
        if set(losses) == {"validator"}:
            return {"validator_loss": self.validator.loss(self._build_detached_slots(**batch))}

        outputs = self.generator(**batch, losses=losses)
        if self.training and {"validator", "raw"}.isdisjoint(losses):
            return outputs
        slots = self.generator.build_slots(outputs, **batch)
        if "validator" in losses:
            detached_slots = slots._replace(log_probabilities=slots.log_probabilities.detach())
            outputs["validator_loss"] = self.validator.loss(detached_slots)
        if "raw" in losses:
            outputs["raw_loss"] = self.validator.raw_loss(slots)
        if not self.training:
            scores = outputs["validator_scores"] = self.validator(slots)
            if slots.answers is not None:
                ratings = self.validator.rate(slots, slots.stack_predicted_and_gold())
                self._agreement(slots, scores, ratings)
        return outputs

    def propose(self, **batch: Any) -> list[dict[str, Any]]:
        """Run the generator once, and return the inputs of one validator step per batch row."""
        proposals = self.validator.split_loss_inputs(self._build_detached_slots(**batch))
        return [{"proposal": proposal} for proposal in proposals]

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        return self.generator.make_output_human_readable(output_dict)

    @property
    def export(self) -> Callable[..., Any]:
        """The generator's `export`. It is not wrapped, since the caller inspects its signature."""
        return self.generator.export

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self.generator.get_metrics(reset) | self._agreement.get_metric(reset)

    def _build_detached_slots(self, proposed: torch.Tensor | None = None, **batch: Any) -> Slots:
        """Use the probabilities in `proposed` (from `held_out_errors`), or run the generator."""
        if proposed is not None:
            return self.generator.build_slots({"log_probabilities": proposed.log()}, **batch)
        with torch.no_grad():
            return self.generator.build_slots(self.generator(**batch), **batch)


@Model.register("adversarial_document_analyzer")
class AdversarialDocumentAnalyzer(AdversarialPas):
    """`adversarial_pas` (Kurita et al., 2018) with the document model's predictor.

    It needs its own name because AllenNLP selects an archive's predictor by the model's type.

    # Parameters

    vocab, generator, validator, balance_labels, sample_proposals, skip_null, initializer
        See `AdversarialPas`. `generator` is a `document_analyzer`.
    """

    default_predictor = "pas_document"
