"""Language-independent input and output: records, atomic writes, model files and the cache."""
