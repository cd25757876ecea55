"""The `Segmenter`, its exported models and its output formats."""
