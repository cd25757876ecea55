"""Linguistic rules that interpret a prediction: spans, lemmas, grammar, events and entities."""
