"""Precision, recall and F1 of the sentence task, the document task and the parser."""
