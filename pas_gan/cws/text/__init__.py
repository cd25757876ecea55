"""Character normalisation, segmentation rules, character batches and corpus formats."""
