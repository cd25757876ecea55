"""Word mining and distant annotation of raw text (Ding et al., 2020)."""
