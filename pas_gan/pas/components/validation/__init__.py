"""Validators, and the model that trains a sentence or document generator against one."""

from pas_gan.pas.components.validation.candidate_validators import (
    CandidateValidator,
    EncoderValidator,
    OvertPairValidator,
)
from pas_gan.pas.components.validation.model import AdversarialDocumentAnalyzer, AdversarialPas
from pas_gan.pas.components.validation.validators import BaseValidator, Validator

__all__ = [
    "AdversarialDocumentAnalyzer",
    "AdversarialPas",
    "BaseValidator",
    "CandidateValidator",
    "EncoderValidator",
    "OvertPairValidator",
    "Validator",
]
