"""Plain text processing: sentence splitting, normalization, morphology and word vectors."""
