"""The data model: documents, sentences, predictions, and the schema of cases and exophors."""
