"""The general dictionary, user dictionaries and word matching."""
