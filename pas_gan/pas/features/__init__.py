"""Documents to input arrays and training targets, for each model. Uses NumPy only."""
