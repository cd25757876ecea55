"""The streaming job, and its execution on worker processes or on a Dask cluster."""
