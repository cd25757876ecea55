"""Distillation into the hashed n-gram model: `pas-gan adapt` and `pas-gan export`."""
