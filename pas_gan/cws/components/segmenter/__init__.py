"""The neural segmenters: a BMES tagger with a CRF, and its adversarial extension DAAT."""
