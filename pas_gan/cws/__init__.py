"""Chinese word segmentation. Only `components` imports torch or AllenNLP."""
