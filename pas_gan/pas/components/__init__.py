"""The AllenNLP components: one directory for each model, and the modules that they share."""
