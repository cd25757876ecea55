"""The `Analyzer`, its pipeline, and the runtime of each exported model."""
